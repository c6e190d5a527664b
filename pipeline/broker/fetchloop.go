package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A poll is short if it could keep a partition that has moved here waiting.
	shortPollMillis, longPollMillis = 500, 5000
	smallestFetch                   = 16 << 10
	decodedFactor                   = 4 // how much more memory than ReadOptions.MaxBytes a decoded fetch may take
)

// fetchLoop reads all of a Reader's partitions that one broker leads, one fetch ahead of the consumer.
type fetchLoop struct {
	reader  *Reader
	leader  string
	inbox   chan []*cursor
	cursors []*cursor
	size    int // bytes to ask for
}

func (l *fetchLoop) run(ctx context.Context) error {
	for ctx.Err() == nil {
		wait := int32(longPollMillis)
		if len(l.cursors) < cap(l.inbox) {
			wait = shortPollMillis
		}
		for len(l.cursors) == 0 || len(l.inbox) > 0 {
			select {
			case arrived := <-l.inbox:
				for _, c := range arrived {
					c.err = nil
				}
				l.cursors, wait = append(l.cursors, arrived...), 0
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		fetch, err := l.fetch(ctx, wait)
		switch {
		case Passing(err):
			for _, c := range l.cursors {
				c.err = err
			}
		case err != nil:
			return err
		case len(fetch.Parts) == 0:
			fetch.Release()
		default:
			behind := slices.ContainsFunc(fetch.Parts, func(p Part) bool { return p.Next < p.Stable })
			fetched := time.Now()
			if l.reader.deliver(ctx, fetch); !behind && l.reader.pace > 0 {
				sleep(ctx, time.Until(fetched.Add(-l.reader.phase).Truncate(l.reader.pace).Add(l.reader.pace+l.reader.phase)))
			}
		}
		l.cursors = slices.DeleteFunc(l.cursors, func(c *cursor) bool {
			failed := c.err != nil
			if failed {
				l.reader.stray(c, c.err)
			}
			return failed
		})
	}
	return ctx.Err()
}

// fetch moves the cursors past what it returns, and marks those that need another look at the metadata.
func (l *fetchLoop) fetch(ctx context.Context, wait int32) (*Fetch, error) {
	client := l.reader.client
	fetch := &Fetch{arena: newArena(&l.reader.arenas, decodedFactor*l.reader.maxBytes)}
	answer, err := client.callRaw(ctx, l.leader, slowTimeout, l.request(wait), &fetch.arena.frame)
	if err != nil {
		return nil, err
	}
	response := answer.(*kmsg.FetchResponse)
	if err := refusal(response.ErrorCode, "fetch from", l.leader); err != nil {
		return nil, err
	}
	if err := l.checkTopics(ctx); err != nil {
		return nil, err
	}

	answers := map[wireName]*kmsg.FetchResponseTopicPartition{}
	for _, topic := range response.Topics {
		for i, p := range topic.Partitions {
			answers[wireName{topic.Topic, topic.TopicID, p.Partition}] = &topic.Partitions[i]
		}
	}
	var starved, served []*cursor
	for _, c := range l.cursors {
		before := c.offset
		if answer := answers[l.name(c)]; answer != nil {
			if err := c.advance(fetch, answer); err != nil {
				return nil, err
			}
		}
		if c.offset == before {
			starved = append(starved, c)
		} else {
			served = append(served, c)
		}
	}
	// A broker fills its response in the order asked, so those that got nothing go first next time.
	l.cursors = slices.Concat(starved, served)
	l.resize(fetch.arena)
	return fetch, nil
}

func (c *cursor) advance(fetch *Fetch, answer *kmsg.FetchResponseTopicPartition) error {
	if answer.ErrorCode != 0 {
		c.err = refusal(answer.ErrorCode, "read from", c.Partition)
		if Passing(c.err) || errors.Is(c.err, kerr.OffsetOutOfRange) {
			return nil
		}
		return c.err
	}
	part, err := fetch.arena.decode(c.Partition, c.offset, answer)
	if err == nil && (part.Next != c.offset || part.Stable != c.stable) {
		c.offset, c.stable = part.Next, part.Stable
		fetch.Parts = append(fetch.Parts, part)
	}
	return err
}

// checkTopics vouches for a response from a broker that fetches by name. Newer ones refuse a stale id themselves.
func (l *fetchLoop) checkTopics(ctx context.Context) error {
	client := l.reader.client
	if client.fetchVersion >= fetchByID || client.metadataVersion < metadataWithIDs {
		return nil
	}
	layouts, err := client.metadata(ctx, topicsOf(l.cursors))
	for _, c := range l.cursors {
		if err == nil {
			err = c.checkTopic(layouts)
		}
	}
	return err
}

// resize asks for less while records are highly compressed or tiny, so that they fit the budget once decoded.
func (l *fetchLoop) resize(a *arena) {
	switch {
	case a.used() > a.budget:
		l.size = min(max(l.size/2, smallestFetch), l.size)
	case a.used() < a.budget/3 && len(a.frame) > l.size/4:
		l.size = min(2*l.size, l.reader.maxBytes)
	}
}

// wireName is how a fetch names a partition: by topic id if the broker can, or else by topic name.
type wireName struct {
	topic string
	id    [16]byte
	index int32
}

func (l *fetchLoop) name(c *cursor) wireName {
	if l.reader.client.fetchVersion >= fetchByID {
		return wireName{id: c.id, index: int32(c.Index)}
	}
	return wireName{topic: c.Topic, index: int32(c.Index)}
}

func (l *fetchLoop) request(wait int32) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.IsolationLevel, request.SessionEpoch = l.reader.client.fetchVersion, readCommitted, -1
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = wait, 1, int32(l.size)
	for i, c := range l.cursors {
		if i == 0 || c.Topic != l.cursors[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: c.Topic, TopicID: c.id})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = int32(c.Index), c.offset, int32(l.size)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	return request
}
