package files

import (
	"errors"
	"fmt"

	"shoal/stages/decode"
)

// Rejected is a record that cannot be used.
type Rejected struct {
	File   string
	Line   int
	Source int
	*decode.Reject
}

// Counts says what became of the records. One that feeds two sources counts twice.
type Counts struct {
	Used     int64 `json:"used"`
	Filtered int64 `json:"filtered"`
	Skipped  int64 `json:"skipped"`
	Rejected int64 `json:"rejected"`
}

func (c *Counts) add(other Counts) {
	c.Used += other.Used
	c.Filtered += other.Filtered
	c.Skipped += other.Skipped
	c.Rejected += other.Rejected
}

// ErrMostRejected is wrapped by the error for a file in which most records are rejected.
// All that was read has then been delivered.
var ErrMostRejected = errors.New("most records are rejected")

// outcome is what became of one chunk's records.
type outcome struct {
	Counts
	rejected []Rejected
}

// tally sums a file's outcomes.
type tally struct {
	Counts
	file      *file
	causes    map[string]int
	commonest string
	examples  map[string]Rejected
	// misencoded is the first record whose text is not UTF-8.
	misencoded *Rejected
}

func newTally(f *file) *tally {
	return &tally{file: f, causes: map[string]int{}, examples: map[string]Rejected{}}
}

// take empties an outcome, and returns its rejects, which are valid until it is filled again.
func (t *tally) take(o *outcome) []Rejected {
	rejected := o.rejected
	t.add(o.Counts)
	*o = outcome{rejected: rejected[:0]}
	for _, r := range rejected {
		t.causes[r.Cause]++
		if t.causes[r.Cause] == 1 {
			t.examples[r.Cause] = r
		}
		if t.causes[r.Cause] > t.causes[t.commonest] {
			t.commonest = r.Cause
		}
		if r.WrongEncoding && t.misencoded == nil && t.file.delimiter != "" {
			t.misencoded = &r
		}
	}
	return rejected
}

// hopeless reports whether the rest of the file is not worth reading.
// Records with no user do not count, as a sorted file may start with all of them.
func (t *tally) hopeless() bool {
	const patience = 500_000
	return t.misencoded != nil || t.Rejected-int64(t.causes[decode.NoUser]) > max(patience, 10*(t.Used+t.Filtered))
}

func (t *tally) verdict() error {
	records := t.Used + t.Filtered + t.Rejected
	switch {
	case records == 0:
		return t.file.named(errNoRecords)
	case t.misencoded != nil: // the records with accents or a £ are no worse than the rest, so none is left out
		return t.file.named(fmt.Errorf("line %d: %s is not UTF-8; %w", t.misencoded.Line, t.misencoded.Field, ErrEncoding))
	case 2*t.Rejected <= records:
		return nil
	}
	example, remedy := t.examples[t.commonest], ""
	if example.Cause == decode.NoUser {
		remedy = "; if that is expected, make the user field `optional`"
	}
	return t.file.named(fmt.Errorf("%w (%d of %d), as on line %d: %s%s",
		ErrMostRejected, t.Rejected, records, example.Line, example.Detail, remedy))
}
