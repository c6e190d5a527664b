package num

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Worker is one goroutine's way of doing pieces of a job. Its functions share that goroutine's buffers.
type Worker struct {
	// Take claims the next piece, or returns io.EOF if none is left. One worker at a time calls it.
	Take func() error
	// Work does the piece, while other workers do theirs.
	Work func() error
	// Deliver, unless nil, hands the result on: one piece at a time, in the order in which they were taken.
	Deliver func() error
}

// InOrder runs that many workers until no piece is left, one of them fails, or ctx ends.
func InOrder(ctx context.Context, workers int, newWorker func() (Worker, error)) error {
	q := &queue{lastDelivered: make(chan struct{})}
	close(q.lastDelivered)
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			worker, err := newWorker()
			for err == nil {
				err = q.doPiece(ctx, worker)
			}
			if errors.Is(err, errNoPieceLeft) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

var errNoPieceLeft = errors.New("no piece is left")

// queue chains the pieces: each waits for the delivery of the one that was taken before it.
type queue struct {
	mutex         sync.Mutex
	lastDelivered chan struct{}
	ended         bool
}

func (q *queue) take(w Worker) (turn, delivered chan struct{}, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.ended {
		return nil, nil, errNoPieceLeft
	}
	err = w.Take()
	q.ended = err != nil
	if errors.Is(err, io.EOF) {
		return nil, nil, errNoPieceLeft
	}
	turn = q.lastDelivered
	q.lastDelivered = make(chan struct{})
	return turn, q.lastDelivered, err
}

func (q *queue) doPiece(ctx context.Context, w Worker) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	turn, delivered, err := q.take(w)
	if err != nil {
		return err
	}
	if err := w.Work(); err != nil || w.Deliver == nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-turn:
	}
	if err := w.Deliver(); err != nil {
		return err
	}
	close(delivered)
	return nil
}
