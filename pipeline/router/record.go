package router

import (
	"cmp"
	"context"
	"errors"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/state"
)

// routeRecord's outcome depends only on the record, the generation and the ledger, so a repeat has the same one.
func (r *Router) routeRecord(
	ctx context.Context, record *kafka.Record, sources []source, incarnation int64, tally *state.Tally,
) error {
	at := aggregate.Position{
		Partition: int32(record.Partition),
		Offset:    incarnation | record.Offset,
		Timestamp: max(record.Timestamp.UnixMicro(), 0),
	}
	var accepted, rejected bool
	for _, source := range sources {
		err := r.readEvents(ctx, source, record, at)
		if err == nil {
			accepted = true
			for _, e := range r.packed.events {
				r.batcher.Add(record.Offset, e.user, e.event)
			}
			continue
		}
		reject, isReject := errors.AsType[*decode.Reject](err)
		switch {
		case errors.Is(err, decode.ErrSkipped):
			tally.Skipped++
			return nil
		case errors.Is(err, decode.ErrFiltered):
		case !isReject:
			return err
		case !rejected:
			rejected = true
			tally.Reject(reject.Cause, 1)
			r.addDeadLetter(record, source.index, reject)
			if reject.Cause == decode.FutureTime {
				r.future.noteReject(record)
			}
		}
	}
	switch {
	case rejected:
	case accepted:
		tally.Accepted++
	default:
		tally.Filtered++
	}
	return nil
}

// readEvents leaves in r.packed all the events that a record has for one source, of which there is at least one.
func (r *Router) readEvents(ctx context.Context, source source, record *kafka.Record, at aggregate.Position) error {
	decoded, err := r.decode(ctx, source.decoder, record)
	if err != nil {
		return err
	}
	r.packed.reset()
	for i := range decoded {
		if outOfRange(r.generation.Entry, &decoded[i]) {
			continue
		}
		if err := r.packed.add(r.generation.Plan, source.index, &decoded[i], at); err != nil {
			return err
		}
	}
	if len(r.packed.events) == 0 {
		return decode.ErrFiltered
	}
	return nil
}

// decode waits out a schema registry's outage, which says nothing about the record.
func (r *Router) decode(ctx context.Context, decoder *decode.Decoder, record *kafka.Record) ([]decode.Record, error) {
	latest, message := r.future.latest(record), r.message.of(record)
	decoded, verdict := decoder.Decode(message, latest)
	if isVerdict(verdict) {
		return decoded, verdict
	}
	err := r.retry.Do(ctx, "decode a record", func() error {
		decoded, verdict = decoder.Decode(message, latest)
		if isVerdict(verdict) {
			return nil
		}
		return control.Retriable(verdict)
	})
	return decoded, cmp.Or(err, verdict)
}

// isVerdict reports whether the decoder has judged the record, rather than failed to.
func isVerdict(err error) bool {
	if err == nil {
		return true
	}
	_, rejected := errors.AsType[*decode.Reject](err)
	return rejected || errors.Is(err, decode.ErrFiltered) || errors.Is(err, decode.ErrSkipped)
}

// outOfRange reports whether a record is outside the event times that a replay takes from the topics.
func outOfRange(g *state.Generation, record *decode.Record) bool {
	if !g.Until.IsZero() && record.Time > g.Until.UnixMicro() {
		return true
	}
	if g.Since.IsZero() || record.Time >= g.Since.UnixMicro() {
		return false
	}
	// An archived event may be amended later, and its repeats count once, so the cut-over spares records with an id.
	mayAmendArchive := len(g.Archives) > 0 && len(record.ID) > 0
	return !record.Removed && !mayAmendArchive
}
