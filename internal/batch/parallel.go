package batch

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// worker is one core's way of doing pieces. work runs concurrently. deliver, if there is one,
// follows each work, but one piece at a time and in their order.
type worker struct {
	work    func(piece int) error
	deliver func() error
}

// inPieces does pieces 0 to n-1 on all cores.
func inPieces(ctx context.Context, n int, newWorker func() (worker, error)) error {
	turns := make([]chan struct{}, n+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			w, err := newWorker()
			for err == nil && ctx.Err() == nil {
				piece := int(taken.Add(1)) - 1
				if piece >= n {
					return nil
				}
				if err = w.work(piece); err == nil && w.deliver != nil {
					select {
					case <-turns[piece]:
						err = w.deliver()
						close(turns[piece+1])
					case <-ctx.Done():
					}
				}
			}
			if err != nil {
				return err
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// usersPerPiece keeps a piece's output within the processor's cache.
const usersPerPiece = 1024

func piecesFor(users int) int { return (users + usersPerPiece - 1) / usersPerPiece }

func usersOf(piece, users int) (from, to int) {
	return piece * usersPerPiece, min((piece+1)*usersPerPiece, users)
}
