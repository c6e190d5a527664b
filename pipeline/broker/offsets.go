package broker

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// Span is the extent of a partition's log.
type Span struct {
	Start  int64 // the first offset still held
	Stable int64 // where a reader of committed records stops
	End    int64 // the high watermark
}

// Kafka's codes for a log's ends and for isolation levels.
const (
	earliest, latest               = -2, -1
	readUncommitted, readCommitted = 0, 1
)

// Spans reads the extent of each partition.
func (c *Client) Spans(ctx context.Context, partitions []Partition) (map[Partition]Span, error) {
	// Asked in this order, Start <= Stable <= End even while the log moves.
	start, err := c.listOffsets(ctx, partitions, earliest, readUncommitted)
	if err != nil {
		return nil, err
	}
	stable, err := c.listOffsets(ctx, partitions, latest, readCommitted)
	if err != nil {
		return nil, err
	}
	end, err := c.listOffsets(ctx, partitions, latest, readUncommitted)
	if err != nil {
		return nil, err
	}
	spans := make(map[Partition]Span, len(partitions))
	for _, p := range partitions {
		spans[p] = Span{start[p], stable[p], end[p]}
	}
	return spans, nil
}

// OffsetsAt finds each partition's first record with a Kafka timestamp at or after at, or else its stable end.
func (c *Client) OffsetsAt(ctx context.Context, partitions []Partition, at time.Time) (map[Partition]int64, error) {
	offsets, err := c.listOffsets(ctx, partitions, latest, readCommitted) // first, so that nothing slips between the two
	if err != nil {
		return nil, err
	}
	found, err := c.listOffsets(ctx, partitions, max(at.UnixMilli(), 0), readCommitted)
	if err != nil {
		return nil, err
	}
	for p, offset := range found {
		if offset >= 0 {
			offsets[p] = offset
		}
	}
	return offsets, nil
}

func (c *Client) listOffsets(ctx context.Context, partitions []Partition, timestamp int64, isolation int8) (map[Partition]int64, error) {
	return retry(ctx, func() (map[Partition]int64, error) {
		led := map[string][]Partition{}
		for _, p := range partitions {
			leader, err := c.leader(ctx, p)
			if err != nil {
				return nil, err
			}
			led[leader] = append(led[leader], p)
		}
		offsets := make(map[Partition]int64, len(partitions))
		for leader, partitions := range led {
			if err := c.listOffsetsFrom(ctx, leader, offsetsRequest(partitions, timestamp, isolation), offsets); err != nil {
				for _, p := range partitions {
					c.distrust(p.Topic)
				}
				return nil, err
			}
		}
		return offsets, nil
	})
}

func offsetsRequest(partitions []Partition, timestamp int64, isolation int8) *listoffsets.Request {
	request := &listoffsets.Request{ReplicaID: -1, IsolationLevel: isolation}
	for name, indexes := range byTopic(partitions) {
		topic := listoffsets.RequestTopic{Topic: name}
		for _, index := range indexes {
			topic.Partitions = append(topic.Partitions, listoffsets.RequestPartition{Partition: index, CurrentLeaderEpoch: -1, Timestamp: timestamp})
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}

func (c *Client) listOffsetsFrom(ctx context.Context, leader string, request *listoffsets.Request, offsets map[Partition]int64) error {
	response, err := call[*listoffsets.Response](ctx, c, leader, slowTimeout, request)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			p := Partition{topic.Topic, int(answer.Partition)}
			if err := refusal(answer.ErrorCode, "partition", p); err != nil {
				return err
			}
			offsets[p] = answer.Offset
		}
	}
	return nil
}
