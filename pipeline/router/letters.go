package router

import (
	"context"
	"maps"
	"slices"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/state"
)

// letterReader works out which of the dead letters' records a generation lacks. A letter alone does not say: it may
// be from an earlier generation, and a replay under a corrected spec counts its record from the source topic.
// Routing is repeatable, so the reader routes the record again as the generation did.
type letterReader struct {
	router  *Router
	entry   *state.Generation
	retries state.Retries

	partition kafka.Partition
	span      kafka.Span
	// latestLookups are the versions of the lookups now.
	latestLookups map[string]int64
	// lackedSchemas holds the partitions in which the generation rejected every record that others lacked a schema for.
	lackedSchemas map[kafka.Partition]bool
}

func (g *Group) openLetters(ctx context.Context) (l *letterReader, err error) {
	l = &letterReader{
		router:    g.NewRouter(nil, nil),
		entry:     g.Generation.Entry,
		partition: kafka.Partition{Topic: topology.DeadLettersTopic(g.Generation.Pipeline)},
	}
	l.router.inherited, err = g.readInheritance(ctx)
	if err != nil {
		return nil, err
	}
	l.retries = l.router.inherited.retries
	l.span, err = g.Kafka.Span(ctx, l.partition)
	if err != nil || l.span.Start == l.span.Stable {
		return l, err
	}
	for i := range l.entry.Spec.Sources {
		if err := g.Generation.Plan.Source(i).CheckTopic(g.Registry != nil); err != nil {
			return nil, err
		}
	}
	return l, l.survey(ctx)
}

// each visits the letters in a range whose records are from the generation's topics, once for each record.
// It returns the number of the others.
func (l *letterReader) each(
	ctx context.Context, from, to int64, visit func(*topology.DeadLetter) error,
) (foreign int64, err error) {
	seen := map[state.RecordKey]bool{}
	from = max(from, l.span.Start)
	err = l.router.kafka.Client.ReadRange(ctx, l.partition, from, to, func(record *kafka.Record) error {
		letter, ok := topology.ReadDeadLetter(record)
		if !ok || letter.Truncated || !letter.InTopicOf(l.entry) {
			foreign++
			return nil
		}
		key := topology.RecordKey(l.entry, &letter.Record, "")
		if seen[key] {
			return nil
		}
		seen[key] = true
		return visit(letter)
	})
	return foreign, err
}

// survey fixes the lookups' versions for the letters' records, which a candidate may not have reached yet.
//
// It also deals with the one verdict that cannot be repeated, since a schema may have been registered since.
// The generation's own count of such rejects shows whether it shared the fate of the one that wrote the letters.
func (l *letterReader) survey(ctx context.Context) error {
	parts := map[kafka.Partition]kafka.Part{}
	unknownSchemas := map[kafka.Partition]int64{}
	_, err := l.each(ctx, l.span.Start, l.span.Stable, func(letter *topology.DeadLetter) error {
		partition, offset := letter.Partition(), letter.Record.Offset
		parts[partition] = kafka.Part{Partition: partition, Next: max(parts[partition].Next, offset+1)}
		if letter.Cause == decode.UnknownSchema && !l.skipped(letter) {
			unknownSchemas[partition]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	positions, err := control.Get(ctx, l.router.retry, "read the routers' positions", l.router.generation.Keys.Positions)
	if err != nil {
		return err
	}
	l.lackedSchemas = map[kafka.Partition]bool{}
	for partition, letters := range unknownSchemas {
		rejected := positions[topology.Stream(l.entry, partition)].Rejected[decode.UnknownSchema]
		l.lackedSchemas[partition] = rejected >= letters
	}
	if err := l.router.lookups.Claim(ctx, slices.Collect(maps.Values(parts))); err != nil {
		return err
	}
	l.latestLookups, err = l.router.lookups.Latest(ctx)
	return err
}

// skipped reports that the generation never read the letter's record.
func (l *letterReader) skipped(letter *topology.DeadLetter) bool {
	return l.entry.Topics[letter.Record.Topic].Skipped(int(letter.Record.Partition), letter.Record.Offset)
}

// latestTime is the limit on a record's event time. The letter was written when the record was first read.
func latestTime(letter *topology.DeadLetter) int64 {
	limit := letter.Written.UnixMicro()
	if stamp := letter.Record.Timestamp.UnixMicro(); stamp > 0 {
		limit = min(limit, stamp)
	}
	return limit + aggregate.Day
}

// unfed returns the features that have not had the letter's record from one source.
func (l *letterReader) unfed(ctx context.Context, letter *topology.DeadLetter, from source) (state.Portion, error) {
	key := topology.RecordKey(l.entry, &letter.Record, from.name)
	if l.retries.Find(key, state.RetryPending, state.RetrySent) != nil {
		return 0, nil
	}
	var unfed state.Portion
	awaited := l.retries.Find(key, state.RetryAwaited) != nil
	if awaited {
		unfed = state.CarriedFeatures
	}
	if l.skipped(letter) {
		if awaited || l.entry.Carry == nil {
			return state.AllFeatures, nil
		}
		return 0, nil
	}

	verdict := l.router.readAsRouted(ctx, from, &letter.Record, latestTime(letter))
	if !isVerdict(verdict) {
		return 0, verdict
	}
	hadNoSchema := letter.Cause == decode.UnknownSchema && letter.Source == from.name &&
		(letter.WrittenBy(l.entry) || l.lackedSchemas[letter.Partition()])
	if isReject(verdict) || hadNoSchema {
		unfed |= state.FilledFeatures
	}
	return unfed, nil
}

// Bequeath returns the retries that a replay of the generation starts with. If it is to carry the rows over,
// they also list the rejected records that those rows lack.
func (g *Group) Bequeath(ctx context.Context, carrying bool) (state.Retries, error) {
	if err := g.recallRetries(ctx); err != nil {
		return nil, err
	}
	retries, err := control.Get(ctx, g.Retry, "read the retries", g.Generation.Keys.Retries)
	retries = slices.DeleteFunc(retries, func(r *state.Retry) bool { return r.Stage == state.RetryAwaited })
	for _, r := range retries {
		if r.Stage == state.RetryPending && carrying {
			return nil, control.RetryDeadLetters.Errorf("a retry of the dead letters has not finished")
		}
		r.Stage = state.RetryInherited
	}
	if err != nil || !carrying {
		return retries, err
	}
	l, err := g.openLetters(ctx)
	if err != nil {
		return nil, err
	}
	awaited := batches{stage: state.RetryAwaited}
	_, err = l.each(ctx, l.span.Start, l.span.Stable, func(letter *topology.DeadLetter) error {
		for _, from := range l.router.sources[letter.Record.Topic] {
			unfed, err := l.unfed(ctx, letter, from)
			if err != nil {
				return err
			}
			if unfed == state.CarriedFeatures {
				return control.RetryDeadLetters.Errorf(
					"since the last carry, some dead letters count in the new features but not in the carried ones")
			}
			if unfed == state.AllFeatures || unfed != 0 && !l.beforeEveryCut(letter) {
				awaited.add(letter, topology.RecordKey(l.entry, &letter.Record, from.name), state.CarriedFeatures)
			}
		}
		return nil
	})
	return append(retries, awaited.all...), err
}

func (l *letterReader) beforeEveryCut(letter *topology.DeadLetter) bool {
	carried := l.entry.Carry
	return carried != nil && letter.Record.Offset < carried.Routed[topology.Stream(l.entry, letter.Partition())]
}

// lettersInBatch bounds the range of the dead-letter topic that one Retry covers.
const lettersInBatch = 10_000

// batches gathers records into Retries.
type batches struct {
	stage   state.RetryStage
	lookups map[string]int64
	all     state.Retries
}

func (b *batches) add(letter *topology.DeadLetter, key state.RecordKey, portion state.Portion) {
	if len(b.all) == 0 || letter.Offset >= b.all[len(b.all)-1].From+lettersInBatch {
		b.all = append(b.all, &state.Retry{Stage: b.stage, From: letter.Offset, Lookups: b.lookups})
	}
	last := b.all[len(b.all)-1]
	last.To = letter.Offset + 1
	last.Add(key, portion)
}
