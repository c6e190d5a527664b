package pipeline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"shoal/internal/files"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/wire"
	"shoal/state"
)

// archiveStream names all of a generation's archive files, which are read as one stream. No topic can have this name.
const archiveStream = "(archives)"

// archiveOrder puts every archived version of an id below those on the topics.
const archiveOrder = -1 << 62

// describeArchives gives what must be the same for a replay to resume.
func describeArchives(inputs []files.Input) ([]string, error) {
	var described []string
	for _, input := range inputs {
		info, err := os.Stat(input.Path)
		if err != nil {
			return nil, err
		}
		described = append(described, fmt.Sprintf("%s for %s, %d bytes", filepath.Base(input.Path), input.Topic, info.Size()))
	}
	return described, nil
}

// packedChunk holds a chunk's events: order, user and event for each.
type packedChunk struct {
	events, event []byte
	late          int64
	err           error
}

// loadArchives does a router's job for files. Their order stands in for offsets, so a repeat after a kill counts once.
func (p *Pipeline) loadArchives(ctx context.Context, g *state.Generation, plan *aggregate.Plan, inputs []files.Input, rejected func(files.Rejected)) error {
	b := p.store.Build(g)
	positions, err := b.Positions(ctx)
	if err != nil {
		return err
	}
	resumeAt, position := positions[archiveStream].Offset, &state.Position{}
	save := func() error {
		return p.retry(ctx, "save the archives' position", func() error {
			return b.SavePositions(ctx, map[string]*state.Position{archiveStream: position})
		})
	}
	writer := newShardWriter(p, ShardTopic(p.name, g.Name), g.Spec.Shards)
	writer.begin(archiveStream, arrival{time.Now(), true})
	visit := func(chunk *packedChunk, e files.Event) {
		if e.Time >= g.Since.UnixMicro() && len(e.ID) == 0 {
			chunk.late++
		} else if e.Order >= resumeAt {
			var err error
			chunk.event, err = packEvent(chunk.event[:0], plan, e.Source, e.Record, archiveOrder+e.Order)
			if reject, ok := errors.AsType[*decode.Reject](err); ok {
				chunk.err = fmt.Errorf("line %d of an archive: %w", e.Line, reject)
			}
			chunk.events = wire.AppendBytes(wire.AppendBytes(binary.AppendVarint(chunk.events, e.Order), e.User), chunk.event)
		}
	}
	deliver := func(chunk *packedChunk, rejects []files.Rejected) error {
		if chunk.err != nil {
			return chunk.err
		}
		for _, reject := range rejects {
			position.Reject(reject.Cause, 1)
			rejected(reject)
		}
		for r := wire.NewReader(chunk.events); r.Len() > 0; {
			order := r.Int()
			if writer.add(order, r.Bytes(), r.Bytes()); !writer.full {
				continue
			}
			if err := writer.flush(ctx); err != nil {
				return err
			}
			position.Offset = order // not past it, as the record may feed another source too
			if err := save(); err != nil {
				return err
			}
		}
		position.Filtered += chunk.late
		chunk.events, chunk.late = chunk.events[:0], 0
		return nil
	}
	counts, err := files.Decode(ctx, files.Job{Spec: g.Spec, Inputs: inputs, Progress: true}, visit, deliver)
	if err != nil {
		return err
	}
	if err := writer.flush(ctx); err != nil {
		return err
	}
	position.Accepted, position.Filtered, position.Skipped = counts.Used-position.Filtered, position.Filtered+counts.Filtered, counts.Skipped
	if err := save(); err != nil {
		return err
	}
	_, err = p.editCatalog(ctx, func(c *state.Catalog) error {
		if stored := c.Generations[g.Name]; stored != nil {
			stored.Loading = false
		}
		return nil
	})
	return err
}
