package query

import (
	"bytes"
	"context"
	"slices"

	"shoal/internal/inspect"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/stages/decode"
)

// Bounds on a sample of a topic.
const (
	sampledRecords    = 5000
	sampledBytes      = 16 << 20
	sampledPartitions = 16
)

// Latest samples the end of a topic, evenly over its partitions. It joins no group and commits nothing.
func Latest(ctx context.Context, client control.Cluster, topic string) (inspect.Sample, error) {
	sample := inspect.Sample{Topic: topic}
	from, ends, err := latestRanges(ctx, client, topic)
	if err != nil || len(from) == 0 {
		return sample, err
	}
	reader := client.NewReader(ctx, from, kafka.ReadOptions{MaxBytes: 1 << 20})
	defer reader.Close()
	size := 0
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return sample, fetch.Err
		}
		for _, part := range fetch.Parts {
			for _, record := range part.Records {
				if record.Offset < ends[part.Partition] {
					sample.Records = append(sample.Records, copyOf(record))
					size += len(record.Key) + len(record.Value)
				}
			}
			if part.Next >= ends[part.Partition] {
				delete(ends, part.Partition)
			}
		}
		fetch.Release()
		if len(ends) == 0 || size > sampledBytes {
			return sample, nil
		}
	}
	return sample, context.Cause(ctx)
}

func latestRanges(
	ctx context.Context, client control.Cluster, topic string,
) (from, to map[kafka.Partition]int64, err error) {
	topics, err := client.Topics(ctx, topic)
	if err != nil {
		return nil, nil, err
	}
	described, exists := topics[topic]
	if !exists {
		return nil, nil, &kafka.MissingTopicError{Topic: topic}
	}
	partitions := make([]kafka.Partition, described.Partitions)
	for i := range partitions {
		partitions[i] = kafka.Partition{Topic: topic, Index: i}
	}
	spans, err := client.Spans(ctx, partitions)
	if err != nil {
		return nil, nil, err
	}
	partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool { return spans[p].Stable <= spans[p].Start })
	partitions = partitions[:min(len(partitions), sampledPartitions)]
	from, to = map[kafka.Partition]int64{}, map[kafka.Partition]int64{}
	for _, p := range partitions {
		from[p] = max(spans[p].Start, spans[p].Stable-int64(sampledRecords/len(partitions)))
		to[p] = spans[p].Stable
	}
	return from, to, nil
}

func copyOf(record *kafka.Record) inspect.SampledRecord {
	headers := map[string][]byte{}
	for _, header := range record.Headers {
		headers[string([]byte(header.Key))] = bytes.Clone(header.Value) // the fetch's memory is used again
	}
	return inspect.SampledRecord{Offset: record.Offset, Message: decode.Message{
		Key:       bytes.Clone(record.Key),
		Value:     bytes.Clone(record.Value),
		Timestamp: max(record.Timestamp.UnixMicro(), 0),
		Header:    func(name string) []byte { return headers[name] },
	}}
}
