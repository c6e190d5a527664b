package kafka

import (
	"context"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Span is the extent of a partition's log. An open transaction holds back the records from Stable to End.
type Span struct {
	Start  int64 // the first offset still held
	Stable int64 // where a reader of committed records stops
	End    int64 // the high watermark
}

// Spans reads the extent of each partition.
func (c *Client) Spans(ctx context.Context, partitions []Partition) (map[Partition]Span, error) {
	// The stable offset is asked for last, so that records which arrive meanwhile do not seem to be held back.
	offsets, err := c.listOffsets(ctx, partitions, logStart, highWatermark, stableEnd)
	spans := make(map[Partition]Span, len(offsets))
	for p, found := range offsets {
		start, end, stable := found[0], found[1], found[2]
		spans[p] = Span{start, stable, max(end, stable)}
	}
	return spans, err
}

// OffsetsAt finds each partition's first record with a Kafka timestamp at or after at, or else its stable end.
func (c *Client) OffsetsAt(ctx context.Context, partitions []Partition, at time.Time) (map[Partition]int64, error) {
	// The end is asked for first, so that no record slips between the two.
	offsets, err := c.listOffsets(ctx, partitions, stableEnd, offsetQuery{max(at.UnixMilli(), 0), kafkago.ReadCommitted})
	firsts := make(map[Partition]int64, len(offsets))
	for p, found := range offsets {
		firsts[p] = found[1]
		if found[1] < 0 {
			firsts[p] = found[0]
		}
	}
	return firsts, err
}

type offsetQuery struct {
	timestamp int64
	isolation kafkago.IsolationLevel
}

var (
	logStart      = offsetQuery{kafkago.FirstOffset, kafkago.ReadUncommitted}
	highWatermark = offsetQuery{kafkago.LastOffset, kafkago.ReadUncommitted}
	stableEnd     = offsetQuery{kafkago.LastOffset, kafkago.ReadCommitted}
)

// listOffsets returns each partition's answers in the order of the queries.
func (c *Client) listOffsets(
	ctx context.Context, all []Partition, queries ...offsetQuery,
) (map[Partition][]int64, error) {
	type route struct{ leader, topic string }
	routes := map[route][]listoffsets.RequestPartition{}
	for _, p := range all {
		leader, err := c.leader(ctx, p)
		if err != nil {
			return nil, err
		}
		to := route{leader, p.Topic}
		routes[to] = append(routes[to], listoffsets.RequestPartition{Partition: int32(p.Index), CurrentLeaderEpoch: -1})
	}
	offsets := make(map[Partition][]int64, len(all))
	for to, partitions := range routes {
		for _, query := range queries {
			for i := range partitions {
				partitions[i].Timestamp = query.timestamp
			}
			response, err := Send[listoffsets.Response](ctx, c, to.leader, &listoffsets.Request{
				ReplicaID: -1, IsolationLevel: int8(query.isolation),
				Topics: []listoffsets.RequestTopic{{Topic: to.topic, Partitions: partitions}},
			})
			if err == nil {
				err = appendOffsets(offsets, response.Topics[0])
			}
			if err != nil {
				c.forgetLeaders(to.topic)
				return nil, err
			}
		}
	}
	return offsets, nil
}

func appendOffsets(offsets map[Partition][]int64, topic listoffsets.ResponseTopic) error {
	for _, answer := range topic.Partitions {
		p := Partition{topic.Topic, int(answer.Partition)}
		if err := refusal(answer.ErrorCode, p, ""); err != nil {
			return err
		}
		offsets[p] = append(offsets[p], answer.Offset)
	}
	return nil
}

// EpochEnd returns the offset at which a leader epoch ends in the partition's log, or -1 if the leader cannot tell.
func (c *Client) EpochEnd(ctx context.Context, p Partition, epoch Epoch) (int64, error) {
	request := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: p.Topic,
		Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
			{Partition: int32(p.Index), CurrentLeaderEpoch: -1, LeaderEpoch: epoch - 1},
		},
	}}}
	response, err := request.RequestWith(ctx, c.directory)
	if err != nil {
		return 0, unreachable(ctx, p.String(), err)
	}
	answer := response.Topics[0].Partitions[0]
	return answer.EndOffset, refusal(answer.ErrorCode, p, "")
}
