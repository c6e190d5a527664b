package admin

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"shoal/internal/files"
	"shoal/internal/wire"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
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

func without(archives, leftOut []string) []string {
	isLeftOut := func(archive string) bool { return slices.Contains(leftOut, archive) }
	return slices.DeleteFunc(slices.Clone(archives), isLeftOut)
}

func missingArchives(earlier *topology.Memo, missing []string) error {
	return control.SupplySameArchives.Errorf("generation %s was built from other archive files too (%s)",
		earlier.Generation, strings.Join(missing, "; "))
}

// archiveLoader does a router's job for files. Their order stands in for offsets, so a repeat after a kill counts once.
type archiveLoader struct {
	kafka    control.Kafka
	retry    control.Retrier
	keys     *state.Keyspace
	plan     *aggregate.Plan
	batcher  *topology.ShardBatcher
	rejected func(files.Rejected)
	// Events from cutover on come from the topics. Those before resumeAt were sent by an earlier run.
	cutover, resumeAt int64
	position          state.Position
	// oversized counts the records that were read well, but are too large to be events.
	oversized int64
}

// packedChunk holds a chunk's events: order, user and event for each.
type packedChunk struct {
	events, event []byte
	// late counts the events left to the topics.
	late      int64
	oversized []files.Rejected
}

func (a *Admin) loadArchives(
	ctx context.Context, g *state.Generation, plan *aggregate.Plan, inputs []files.Input, rejected func(files.Rejected),
) error {
	keys := a.Store.Keyspace(g)
	positions, err := keys.Positions(ctx)
	if err != nil {
		return err
	}
	loader := &archiveLoader{
		kafka:    a.Kafka,
		retry:    a.Retry,
		keys:     keys,
		plan:     plan,
		batcher:  topology.NewShardBatcher(topology.ShardTopic(a.Pipeline, g.Name), g.Spec.Shards),
		rejected: rejected,
		cutover:  g.Since.UnixMicro(),
		resumeAt: positions[archiveStream].Offset,
	}
	if err := loader.load(ctx, files.Job{Spec: g.Spec, Inputs: inputs, Progress: true}); err != nil {
		return err
	}
	_, err = a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		if stored := c.Generations[g.Name]; stored != nil {
			stored.Loading = false
		}
		return nil
	})
	return err
}

func (l *archiveLoader) load(ctx context.Context, job files.Job) error {
	l.batcher.Begin(archiveStream, topology.Arrival{At: time.Now(), Backlog: true})
	send := func(chunk *packedChunk, rejects []files.Rejected) error { return l.send(ctx, chunk, rejects) }
	counts, err := files.Decode(ctx, job, l.pack, send)
	if err != nil {
		return err
	}
	l.position.Accepted = counts.Used - l.position.Filtered - l.oversized
	l.position.Filtered += counts.Filtered
	l.position.Skipped = counts.Skipped
	return l.flush(ctx)
}

// pack runs on many goroutines, each with a chunk of its own.
func (l *archiveLoader) pack(chunk *packedChunk, e files.Event) {
	if e.Time >= l.cutover && len(e.ID) == 0 {
		if e.Index == 0 {
			chunk.late++
		}
		return
	}
	var err error
	at := aggregate.Position{Partition: aggregate.NoPartition, Offset: archiveOrder + e.Order}
	chunk.event, err = l.plan.Pack(chunk.event[:0], e.Source, e.Record, at)
	if reject, ok := errors.AsType[*decode.Reject](err); ok {
		chunk.oversized = append(chunk.oversized, files.Rejected{Line: e.Line, Source: e.Source, Reject: reject})
		return
	}
	if e.Order < l.resumeAt {
		return
	}
	chunk.events = binary.AppendVarint(chunk.events, e.Order)
	chunk.events = wire.AppendBytes(chunk.events, e.User)
	chunk.events = wire.AppendBytes(chunk.events, chunk.event)
}

// send takes the chunks in the files' order.
func (l *archiveLoader) send(ctx context.Context, chunk *packedChunk, rejects []files.Rejected) error {
	for _, reject := range slices.Concat(rejects, chunk.oversized) {
		l.position.Reject(reject.Cause, 1)
		l.rejected(reject)
	}
	previous := int64(-1)
	for r := wire.NewReader(chunk.events); r.Len() > 0; {
		order := r.Int()
		if l.batcher.Full() && order != previous { // the events of one record stay together
			l.position.Offset = order
			if err := l.flush(ctx); err != nil {
				return err
			}
		}
		l.batcher.Add(order, r.Bytes(), r.Bytes())
		previous = order
	}
	l.position.Filtered += chunk.late
	chunk.events = chunk.events[:0]
	chunk.late = 0
	l.oversized += int64(len(chunk.oversized))
	chunk.oversized = nil
	return nil
}

// flush sends the batched events, and then saves the position.
func (l *archiveLoader) flush(ctx context.Context) error {
	if err := l.kafka.Produce(ctx, l.batcher.Cut()); err != nil {
		return err
	}
	return l.retry.Do(ctx, "save the archives' position", func() error {
		return l.keys.SavePositions(ctx, map[string]*state.Position{archiveStream: &l.position})
	})
}
