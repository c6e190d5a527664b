package batch

import (
	"context"
	"io"
	"runtime"

	"shoal/internal/num"
)

// worker is one core's way of doing pieces. work runs concurrently. deliver, if there is one,
// follows each work, but one piece at a time and in their order.
type worker struct {
	work    func(piece int) error
	deliver func() error
}

// inPieces does pieces 0 to n-1 on all cores.
func inPieces(ctx context.Context, n int, newWorker func() (worker, error)) error {
	next := 0
	return num.InOrder(ctx, min(n, runtime.GOMAXPROCS(0)), func() (num.Worker, error) {
		w, err := newWorker()
		var piece int
		take := func() error {
			if next == n {
				return io.EOF
			}
			piece = next
			next++
			return nil
		}
		return num.Worker{Take: take, Work: func() error { return w.work(piece) }, Deliver: w.deliver}, err
	})
}

// usersPerPiece keeps a piece's output within the processor's cache.
const usersPerPiece = 1024

func piecesFor(users int) int { return (users + usersPerPiece - 1) / usersPerPiece }

func usersOf(piece, users int) (from, to int) {
	return piece * usersPerPiece, min((piece+1)*usersPerPiece, users)
}
