package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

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
		said, err := readChange(record, distinct, !g.whole)
		if err != nil {
			return fmt.Errorf("%v, offset %d: %w; only Shoal may write to that topic", w.changesPartition(), record.Offset, err)
		}
		known := heard[string(record.Key)]
		if known.Version > said.Version {
			said = known
			said.Overtaken = true
		} else if known.Stays != nil && !said.Tombstone {
			maps.Copy(known.Stays, said.Stays)
			said.Stays = known.Stays
		}
		heard[string(record.Key)] = said
		w.progress.Version = max(w.progress.Version, said.Version)
		return nil
	})
	return heard, err
}

func readChange(record *kafka.Record, distinct map[string]map[string]assign.ID, withStay bool) (fold.Heard, error) {
	if record.Value == nil {
		version, err := strconv.ParseInt(string(topology.Header(record, topology.VersionHeader)), 10, 64)
		return fold.Heard{Version: version, Tombstone: true}, err
	}
	var change struct {
		Version  int64           `json:"version"`
		Segments json.RawMessage `json:"segments"`

		At           time.Time `json:"at"`
		Segmentation string    `json:"segmentation"`
		From         assign.ID `json:"from"`
		To           assign.ID `json:"to"`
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
	heard := fold.Heard{Version: change.Version, Segments: segments}
	if withStay && change.From != change.To {
		heard.Stays = map[string]fold.Stay{change.Segmentation: {Entered: change.At.Unix(), Previous: change.From}}
	}
	return heard, nil
}
