package router

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

// Retried says what became of the dead letters in one generation. A record that has several letters counts once.
type Retried struct {
	// Accepted are the records that this retry has let in, and Counted those that were in already.
	Accepted int64 `json:"accepted"`
	Counted  int64 `json:"already_counted"`
	// Rejected counts those that are still rejected, by cause.
	Rejected map[string]int64 `json:"rejected"`
	// Unusable letters were cut short, or are from a topic that the generation does not read.
	Unusable int64 `json:"unusable"`
}

// RetryDeadLetters reads the dead letters again, and sends the shards those records that the generation lacks.
// After a kill it can be called again, and each record still counts once.
func (g *Group) RetryDeadLetters(ctx context.Context) (*Retried, error) {
	if err := g.recallRetries(ctx); err != nil {
		return nil, err
	}
	l, err := g.openLetters(ctx)
	if err != nil {
		return nil, err
	}
	result := &Retried{Rejected: map[string]int64{}}
	planned := batches{stage: state.RetryPending, lookups: l.latestLookups}
	result.Unusable, err = l.each(ctx, l.span.Start, l.span.Stable, func(letter *topology.DeadLetter) error {
		return l.plan(ctx, letter, &planned, result)
	})
	if err != nil {
		return nil, err
	}

	// A batch is stored only once those before it are acknowledged, so the shards' marks drop nothing but repeats.
	for n, retry := range append(l.retries, planned.all...) {
		if n >= len(l.retries) {
			if err := l.store(ctx, n, retry); err != nil {
				return nil, err
			}
		}
		if retry.Stage == state.RetryPending {
			if err := l.send(ctx, n, retry); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

func (l *letterReader) plan(ctx context.Context, letter *topology.DeadLetter, planned *batches, result *Retried) error {
	var accepted bool
	var rejected *decode.Reject
	for _, from := range l.router.sources[letter.Record.Topic] {
		unfed, err := l.unfed(ctx, letter, from)
		if err != nil {
			return err
		}
		if unfed == 0 {
			continue
		}
		verdict := l.readWith(ctx, l.latestLookups, letter, from)
		if !isVerdict(verdict) {
			return verdict
		}
		if reject, ok := errors.AsType[*decode.Reject](verdict); ok {
			rejected = reject
			continue
		}
		accepted = true
		planned.add(letter, topology.RecordKey(l.entry, &letter.Record, from.name), unfed)
	}
	switch {
	case rejected != nil:
		result.Rejected[rejected.Cause]++
	case accepted:
		result.Accepted++
	default:
		result.Counted++
	}
	return nil
}

// readWith falls back on the given lookups only if the record's own reject it. A later replay does the same.
func (l *letterReader) readWith(
	ctx context.Context, lookups map[string]int64, letter *topology.DeadLetter, from source,
) error {
	verdict := l.router.readAsRouted(ctx, from, &letter.Record, latestTime(letter))
	if !isReject(verdict) {
		return verdict
	}
	l.router.lookups.Use(lookups)
	return l.router.readEvents(ctx, from, &letter.Record, latestTime(letter))
}

func (l *letterReader) store(ctx context.Context, n int, retry *state.Retry) error {
	added, err := control.Get(ctx, l.router.retry, "store a retry", func(ctx context.Context) (bool, error) {
		return l.router.generation.Keys.AddRetry(ctx, n, retry)
	})
	if err == nil && !added {
		return errors.New("another retry of the dead letters is under way; run this one again when it has finished")
	}
	return err
}

// recallRetries stores again those that Redis has lost. They are pending, so they will be sent again as repeats.
func (g *Group) recallRetries(ctx context.Context) error {
	noted, err := g.Kafka.ReadRetries(ctx, g.Generation.Pipeline, g.Generation.Entry)
	if err != nil {
		return err
	}
	for _, n := range slices.Sorted(maps.Keys(noted)) {
		err := g.Retry.Do(ctx, "store a retry", func() error {
			_, err := g.Generation.Keys.AddRetry(ctx, n, noted[n])
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// send numbers the events by the batch and the letter, so that a repeat has the same numbers.
func (l *letterReader) send(ctx context.Context, n int, retry *state.Retry) error {
	r := l.router
	note := topology.Note{Retry: &topology.RetryNote{Generation: l.entry.Created.UnixMicro(), N: n, Batch: retry}}
	if _, err := r.kafka.WriteLedger(ctx, r.generation.Pipeline, note.Message()); err != nil {
		return err
	}
	_, err := l.each(ctx, retry.From, retry.To, func(letter *topology.DeadLetter) error {
		for _, from := range r.sources[letter.Record.Topic] {
			portion := retry.Portion(topology.RecordKey(l.entry, &letter.Record, from.name))
			if portion == 0 {
				continue
			}
			verdict := l.readWith(ctx, retry.Lookups, letter, from)
			if !isVerdict(verdict) {
				return verdict
			}
			if verdict == nil {
				sequence := int64(n)*lettersInBatch + letter.Offset - retry.From
				stream := topology.Stream(l.entry, letter.Partition())
				r.batcher.BeginRetry(stream, letter.Record.Offset, time.Now())
				r.addEvents(stream, letter.Record.Offset, sequence, portion)
			}
		}
		if r.batcher.Full() {
			return r.flushEvents(ctx)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.flushEvents(ctx); err != nil {
		return err
	}
	retry.Stage = state.RetrySent
	return r.retry.Do(ctx, "store a retry", func() error { return r.generation.Keys.SaveRetry(ctx, n, retry) })
}
