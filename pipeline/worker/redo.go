package worker

import (
	"context"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// redo folds again the records whose rows the last owner had yet to write, and stores those rows. Their changes and
// counts were committed at the time, so it assigns nobody and counts nothing.
func (w *Worker) redo(ctx context.Context, span kafka.Span) error {
	progress, in := w.progress, &w.intake
	from := w.generation.ShardOffset(w.index, progress)
	topic := w.generation.Entry.Topics[w.generation.ShardTopic()]
	if progress.Incarnation != topic.Incarnation && w.offsetsStartOver(topic, span) {
		progress.Base += progress.Folded
		progress.Folded = 0
	}
	progress.Incarnation = topic.Incarnation
	if from > progress.Folded || progress.Folded == 0 {
		progress.LeaderEpoch = 0 // the offset comes from a floor, not from a record
	}
	in.epoch = progress.LeaderEpoch
	progress.Offset = from
	in.offset = max(from, progress.Folded)
	in.marks = topology.Marks(progress.Marks).Clone()
	in.taken.Carried = progress.Cut
	w.learn(w.newErasures(progress.Erased))
	if from < in.offset && span.End < in.offset {
		return &kafka.OutOfRangeError{Partition: w.partition(), Offset: in.offset, Span: span}
	}
	if from < in.offset {
		defer func(began time.Time) {
			w.log.Info("redid unwritten rows", zap.Stringer("took", time.Since(began)))
		}(time.Now())
		if err := w.redoRange(ctx, from, in.offset); err != nil {
			return err
		}
	}
	progress.Folded = in.offset
	w.flusher.foldedMarks = in.marks.Clone()
	return w.flushAll(ctx)
}

// offsetsStartOver tells, in a new incarnation of the shard topic, whether this shard's partition was recreated or cut.
// One that was spared is told to go on from its own offset, and must redo as usual.
func (w *Worker) offsetsStartOver(topic *state.Topic, span kafka.Span) bool {
	floor, hasFloor := topic.Floor[w.index]
	return !hasFloor || floor != w.progress.Offset || span.End < w.progress.Folded
}

// recordEnd says where a record's events end among the waiting ones.
type recordEnd struct {
	offset int64
	end    int
}

func (w *Worker) redoRange(ctx context.Context, from, to int64) error {
	// Each commit replaces the outbox, and must not lose the last owner's.
	if err := w.send(ctx); err != nil {
		return err
	}
	var records []recordEnd
	err := w.kafka.Client.ReadRange(ctx, w.partition(), from, to, func(record *kafka.Record) error {
		if err := w.intake.take(w.generation.Plan, w.partition(), record); err != nil {
			return err
		}
		records = append(records, recordEnd{record.Offset, len(w.intake.taken.Waiting)})
		if w.intake.count < commitEvents {
			return nil
		}
		err := w.redoWaiting(ctx, records)
		records = records[:0]
		return err
	})
	if err != nil || len(records) == 0 {
		return err
	}
	return w.redoWaiting(ctx, records)
}

// redoWaiting folds each waiting event into its row, unless the row is already past the event's record.
func (w *Worker) redoWaiting(ctx context.Context, records []recordEnd) error {
	in, base := &w.intake, w.progress.Base
	defer in.empty()
	return w.commit(ctx, int(in.count), func(c *commit) error {
		for user := range in.taken.Waiting.All {
			c.batch.Touch(user)
		}
		if err := c.loadHeads(ctx); err != nil {
			return err
		}
		c.batch.Reset()
		start := 0
		for _, record := range records {
			for user, event := range in.taken.Waiting[start:record.end].All {
				if w.cache.get(user).position <= base+record.offset {
					c.batch.Add(user, event)
				}
			}
			start = record.end
		}
		if err := c.folder.Use(nil); err != nil {
			return err
		}
		counted := c.folder.Timeline
		c.folder.Timeline = fold.Timeline{Volume: counted.Volume}
		c.redoing = true
		err := c.foldBatch(ctx, base+records[len(records)-1].offset+1)
		c.folder.Timeline = counted
		return err
	})
}
