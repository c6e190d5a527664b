package worker

import (
	"context"
	"strconv"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

func (w *Worker) changesPartition() kafka.Partition {
	return kafka.Partition{Topic: topology.ChangesTopic(w.generation.Pipeline), Index: w.index}
}

// publish sends the outbox, if it holds anything, and then trims it.
func (w *Worker) publish(ctx context.Context) error {
	if len(w.outbox) == 0 {
		return nil
	}
	if err := w.send(ctx); err != nil {
		return err
	}
	if w.publisher.mustInspect() {
		return w.repair(ctx) // before the trim, so that a barrier waits for it
	}
	return w.trim(ctx)
}

func (w *Worker) send(ctx context.Context) error {
	batches, err := w.outbox.Batches()
	if err != nil {
		return err
	}
	for _, packed := range batches {
		offset, err := w.kafka.ProduceOne(ctx, kafka.Batch{Partition: w.changesPartition(), Packed: packed})
		if err != nil {
			return err
		}
		w.publisher.landed(offset, packed.Count)
	}
	w.outbox = nil
	return nil
}

func (w *Worker) trim(ctx context.Context) error {
	return w.retry.Do(ctx, "trim the outbox", func() error { return w.owner.Trim(ctx, w.publisher.accounted) })
}

// dropOutboxIfPublished spares consumers a repeat when the last owner published its outbox and failed to trim it.
// An outbox ends with the shard's last version, so it is enough to find that where it should have landed.
func (w *Worker) dropOutboxIfPublished(ctx context.Context) error {
	batches, err := w.outbox.Batches()
	if err != nil || len(batches) == 0 {
		return err
	}
	count := 0
	for _, packed := range batches {
		count += packed.Count
	}
	tail := w.publisher.tail
	last := tail + int64(count) - 1
	span, err := w.kafka.Span(ctx, w.changesPartition())
	if err != nil || last < span.Start || last >= span.End {
		return err
	}
	return w.kafka.Client.ReadRange(ctx, w.changesPartition(), last, last+1, func(record *kafka.Record) error {
		if string(topology.Header(record, topology.VersionHeader)) == strconv.FormatInt(w.progress.Version, 10) {
			w.publisher.landed(tail, count)
			w.outbox = nil
		}
		return nil
	})
}
