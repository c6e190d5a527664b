package files

import (
	"context"
	"runtime"

	"shoal/internal/num"
)

// inParallel has workers turn the file's chunks into results, and delivers those in order.
func inParallel[R any](ctx context.Context, f *file, newWorker func() func(*chunk, *R), deliver func(*R) error) error {
	// Two spare workers keep the cores busy while others read or wait their turn.
	return num.InOrder(ctx, runtime.GOMAXPROCS(0)+2, func() (num.Worker, error) {
		var c chunk
		var result R
		work := newWorker()
		return num.Worker{
			Take: func() error { return f.read(&c) },
			Work: func() error {
				work(&c, &result)
				return nil
			},
			Deliver: func() error { return deliver(&result) },
		}, nil
	})
}
