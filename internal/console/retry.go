package console

import (
	"io"

	"shoal/pipeline/router"
)

// Retried prints what a retry made of the dead letters.
func Retried(w io.Writer, r *router.Retried) error {
	t := newTable(w)
	t.row("Accepted now", r.Accepted)
	t.row("Counted already", r.Counted)
	if len(r.Rejected) > 0 {
		t.row("Still rejected", pairs(r.Rejected, "%s %d"))
	}
	if r.Unusable > 0 {
		t.row("Cut short, or from another topic", r.Unusable)
	}
	return t.Flush()
}
