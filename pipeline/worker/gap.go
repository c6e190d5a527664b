package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/assign"
	"shoal/stages/fold"
)

// readGap gives the last word on each user in a gap. It also raises the shard's version above all that the gap holds.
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
