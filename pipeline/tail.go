package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
)

func (p *Pipeline) wholeTopic(ctx context.Context, name string) (map[broker.Partition]broker.Span, error) {
	topics, err := p.topics(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, exists := topics[name]; !exists {
		return nil, &broker.MissingTopicError{Topic: name}
	}
	return p.spans(ctx, topics[name].All()...)
}

// TailChanges visits each record of the changes topic, from its start or else from now, until ctx ends
// or visit fails. A tombstone's value is nil. A record is valid only during its visit.
func (p *Pipeline) TailChanges(ctx context.Context, fromStart bool, visit func(*kgo.Record) error) error {
	from, err := p.ChangesOffsets(ctx, fromStart)
	if err != nil {
		return quiet(ctx, err)
	}
	return p.ReadChanges(ctx, from, visit)
}

// ChangesOffsets returns where the changes topic starts, or else where it ends now.
func (p *Pipeline) ChangesOffsets(ctx context.Context, fromStart bool) (map[broker.Partition]int64, error) {
	spans, err := p.wholeTopic(ctx, ChangesTopic(p.name))
	from := map[broker.Partition]int64{}
	for partition, span := range spans {
		if from[partition] = span.End; fromStart {
			from[partition] = span.Start
		}
	}
	return from, err
}

// ReadChanges is TailChanges from the given offsets.
func (p *Pipeline) ReadChanges(ctx context.Context, from map[broker.Partition]int64, visit func(*kgo.Record) error) error {
	reader := p.kafka.NewReader(ctx, from, broker.ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		for _, part := range fetch.Parts {
			for _, record := range part.Records {
				if err := visit(record); err != nil {
					return err
				}
			}
		}
		fetch.Release()
	}
	return nil
}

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
func (p *Pipeline) DeadLetters(ctx context.Context, examples int) ([]*DeadLetters, error) {
	spans, err := p.wholeTopic(ctx, DeadLettersTopic(p.name))
	if err != nil {
		return nil, err
	}
	groups := map[[2]string]*DeadLetters{}
	for partition, span := range spans {
		err := p.kafka.ReadRange(ctx, partition, span.Start, span.Stable, func(record *kgo.Record) error {
			text := func(key string) string { return string(header(record, key)) }
			key := [2]string{text(SourceHeader), text(CauseHeader)}
			if groups[key] == nil {
				groups[key] = &DeadLetters{Source: key[0], Cause: key[1]}
			}
			group := groups[key]
			group.Count++
			group.Examples = append(group.Examples, DeadLetter{
				Position: text(TopicHeader) + "/" + text(PartitionHeader) + "@" + text(OffsetHeader),
				Detail:   text(DetailHeader), Value: string(record.Value[:min(len(record.Value), 300)]),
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
