package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/internal/retry"
)

// Record is a record that was read. Use its Key, Value, Headers, Timestamp, Topic, Partition and Offset.
// It has the layout of franz-go's, so that millions a second reach the caller without being copied.
type Record kgo.Record

// Fetch is what the brokers have answered since the last one, or a Reader's last word.
type Fetch struct {
	Parts []Part
	// Err is final, and comes with no Parts: *OutOfRangeError, *TopicChangedError,
	// *MissingTopicError, a refusal such as a missing permission, or a damaged log.
	Err error
}

// Part is a run of committed records from one partition.
type Part struct {
	Partition
	Records []*Record
	Next    int64 // where to read on; it passes markers and aborted records, so it may move with no Records
	Stable  int64 // the partition's last stable offset
	Epoch   Epoch // of the record before Next
}

// Epoch is the leader epoch in which a record was written, plus one, so that zero means unknown.
type Epoch = int32

// Release lets a later fetch reuse the memory behind the records, which must not be touched again.
func (f *Fetch) Release() {
	for _, part := range f.Parts {
		for _, record := range part.Records {
			(*kgo.Record)(record).Recycle()
		}
	}
	f.Parts = nil
}

// ReadOptions tunes a Reader.
type ReadOptions struct {
	// MaxBytes bounds one fetch on the wire, though a larger batch still comes whole. The default is 4 MiB.
	MaxBytes int
	// Due, unless nil, gathers a steady stream into fewer fetches. Given when one that was far from full was answered,
	// it says when the next may be sent. Each broker's connection calls it, so it must be safe for concurrent use.
	Due func(answered time.Time) time.Time
	// TopicIDs are the ids that the positions belong to. A topic not listed is held to the id first seen.
	TopicIDs map[string][16]byte
	// Epochs are those that came with the positions. They reveal a log that was cut while nobody was reading.
	Epochs map[Partition]Epoch
}

// Reader delivers each partition's committed records in order, from exact positions. It waits out outages.
type Reader struct {
	client  *Client
	next    map[Partition]int64
	ids     map[string][16]byte
	fetches chan *Fetch
	cancel  context.CancelFunc
}

// NewReader starts reading. Each partition's first Part comes at once, and is empty.
func (c *Client) NewReader(ctx context.Context, from map[Partition]int64, o ReadOptions) *Reader {
	ctx, cancel := context.WithCancel(ctx)
	r := &Reader{c, maps.Clone(from), map[string][16]byte{}, make(chan *Fetch), cancel}
	for p := range from {
		r.ids[p.Topic] = o.TopicIDs[p.Topic]
	}
	o.MaxBytes, o.Epochs = cmp.Or(o.MaxBytes, 4<<20), maps.Clone(o.Epochs)
	go func() {
		defer close(r.fetches)
		r.deliver(ctx, &Fetch{Err: r.run(ctx, o)})
	}()
	return r
}

// Fetches is closed after a Fetch with an Err, and when the Reader's context ends.
func (r *Reader) Fetches() <-chan *Fetch { return r.fetches }

// Close stops the Reader. Fetches already received stay valid until they are released.
func (r *Reader) Close() {
	r.cancel()
	for fetch := range r.fetches {
		fetch.Release()
	}
}

func (r *Reader) deliver(ctx context.Context, f *Fetch) {
	if ctx.Err() == nil && (f.Err != nil || len(f.Parts) > 0) {
		select {
		case r.fetches <- f:
		case <-ctx.Done():
		}
	}
}

func (r *Reader) run(ctx context.Context, o ReadOptions) error {
	spans, err := r.verify(ctx)
	if err != nil {
		return err
	}
	fetch := &Fetch{}
	for p, offset := range r.next {
		fetch.Parts = append(fetch.Parts, Part{Partition: p, Next: offset, Stable: spans[p].Stable, Epoch: o.Epochs[p]})
	}
	memory := &fetchMemory{budget: inflationLimit * int64(o.MaxBytes)}
	consumer, err := r.client.newConsumer(r.next, o, memory)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for err == nil && ctx.Err() == nil {
		r.deliver(ctx, fetch)
		polled := consumer.PollFetches(ctx)
		memory.inflated.Store(0)
		err = r.vouchFor(ctx, polled)
		fetch = r.convert(polled)
	}
	return err
}

// vouchFor returns nil if the records can be trusted, and the errors among them will pass.
func (r *Reader) vouchFor(ctx context.Context, polled kgo.Fetches) error {
	doubtful := false
	for _, failed := range polled.Errors() {
		p := Partition{failed.Topic, int(failed.Partition)}
		if lost, ok := errors.AsType[*kgo.ErrDataLoss](failed.Err); ok {
			_, err := r.verify(ctx) // a recreated topic looks the same
			return cmp.Or[error](err, &OutOfRangeError{p, lost.ConsumedTo, Span{End: lost.ResetTo}, true})
		}
		switch {
		case errors.Is(failed.Err, errInflated):
		case Retriable(failed.Err), errors.As(failed.Err, new(net.Error)), errors.Is(failed.Err, kerr.OffsetOutOfRange):
			doubtful = true // a broker that has just become leader may wrongly call an offset out of range
		default:
			return fmt.Errorf("%v cannot be read from offset %d: %w", p, r.next[p], failed.Err)
		}
	}
	if doubtful {
		_ = retry.Sleep(ctx, 100*time.Millisecond) // verify sees the same context
		_, err := r.verify(ctx)
		return err
	}
	for _, fetch := range polled {
		// Kafka 2.8 and 3.0 have topic ids, but fetch by name.
		if slices.ContainsFunc(fetch.Topics, func(t kgo.FetchTopic) bool { return t.TopicID != r.ids[t.Topic] }) {
			return r.client.await(ctx, 0, func() error { return r.verifyTopics(ctx) })
		}
	}
	return nil
}

// verify fails unless each topic is still the same one, and each position is in its log.
func (r *Reader) verify(ctx context.Context) (spans map[Partition]Span, err error) {
	err = r.client.await(ctx, 0, func() error {
		if err := r.verifyTopics(ctx); err != nil {
			return err
		}
		spans, err = r.client.Spans(ctx, slices.Collect(maps.Keys(r.next)))
		return err
	})
	for p, span := range spans {
		if r.next[p] < span.Start || r.next[p] > span.End {
			return nil, &OutOfRangeError{Partition: p, Offset: r.next[p], Span: span}
		}
	}
	return spans, err
}

func (r *Reader) verifyTopics(ctx context.Context) error {
	topics, err := r.client.Topics(ctx, slices.Collect(maps.Keys(r.ids))...)
	if err != nil {
		return err
	}
	for name, was := range r.ids {
		now, exists := topics[name]
		if was != [16]byte{} && was != now.ID {
			return &TopicChangedError{name, was, now.ID}
		}
		if !exists {
			return &MissingTopicError{name}
		}
		r.ids[name] = now.ID
	}
	return nil
}

func (r *Reader) convert(polled kgo.Fetches) *Fetch {
	fetch := &Fetch{}
	polled.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		last := p.Records[len(p.Records)-1]
		part := Part{
			Partition: Partition{p.Topic, int(p.Partition)}, Records: make([]*Record, 0, len(p.Records)),
			Next: last.Offset + 1, Stable: p.LastStableOffset, Epoch: last.LeaderEpoch + 1,
		}
		for _, record := range p.Records {
			if !record.Attrs.IsControl() {
				part.Records = append(part.Records, (*Record)(record))
			}
		}
		r.next[part.Partition] = part.Next
		fetch.Parts = append(fetch.Parts, part)
	})
	return fetch
}

// ReadRange visits the committed records with from <= offset < to, waiting for them if need be.
// A record is valid only during its visit.
func (c *Client) ReadRange(ctx context.Context, p Partition, from, to int64, visit func(*Record) error) error {
	if from >= to {
		return nil
	}
	const maxBytes = 256 << 10 // at a promotion, every shard reads a range at once
	reader := c.NewReader(ctx, map[Partition]int64{p: from}, ReadOptions{MaxBytes: maxBytes})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		for _, part := range fetch.Parts {
			for _, record := range part.Records {
				if record.Offset >= to {
					break
				}
				if err := visit(record); err != nil {
					return err
				}
			}
			if part.Next >= to {
				return nil
			}
		}
		fetch.Release()
	}
	return ctx.Err()
}
