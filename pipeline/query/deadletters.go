package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

// DeadLetters are those with one source and cause.
type DeadLetters struct {
	Source string `json:"source"`
	Cause  string `json:"cause"`
	Count  int64  `json:"count"`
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
