package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

// check confirms the claim, and leaves the changes partition agreeing with the rows (promise 4).
func (w *Worker) check(ctx context.Context) error {
	if err := w.publish(ctx); err != nil {
		return err
	}
	if err := w.trim(ctx); err != nil || !w.generation.Live {
		return err
	}
	return w.repair(ctx)
}

// repair closes every gap, whoever wrote it.
func (w *Worker) repair(ctx context.Context) error {
	for {
		span, err := w.kafka.Span(ctx, w.changesPartition())
		if err != nil {
			return err
		}
		rows := readiness{hasRows: w.progress.Rows > 0, current: w.progress.Swept != 0 && w.caughtUp()}
		g, found := w.publisher.inspect(span, rows)
		if !found {
			return nil
		}
		if err := w.repairGap(ctx, g); err != nil {
			return err
		}
	}
}

func (w *Worker) repairGap(ctx context.Context, g gap) error {
	heard, err := w.readGap(ctx, g)
	if err != nil {
		return err
	}
	if len(heard) > 0 {
		w.metrics.GapRepairs.Inc()
		w.log.Info("checking the changes topic against the rows", zap.Int("users", len(heard)), zap.String("cause", string(g.cause)))
	}
	if g.whole {
		err := w.retry.Do(ctx, "list rows", func() error {
			return w.owner.Rows.Each(ctx, func(user, _ []byte) error {
				if _, ok := heard[string(user)]; !ok {
					heard[string(user)] = fold.Heard{Tombstone: true}
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}

	w.publisher.beginRepair(g)
	for users := range slices.Chunk(slices.Sorted(maps.Keys(heard)), loadChunk) {
		err := w.commitUsers(ctx, users, func(c *workspace, user, row []byte) error {
			result, err := c.folder.Restate(user, row, heard[wire.String(user)], g.whole, g.cause)
			if err == nil {
				c.record(result, row)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	w.publisher.finishRepair()
	return w.commit(ctx, func(*workspace) error { return nil })
}

// commitUsers commits what visit does with each user's stored row.
func (w *Worker) commitUsers(ctx context.Context, users []string, visit func(c *workspace, user, row []byte) error) error {
	rows, err := w.loadRows(ctx, users)
	if err != nil {
		return err
	}
	return w.commit(ctx, func(c *workspace) error {
		for i, row := range rows {
			if err := visit(c, wire.View(users[i]), row); err != nil {
				return err
			}
		}
		return nil
	})
}

// readGap also raises the shard's version above all that the gap holds.
func (w *Worker) readGap(ctx context.Context, g gap) (map[string]fold.Heard, error) {
	heard := map[string]fold.Heard{}
	distinct := map[string]map[string]assign.ID{} // users share a few combinations of segments
	err := w.kafka.Client.ReadRange(ctx, w.changesPartition(), g.from, g.to, func(record *kafka.Record) error {
		control.Heartbeat(ctx)
		said, err := readChange(record, distinct)
		if err != nil {
			return fmt.Errorf("%v, offset %d: %w; only Shoal may write to that topic", w.changesPartition(), record.Offset, err)
		}
		if known := heard[string(record.Key)]; known.Version > said.Version {
			said = known
			said.Overtaken = true
		}
		heard[string(record.Key)] = said
		w.progress.Version = max(w.progress.Version, said.Version)
		return nil
	})
	return heard, err
}

func readChange(record *kafka.Record, distinct map[string]map[string]assign.ID) (fold.Heard, error) {
	if record.Value == nil {
		version, err := strconv.ParseInt(string(topology.Header(record, topology.VersionHeader)), 10, 64)
		return fold.Heard{Version: version, Tombstone: true}, err
	}
	var change struct {
		Version  int64           `json:"version"`
		Segments json.RawMessage `json:"segments"`
	}
	if err := json.Unmarshal(record.Value, &change); err != nil {
		return fold.Heard{}, err
	}
	segments, ok := distinct[string(change.Segments)]
	if !ok {
		if err := json.Unmarshal(change.Segments, &segments); err != nil {
			return fold.Heard{}, err
		}
		distinct[string(change.Segments)] = segments
	}
	return fold.Heard{Version: change.Version, Segments: segments}, nil
}
