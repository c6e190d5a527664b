package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

// publishing is false for a candidate, and for a live shard that is new to the changes topic:
// just promoted, rebuilding, or facing a recreated topic. That one keeps quiet until it has
// caught up and swept, and then publishes only the real differences.
func (w *worker) publishing() bool { return w.live && w.progress.Audience == w.audience }

// check confirms the claim, and leaves the changes partition agreeing with the rows (promise 4).
func (w *worker) check(ctx context.Context) error {
	if err := w.publish(ctx); err != nil {
		return err
	}
	if err := w.trim(ctx); err != nil || !w.live {
		return err
	}
	return w.repair(ctx)
}

// repair reads the records past the tail, whoever wrote them, and restates each user whom they leave wrong.
func (w *worker) repair(ctx context.Context) error {
	for {
		span, err := w.span(ctx, w.changesPartition())
		if err != nil {
			return err
		}
		whole := !w.publishing() || span.End < w.tail || span.Start > w.tail
		switch {
		case !w.publishing() && (span.End > 0 || w.progress.Rows > 0) && (w.progress.Swept == 0 || !w.caughtUp()):
			return nil
		case whole:
			w.tail = span.Start
		case span.End == w.tail && !w.gap:
			return nil
		}
		if err := w.repairTo(ctx, span.End, whole); err != nil {
			return err
		}
	}
}

func (w *worker) repairTo(ctx context.Context, end int64, whole bool) error {
	heard, err := w.readGap(ctx, end)
	if err != nil {
		return err
	}
	cause := fold.Resync
	if w.term > w.progress.Audience.Term {
		cause = fold.Promotion
	}
	if len(heard) > 0 {
		w.meters.repairs.Inc()
		w.log.Info("checking the changes topic against the rows", zap.Int("shard", w.index), zap.Int("users", len(heard)), zap.String("cause", string(cause)))
	}
	if whole {
		err := w.retry(ctx, "list rows", func() error {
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

	// Until the last commit, Redis keeps the old published offset, so a crash repeats the repair.
	w.tail, w.gap, w.repairing = end, false, true
	for users := range slices.Chunk(slices.Sorted(maps.Keys(heard)), loadChunk) {
		err := w.commitUsers(ctx, users, func(c *commit, user, row []byte) error {
			result, err := c.folder.Restate(user, row, heard[wire.String(user)], whole, cause)
			if err == nil {
				c.record(result, row)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	w.repairing, w.progress.Audience = false, w.audience
	return w.commit(ctx, func(*commit) error { return nil })
}

// commitUsers commits what visit does with each user's stored row.
func (w *worker) commitUsers(ctx context.Context, users []string, visit func(c *commit, user, row []byte) error) error {
	rows, err := w.loadRows(ctx, w.owner.Shard, users)
	if err != nil {
		return err
	}
	return w.commit(ctx, func(c *commit) error {
		for i, row := range rows {
			if err := visit(c, wire.View(users[i]), row); err != nil {
				return err
			}
		}
		return nil
	})
}

// readGap also raises the shard's version above all that the gap holds.
func (w *worker) readGap(ctx context.Context, end int64) (map[string]fold.Heard, error) {
	heard := map[string]fold.Heard{}
	distinct := map[string]map[string]assign.ID{} // users share a few combinations of segments
	err := w.kafka.ReadRange(ctx, w.changesPartition(), w.tail, end, func(record *kgo.Record) error {
		beat(ctx)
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

func readChange(record *kgo.Record, distinct map[string]map[string]assign.ID) (fold.Heard, error) {
	if record.Value == nil {
		version, err := strconv.ParseInt(string(header(record, VersionHeader)), 10, 64)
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

// header returns the last value of a record's header, or nil.
func header(record *kgo.Record, key string) []byte {
	for _, h := range slices.Backward(record.Headers) {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}
