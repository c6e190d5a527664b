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
	ctx context.Context, record *kafka.Record, sources []source, stream string, tally *state.Tally,
) error {
	var accepted, rejected bool
	for _, source := range sources {
		err := r.readAsRouted(ctx, source, record, r.future.latest(record))
		if err == nil {
			accepted = true
			r.addEvents(stream, record.Offset, record.Offset, state.FilledFeatures)
			continue
		}
		reject, ok := errors.AsType[*decode.Reject](err)
		switch {
		case errors.Is(err, decode.ErrSkipped):
			tally.Skipped++
			return nil
		case errors.Is(err, decode.ErrFiltered):
		case !ok:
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
func (r *Router) readEvents(ctx context.Context, source source, record *kafka.Record, latest int64) error {
	decoded, err := r.decode(ctx, source.decoder, record, latest)
	if err != nil {
		return err
	}
	at := aggregate.Position{
		Partition: record.Partition,
		// Versions of an id in a recreated topic must outrank those in the old one.
		Offset:    source.incarnation<<48 | record.Offset,
		Timestamp: max(record.Timestamp.UnixMicro(), 0),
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
func (r *Router) decode(
	ctx context.Context, decoder *decode.Decoder, record *kafka.Record, latest int64,
) ([]decode.Record, error) {
	message := r.message.Of(record)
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
	return err == nil || isReject(err) || errors.Is(err, decode.ErrFiltered) || errors.Is(err, decode.ErrSkipped)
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
