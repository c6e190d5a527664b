// Package send writes events to source topics.
package send

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/kafka"
)

// DefaultPartitions is how many partitions a missing topic is given.
const DefaultPartitions = 8

const (
	loadBytes     = 4 << 20    // one write, across all partitions; a Producer holds two
	largestRecord = 1<<20 - 64 // alone in a batch, under Kafka's default max.message.bytes
)

// ErrTooLarge is returned for a record that Kafka would refuse. The Producer can still be used.
var ErrTooLarge = fmt.Errorf("a record is over %d bytes, Kafka's usual limit", largestRecord)

// Producer batches records, and writes one load while the next is filled. Each record is written once,
// and those with one key stay in order, on the partition that Java's client would choose. It is for one goroutine.
type Producer struct {
	client     *kafka.Client
	writer     *writer
	partitions int
	topics     map[string]*topic

	filling, flying *load
	landed          chan error // nil when no load is in flight
	loads           int
	err             error
}

type topic struct {
	first, partitions int // its batches within a load
	byKey             kgo.TopicPartitioner
	probe             kgo.Record
}

// load is one write: a batch for every known partition, most of them perhaps empty.
type load struct {
	batches []kafka.Batch
	sizes   []int
	bytes   []byte
	total   int
}

// NewProducer returns a Producer that gives missing topics the stated number of partitions.
func NewProducer(ctx context.Context, client *kafka.Client, partitions int) (*Producer, error) {
	writer, err := newWriter(ctx, client)
	if err != nil {
		return nil, err
	}
	return &Producer{
		client:     client,
		writer:     writer,
		partitions: partitions,
		topics:     map[string]*topic{},
		filling:    &load{},
		flying:     &load{},
	}, nil
}

// Open creates a topic if it is missing. Add does so too, at its first record.
func (p *Producer) Open(ctx context.Context, name string) error {
	if p.topics[name] != nil {
		return nil
	}
	if err := p.wait(); err != nil {
		return err
	}
	if err := p.client.CreateTopic(ctx, kafka.TopicSpec{Name: name, Partitions: p.partitions}); err != nil {
		return err
	}
	topics, err := p.client.Topics(ctx, name)
	if err != nil {
		return err
	}
	found, exists := topics[name]
	if !exists {
		return &kafka.MissingTopicError{Topic: name}
	}
	p.topics[name] = &topic{
		first:      len(p.filling.batches),
		partitions: found.Partitions,
		byKey:      kgo.StickyKeyPartitioner(nil).ForTopic(name),
	}
	for _, l := range []*load{p.filling, p.flying} {
		for _, partition := range found.All() {
			l.batches, l.sizes = append(l.batches, kafka.Batch{Partition: partition}), append(l.sizes, 0)
		}
	}
	return nil
}

// Add copies a record into the current load. Call Flush after the last.
func (p *Producer) Add(ctx context.Context, name string, key, value []byte) error {
	size := (&kafka.Message{Key: key, Value: value}).Size()
	if size > largestRecord {
		return ErrTooLarge
	}
	if err := p.Open(ctx, name); err != nil {
		return err
	}
	t := p.topics[name]
	index := t.first + p.loads%t.partitions
	if key != nil {
		t.probe.Key = key
		index = t.first + t.byKey.Partition(&t.probe, t.partitions)
	}
	if p.filling.sizes[index]+size > kafka.MaxBatchBytes || p.filling.total+size > loadBytes {
		if err := p.launch(ctx); err != nil {
			return err
		}
	}
	l := p.filling
	l.batches[index].Messages = append(l.batches[index].Messages, kafka.Message{Key: l.keep(key), Value: l.keep(value)})
	l.sizes[index] += size
	l.total += size
	return nil
}

// Flush returns once Kafka has acknowledged all that was added.
func (p *Producer) Flush(ctx context.Context) error {
	if err := p.launch(ctx); err != nil {
		return err
	}
	return p.wait()
}

func (p *Producer) launch(ctx context.Context) error {
	if err := p.wait(); err != nil || p.filling.total == 0 {
		return err
	}
	p.filling, p.flying = p.flying, p.filling
	p.filling.reset()
	p.loads++
	landed, batches := make(chan error, 1), p.flying.batches
	p.landed = landed
	go func() { landed <- p.writer.write(ctx, batches) }()
	return nil
}

func (p *Producer) wait() error {
	if p.landed != nil {
		p.err, p.landed = <-p.landed, nil
	}
	return p.err
}

func (l *load) reset() {
	for i := range l.batches {
		l.batches[i].Messages = l.batches[i].Messages[:0]
	}
	clear(l.sizes)
	l.bytes, l.total = l.bytes[:0], 0
}

// keep copies data, and keeps nil apart from empty.
func (l *load) keep(data []byte) []byte {
	if len(data) == 0 {
		return data[:0:0]
	}
	l.bytes = append(l.bytes, data...)
	return l.bytes[len(l.bytes)-len(data):]
}
