package trainer

import (
	"bytes"
	"context"
	"strings"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// releaseBytes is about the most of the letters that are held in memory and written together.
const releaseBytes = 512 << 10

// releaseRejects publishes the dead letters that the generation held back while it was not live, except those whose
// records already have one (promise 1). It follows a barrier, so the routers have written them all.
func (t *trainer) releaseRejects(ctx context.Context) error {
	if !t.generation.Live || t.generation.Term == 0 {
		return nil
	}
	held := kafka.Partition{Topic: topology.RejectsTopic(t.generation.Pipeline, t.generation.Entry.Name)}
	_, exists, err := t.kafka.Topic(ctx, held.Topic)
	if err != nil || !exists {
		return err
	}
	span, err := t.kafka.Span(ctx, held)
	if err != nil || span.Stable == t.control.Released {
		return err
	}
	if span.Stable < t.control.Released { // the topic has been created again
		t.control.Released = 0
	}
	if err := t.copyRejects(ctx, held, max(span.Start, t.control.Released), span.Stable); err != nil {
		return err
	}
	t.control.Released = span.Stable
	return nil
}

func (t *trainer) copyRejects(ctx context.Context, held kafka.Partition, from, to int64) error {
	published := kafka.Partition{Topic: topology.DeadLettersTopic(t.generation.Pipeline)}
	span, err := t.kafka.Span(ctx, published)
	if err != nil {
		return err
	}
	seen := letterSet{generation: t.generation.Entry, records: map[state.RecordKey]bool{}}
	err = t.kafka.Client.ReadRange(ctx, published, span.Start, span.Stable, func(letter *kafka.Record) error {
		seen.add(letter)
		return nil
	})
	if err != nil {
		return err
	}

	var letters []kafka.Message
	size := 0
	flush := func() error {
		err := t.kafka.WriteDeadLetters(ctx, published.Topic, letters)
		letters, size = nil, 0
		return err
	}
	err = t.kafka.Client.ReadRange(ctx, held, from, to, func(letter *kafka.Record) error {
		if !seen.add(letter) {
			return nil
		}
		copied := copyOf(letter)
		letters = append(letters, copied)
		size += copied.Size()
		if size < releaseBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// letterSet holds the records of a generation's topics for which a letter has been seen.
type letterSet struct {
	generation *state.Generation
	records    map[state.RecordKey]bool
}

func (s letterSet) add(record *kafka.Record) (isNew bool) {
	letter, ok := topology.ReadDeadLetter(record)
	if !ok || !letter.InTopicOf(s.generation) {
		return false
	}
	key := topology.RecordKey(s.generation, &letter.Record, "")
	isNew = !s.records[key]
	s.records[key] = true
	return isNew
}

// copyOf outlasts the fetch that the record points into.
func copyOf(record *kafka.Record) kafka.Message {
	message := kafka.Message{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value)}
	for _, header := range record.Headers {
		cloned := kafka.Header{Key: strings.Clone(header.Key), Value: bytes.Clone(header.Value)}
		message.Headers = append(message.Headers, cloned)
	}
	return message
}
