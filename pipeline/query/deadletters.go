package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// DeadLetters are those with one source and cause.
type DeadLetters struct {
	Source string `json:"source"`
	Cause  string `json:"cause"`
	Count  int64  `json:"count"`
	// Retried are those of Count that a retry has let in.
	Retried int64 `json:"retried,omitempty"`
	// Examples are the latest few.
	Examples []DeadLetter `json:"examples"`
}

// DeadLetter is one rejected record. Value is cut short if it is long.
type DeadLetter struct {
	Position string `json:"position"`
	Detail   string `json:"detail"`
	Value    string `json:"value"`
}

// DeadLetters summarises the dead-letter topic, the commonest cause first.
func (r *Reader) DeadLetters(ctx context.Context, examples int) ([]*DeadLetters, error) {
	spans, err := r.Kafka.TopicSpans(ctx, topology.DeadLettersTopic(r.Pipeline))
	if err != nil {
		return nil, err
	}
	wasRetried, err := r.retriedLetters(ctx)
	if err != nil {
		return nil, err
	}
	groups := map[[2]string]*DeadLetters{}
	for partition, span := range spans {
		err := r.Kafka.Client.ReadRange(ctx, partition, span.Start, span.Stable, func(record *kafka.Record) error {
			text := func(key string) string { return string(topology.Header(record, key)) }
			key := [2]string{text(topology.SourceHeader), text(topology.CauseHeader)}
			if groups[key] == nil {
				groups[key] = &DeadLetters{Source: key[0], Cause: key[1]}
			}
			group := groups[key]
			group.Count++
			if wasRetried(record) {
				group.Retried++
			}
			group.Examples = append(group.Examples, DeadLetter{
				Position: text(topology.TopicHeader) + "/" + text(topology.PartitionHeader) + "@" + text(topology.OffsetHeader),
				Detail:   text(topology.DetailHeader), Value: string(record.Value[:min(len(record.Value), 300)]),
			})
			group.Examples = group.Examples[max(0, len(group.Examples)-examples):]
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	sorted := slices.AppendSeq([]*DeadLetters{}, maps.Values(groups))
	slices.SortFunc(sorted, func(a, b *DeadLetters) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Cause, b.Cause))
	})
	return sorted, nil
}

// retriedLetters returns the test for a letter whose record the live generation has counted after all.
func (r *Reader) retriedLetters(ctx context.Context) (func(*kafka.Record) bool, error) {
	catalog, err := r.Store.Catalog(ctx)
	if errors.Is(err, state.ErrNoPipeline) {
		return func(*kafka.Record) bool { return false }, nil
	}
	if err != nil {
		return nil, err
	}
	live := catalog.Generations[catalog.Live]
	retries, err := r.Store.Keyspace(live).Retries(ctx)
	return func(record *kafka.Record) bool {
		letter, ok := topology.ReadDeadLetter(record)
		if !ok || !letter.InTopicOf(live) {
			return false
		}
		key := topology.RecordKey(live, &letter.Record, letter.Source)
		return retries.Find(key, state.RetrySent, state.RetryInherited) != nil
	}, err
}
