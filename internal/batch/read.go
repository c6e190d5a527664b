package batch

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/remedy"
	"shoal/internal/results"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/fold"
	"shoal/stages/userdata"
)

// times summarises when the events happened.
type times struct {
	timeline    fold.Timeline
	first, last int64
	any         bool
}

func (t *times) cover(first, last int64) {
	if !t.any {
		t.first, t.last, t.any = first, last, true
	}
	t.first, t.last = min(t.first, first), max(t.last, last)
}

// end returns the time at which the users are evaluated. Unless asOf says, it is the live pipeline's clock.
func (t *times) end(asOf time.Time, tally Tally) (int64, error) {
	switch {
	case !t.any && tally.Later > 0:
		return 0, fmt.Errorf("every event is later than %s; give a later --as-of", asOf.Format(time.RFC3339))
	case !t.any && tally.Filtered > 0:
		return 0, fmt.Errorf("no events are left: the spec's `where` filtered out %d records", tally.Filtered)
	case !t.any:
		return 0, errors.New("the files hold no events, only labels or removals; " +
			"name each file's source, as in SOURCE=FILE")
	case !asOf.IsZero():
		return asOf.UnixMicro(), nil
	}
	return min(t.timeline.Latest(), time.Now().UnixMicro()), nil
}

// gathered is what one chunk of a file gave.
type gathered struct {
	times
	entries  []userdata.Entries // by subshard
	event    []byte
	later    int64
	rejected []files.Rejected // those too large to pack
}

// read decodes the job's files into the subshards' journals.
func (s *store) read(ctx context.Context, job Job, tally *Tally) (seen times, err error) {
	reject, err := rejecter(job.Out)
	if err != nil {
		return seen, err
	}
	until := int64(math.MaxInt64)
	if !job.AsOf.IsZero() {
		until = job.AsOf.UnixMicro()
	}
	dated := make([]bool, len(job.Spec.Sources))
	for i, source := range job.Spec.Sources {
		dated[i] = source.IsDated()
	}
	watcher := inspect.NewWatcher(job.Spec, remedy.Remap)
	watcher.Until, job.Observe = until, watcher.Observe
	var tooLarge int64
	tally.Counts, err = files.Decode(ctx, job.Job, func(g *gathered, e files.Event) {
		known := e.Time // when the record could first have been seen
		if dated[e.Source] && e.Updated != 0 {
			known = max(known, e.Updated)
		}
		if known > until {
			if e.Index == 0 {
				g.later++
			}
		} else {
			s.gather(g, e, known, job.Every > 0)
		}
	}, func(g *gathered, rejected []files.Rejected) error {
		for i, entries := range g.entries {
			if err := s.subshards[i].waiting.add(&s.spill, entries); err != nil {
				return err
			}
			g.entries[i] = entries[:0]
		}
		if g.any {
			seen.cover(g.first, g.last)
			seen.timeline.Merge(&g.timeline)
		}
		tally.Later += g.later
		g.times, g.later = times{}, 0
		tooLarge += int64(len(g.rejected))
		rejected, g.rejected = append(g.rejected, rejected...), nil
		return reject(rejected)
	})
	tally.Summary = watcher.Summary()
	tally.Used -= tally.Later + tally.Replaced + tooLarge
	tally.Rejected += tooLarge
	return seen, err
}

// gather packs an event. For a walk, it is followed by the time at which it becomes known.
func (s *store) gather(g *gathered, e files.Event, known int64, walking bool) {
	if g.entries == nil {
		g.entries = make([]userdata.Entries, len(s.subshards))
	}
	var err error
	at := aggregate.Position{Partition: aggregate.NoPartition, Offset: e.Order}
	g.event, err = s.plan.Pack(g.event[:0], e.Source, e.Record, at)
	if reject, ok := errors.AsType[*decode.Reject](err); ok {
		g.rejected = append(g.rejected, files.Rejected{Line: e.Line, Source: e.Source, Reject: reject})
		return
	}
	if s.plan.IsActivity(g.event) {
		g.timeline.Observe(e.Time)
		g.cover(e.Time, e.Time)
	}
	if walking {
		g.event = binary.LittleEndian.AppendUint64(g.event, uint64(known))
	}
	g.entries[s.indexOf(e.User)].Add(e.User, g.event)
}

// rejecter returns the function that writes down rejected records, if there is anywhere to.
func rejecter(out *results.Directory) (func([]files.Rejected) error, error) {
	if out == nil {
		return func([]files.Rejected) error { return nil }, nil
	}
	write, err := out.Rejected()
	return func(rejected []files.Rejected) error {
		rows := make([]results.Rejection, len(rejected))
		for i, r := range rejected {
			rows[i] = results.Rejection{File: r.File, Line: r.Line, Cause: r.Cause + ": " + r.Detail}
		}
		return write(rows)
	}, err
}
