package worker

import (
	"context"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

func (w *Worker) changesPartition() kafka.Partition {
	return kafka.Partition{Topic: topology.ChangesTopic(w.generation.Pipeline), Index: w.index}
}

// publish sends the outbox and then trims it.
func (w *Worker) publish(ctx context.Context) error {
	batches, err := w.outbox.Batches()
	if err != nil || len(batches) == 0 {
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
	if w.publisher.mustInspect() {
		return w.repair(ctx) // before the trim, so that a barrier waits for it
	}
	return w.trim(ctx)
}

func (w *Worker) trim(ctx context.Context) error {
	return w.retry.Do(ctx, "trim the outbox", func() error { return w.owner.Trim(ctx, w.publisher.accounted) })
}
