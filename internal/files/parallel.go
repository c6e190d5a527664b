package files

import (
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// inParallel has a worker for each core turn the file's chunks into results, and delivers those in order.
func inParallel[R any](ctx context.Context, f *file, newWorker func() func(*chunk, *R), deliver func(*R) error) error {
	type task struct {
		chunk
		result R
		done   chan struct{}
	}
	workers := runtime.GOMAXPROCS(0)
	free, pending, ordered := make(chan *task, 2*workers+2), make(chan *task, 2*workers+2), make(chan *task, 2*workers+2)
	for range cap(free) {
		free <- &task{done: make(chan struct{}, 1)}
	}
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			work := newWorker()
			for t := range pending {
				work(&t.chunk, &t.result)
				t.done <- struct{}{}
			}
			return nil
		})
	}
	group.Go(func() error {
		for t := range ordered {
			<-t.done
			if err := deliver(&t.result); err != nil {
				return err
			}
			free <- t
		}
		return nil
	})
	group.Go(func() error {
		defer close(pending)
		defer close(ordered)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case t := <-free:
				if err := f.read(&t.chunk); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				pending <- t
				ordered <- t
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}
