package files

import (
	"context"
	"errors"
	"fmt"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Event is a decoded record, valid until the function that is given it returns.
type Event struct {
	*decode.Record
	// Source is an index into the spec's sources.
	Source int
	Line   int
	// Order rises through the files, as an offset does through a topic.
	Order int64
}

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
	c.Used, c.Filtered, c.Skipped, c.Rejected = c.Used+other.Used, c.Filtered+other.Filtered, c.Skipped+other.Skipped, c.Rejected+other.Rejected
}

// Job is some files and the spec to read them with.
type Job struct {
	Spec   *spec.Spec
	Inputs []Input
	// Progress shows a bar for each file when standard error is a terminal.
	Progress bool
}

// ErrMostRejected is wrapped by the error for a file in which most records are rejected. All that was read has then been delivered.
var ErrMostRejected = errors.New("most records are rejected")

// Decode reads the files on all cores, a chunk at a time. visit runs concurrently, and gathers a chunk's events in a T.
// deliver is then given each T on one goroutine, in file order, and must empty it, as it is used again.
// Chunks do not depend on the number of cores. An event over a day from now is rejected.
func Decode[T any](ctx context.Context, job Job, visit func(*T, Event), deliver func(*T, []Rejected) error) (Counts, error) {
	var total Counts
	for i, input := range job.Inputs {
		for _, source := range input.Sources {
			if err := job.Spec.Sources[source].CheckLookupsForFiles(); err != nil {
				return total, err
			}
		}
		f, sources, err := job.open(input)
		if err != nil {
			return total, err
		}
		var t tally
		err = inParallel(ctx, f, func() func(*chunk, *decoded[T]) {
			r := newReader(f, input, sources)
			return func(c *chunk, out *decoded[T]) {
				f.each(c, func(line int, cells [][]byte, err error) {
					for n, source := range input.Sources {
						records := r.decode(n, line, cells, err, &out.outcome)
						for j := range records {
							visit(&out.gathered, Event{&records[j], source, line, int64(i)<<40 + int64(line)})
						}
					}
				})
			}
		}, func(out *decoded[T]) error {
			if err := deliver(&out.gathered, t.take(&out.outcome)); err != nil || !t.hopeless() {
				return err
			}
			return t.verdict(f.name)
		})
		f.close()
		if total.add(t.Counts); err != nil {
			return total, err
		}
		if err := t.verdict(f.name); err != nil {
			return total, err
		}
	}
	return total, nil
}

type decoded[T any] struct {
	gathered T
	outcome
}

// outcome is what became of one chunk's records.
type outcome struct {
	Counts
	rejected []Rejected
}

// tally sums a file's outcomes.
type tally struct {
	Counts
	causes    map[string]int
	commonest string
	examples  map[string]Rejected
}

// take empties an outcome, and returns its rejects, which are valid until it is filled again.
func (t *tally) take(o *outcome) []Rejected {
	rejected := o.rejected
	t.add(o.Counts)
	*o = outcome{rejected: rejected[:0]}
	for _, r := range rejected {
		if t.causes == nil {
			t.causes, t.examples = map[string]int{}, map[string]Rejected{}
		}
		if t.causes[r.Cause]++; t.causes[r.Cause] == 1 {
			t.examples[r.Cause] = r
		}
		if t.causes[r.Cause] > t.causes[t.commonest] {
			t.commonest = r.Cause
		}
	}
	return rejected
}

// hopeless reports whether so much has been rejected that the rest is not worth reading.
// Records with no user do not count, as a sorted file may start with all of them.
func (t *tally) hopeless() bool {
	const patience = 500_000
	return t.Rejected-int64(t.causes[decode.NoUser]) > max(patience, 10*(t.Used+t.Filtered))
}

func (t *tally) verdict(name string) error {
	records := t.Used + t.Filtered + t.Rejected
	if records == 0 {
		return fmt.Errorf("%s: %w", name, errNoRecords)
	}
	if 2*t.Rejected <= records {
		return nil
	}
	example, remedy := t.examples[t.commonest], ""
	if example.Cause == decode.NoUser {
		remedy = "; if that is expected, make the user field `optional`"
	}
	return fmt.Errorf("%s: %w (%d of %d), as on line %d: %s%s", name, ErrMostRejected, t.Rejected, records, example.Line, example.Detail, remedy)
}

func (job Job) open(input Input) (*file, []*decode.Source, error) {
	sources := make([]*decode.Source, len(input.Sources))
	for n, i := range input.Sources {
		var err error
		if sources[n], err = decode.Compile(job.Spec, job.Spec.Sources[i]); err != nil {
			return nil, nil, err
		}
	}
	f, err := open(input.Path, sources, job.Progress)
	if err != nil {
		return nil, nil, err
	}
	if err := newReader(f, input, sources).checkSmallTimes(); err != nil {
		f.close()
		return nil, nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, sources, nil
}
