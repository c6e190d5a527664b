package query

import (
	"context"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

// TailChanges visits each record of the changes topic, from its start or else from now, until ctx ends
// or visit fails. A tombstone's value is nil. A record is valid only during its visit.
func (r *Reader) TailChanges(ctx context.Context, fromStart bool, visit func(*kafka.Record) error) error {
	from, err := r.ChangesOffsets(ctx, fromStart)
	if err != nil {
		return control.IgnoreCancel(ctx, err)
	}
	return r.ReadChanges(ctx, from, visit)
}

// ChangesOffsets returns where the changes topic starts, or else where it ends now.
func (r *Reader) ChangesOffsets(ctx context.Context, fromStart bool) (map[kafka.Partition]int64, error) {
	spans, err := r.Kafka.TopicSpans(ctx, topology.ChangesTopic(r.Pipeline))
	from := map[kafka.Partition]int64{}
	for partition, span := range spans {
		from[partition] = span.End
		if fromStart {
			from[partition] = span.Start
		}
	}
	return from, err
}

// ReadChanges is TailChanges from the given offsets.
func (r *Reader) ReadChanges(
	ctx context.Context, from map[kafka.Partition]int64, visit func(*kafka.Record) error,
) error {
	reader := r.Kafka.Client.NewReader(ctx, from, kafka.ReadOptions{})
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
