package broker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// ReadOptions tunes a Reader.
type ReadOptions struct {
	// MaxBytes bounds one fetch on the wire, though a larger batch still comes whole. Decoded, a fetch
	// is kept near four times this, and a Reader holds one for each leader. The default is 4 MiB.
	MaxBytes int
	// Pace gathers a steady stream into fewer fetches: one that reaches the end is followed by a rest
	// until Phase past a multiple of Pace on the wall clock. So readers everywhere keep in step.
	Pace, Phase time.Duration
	// TopicIDs are the ids that the positions belong to. A topic not listed is held to the id first seen.
	TopicIDs map[string][16]byte
}

// Reader delivers each partition's committed records in order, from exact positions.
// It retries passing errors for as long as it lives.
type Reader struct {
	client      *Client
	maxBytes    int
	pace, phase time.Duration
	fetches     chan *Fetch
	cancel      context.CancelFunc
	done        sync.WaitGroup
	// Shared between readers, every arena would grow to the size that the largest reader needs.
	arenas sync.Pool

	// Each cursor is held by one goroutine at a time, which keeps its records in order.
	// Fetch loops hand back here those that met an error.
	strays chan *cursor
	ids    map[string][16]byte // belongs to supervise
}

// cursor is the reading position in one partition.
type cursor struct {
	Partition
	id     [16]byte
	offset int64
	stable int64 // as last delivered
	err    error // why it strayed
}

// NewReader starts reading. Each partition's first Part comes at once, even if it is empty.
func (c *Client) NewReader(ctx context.Context, from map[Partition]int64, o ReadOptions) *Reader {
	ctx, cancel := context.WithCancel(ctx)
	r := &Reader{
		client: c, maxBytes: cmp.Or(o.MaxBytes, 4<<20), pace: o.Pace, phase: o.Phase, cancel: cancel,
		fetches: make(chan *Fetch), strays: make(chan *cursor, len(from)), ids: map[string][16]byte{},
	}
	maps.Copy(r.ids, o.TopicIDs)
	for _, p := range slices.SortedFunc(maps.Keys(from), comparePartitions) {
		r.strays <- &cursor{Partition: p, offset: from[p], stable: -1}
	}
	r.done.Go(func() {
		defer close(r.fetches)
		loops, running := errgroup.WithContext(ctx)
		loops.Go(func() error { return r.supervise(running, loops) })
		if err := loops.Wait(); ctx.Err() == nil {
			r.deliver(ctx, &Fetch{Err: err})
		}
	})
	return r
}

// Fetches is closed after a Fetch with an Err, and when the Reader's context ends.
func (r *Reader) Fetches() <-chan *Fetch { return r.fetches }

// Close stops the Reader. Fetches already received stay valid until they are released.
func (r *Reader) Close() {
	r.cancel()
	r.done.Wait()
}

func (r *Reader) deliver(ctx context.Context, f *Fetch) {
	select {
	case r.fetches <- f:
	case <-ctx.Done():
	}
}

// supervise hands each cursor to its leader's fetch loop, at the start and after every error.
func (r *Reader) supervise(ctx context.Context, loops *errgroup.Group) error {
	inboxes := map[string]chan []*cursor{}
	pauses := newBackoff()
	var quietSince, warned time.Time
	for {
		var strays []*cursor
		select {
		case first := <-r.strays:
			strays = append(strays, first)
		case <-ctx.Done():
			return ctx.Err()
		}
		if cause := strays[0].err; cause != nil {
			if time.Since(quietSince) > slowTimeout {
				pauses.Reset()
			}
			pause := pauses.NextBackOff()
			if pause > pauses.MaxInterval/2 && time.Since(warned) > slowTimeout {
				r.client.config.Log.Warn("cannot read from Kafka; retrying", zap.Stringer("partition", strays[0].Partition), zap.Error(cause))
				warned = time.Now()
			}
			r.client.distrust(strays[0].Topic)
			sleep(ctx, pause)
			quietSince = time.Now()
		}
		for len(r.strays) > 0 {
			strays = append(strays, <-r.strays)
		}
		led, err := r.place(ctx, strays)
		if err != nil {
			return err
		}
		for leader, cursors := range led {
			if inboxes[leader] == nil {
				loop := &fetchLoop{reader: r, leader: leader, inbox: make(chan []*cursor, cap(r.strays)), size: r.maxBytes}
				inboxes[leader] = loop.inbox
				loops.Go(func() error { return loop.run(ctx) })
			}
			inboxes[leader] <- cursors
		}
	}
}

// place groups cursors by leader. Those with none for now stray again.
func (r *Reader) place(ctx context.Context, cursors []*cursor) (map[string][]*cursor, error) {
	layouts, lookupErr := r.client.metadata(ctx, topicsOf(cursors))
	led := map[string][]*cursor{}
	for _, c := range cursors {
		leader, err := "", lookupErr
		if err == nil {
			leader, err = r.locate(ctx, c, layouts)
		}
		switch {
		case err == nil:
			led[leader] = append(led[leader], c)
		case Passing(err):
			r.stray(c, err)
		default:
			return nil, err
		}
	}
	return led, nil
}

func (r *Reader) locate(ctx context.Context, c *cursor, layouts map[string]layout) (string, error) {
	c.id = r.ids[c.Topic]
	if err := c.checkTopic(layouts); err != nil {
		return "", err
	}
	c.id = layouts[c.Topic].id
	r.ids[c.Topic] = c.id
	if errors.Is(c.err, kerr.OffsetOutOfRange) { // a broker that has just become leader may say so wrongly
		spans, err := r.client.Spans(ctx, []Partition{c.Partition})
		if err != nil {
			return "", err
		}
		if span := spans[c.Partition]; c.offset < span.Start || c.offset > span.End {
			return "", &OutOfRangeError{c.Partition, c.offset, span}
		}
	}
	return layouts[c.Topic].leader(c.Partition)
}

func (r *Reader) stray(c *cursor, err error) {
	c.err = err
	r.strays <- c
}

// checkTopic fails unless the cursor's topic is still the one that it began in.
func (c *cursor) checkTopic(layouts map[string]layout) error {
	now, exists := layouts[c.Topic]
	known := c.id != [16]byte{}
	switch {
	case known && now.id != c.id:
		return &TopicChangedError{c.Topic, c.id, now.id}
	case !exists:
		return &MissingTopicError{c.Topic}
	}
	return nil
}

func topicsOf(cursors []*cursor) []string {
	topics := make([]string, len(cursors))
	for i, c := range cursors {
		topics[i] = c.Topic
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// ReadRange visits the committed records with from <= offset < to, waiting for them if need be.
// A record is valid only during its visit.
func (c *Client) ReadRange(ctx context.Context, p Partition, from, to int64, visit func(*kgo.Record) error) error {
	if from >= to {
		return nil
	}
	reader := c.NewReader(ctx, map[Partition]int64{p: from}, ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		part := fetch.Parts[0]
		for _, record := range part.Records {
			if record.Offset >= to {
				break
			}
			if err := visit(record); err != nil {
				return err
			}
		}
		fetch.Release()
		if part.Next >= to {
			return nil
		}
	}
	return ctx.Err()
}
