package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/state"
)

const (
	// streamPace gathers a steady stream into rounds, as each costs a write and a commit for every shard.
	// Workers read routingTime after the routers, so that a round's events share one commit.
	streamPace, routingTime = 30 * time.Millisecond, 8 * time.Millisecond
	// Positions are saved soon after they move, and again now and then in case a failover lost them.
	savePace   = 100 * time.Millisecond
	resavePace = 3 * time.Second
	// backlogAge is how long a record must have waited for its partition to count as behind.
	backlogAge = time.Second
)

// route runs this process's share of the source partitions for one generation of the group.
func (b *build) route(ctx context.Context, assignment *broker.Assignment) error {
	defer b.joined()()
	positions, err := get(ctx, b.Pipeline, "read the routers' positions", b.state.Positions)
	if err != nil {
		return quiet(ctx, err)
	}
	lanes := make([][]broker.Partition, min(len(assignment.Partitions), runtime.GOMAXPROCS(0)))
	for i, partition := range assignment.Partitions {
		lanes[i%len(lanes)] = append(lanes[i%len(lanes)], partition)
	}
	limit, err := b.rateShare(ctx, len(assignment.Partitions))
	if err != nil {
		return quiet(ctx, err)
	}
	mirror := b.mirrorOffsets(assignment)
	defer mirror.close()
	group, running := errgroup.WithContext(ctx)
	for _, partitions := range lanes {
		r := b.newRouter(partitions, positions)
		r.limit = limit
		group.Go(func() error {
			ctx, done := b.watch(running, "a router")
			defer done()
			return r.run(ctx, mirror)
		})
	}
	<-running.Done()
	return quiet(ctx, group.Wait())
}

// router decodes some source partitions and sends their events to the shards.
type router struct {
	*build
	sources   map[string][]*routedSource
	streams   map[broker.Partition]string
	positions map[string]*state.Position
	writer    *shardWriter
	event     aggregate.Event
	dead      deadLetters
	limit     *rateLimit
}

type routedSource struct {
	index   int
	decoder *decode.Decoder
}

func (b *build) newRouter(partitions []broker.Partition, positions map[string]state.Position) *router {
	r := &router{
		build: b, sources: map[string][]*routedSource{}, streams: map[broker.Partition]string{}, positions: map[string]*state.Position{},
		writer: newShardWriter(b.Pipeline, b.shardTopic, b.Spec.Shards),
	}
	for i, source := range b.Spec.Sources {
		decoder := b.plan.Source(i).NewDecoder()
		decoder.UseRegistry(b.Registry)
		r.sources[source.Topic] = append(r.sources[source.Topic], &routedSource{i, decoder})
	}
	for _, partition := range partitions {
		stream := streamOf(b.Generation, partition)
		position := positions[stream]
		position.Offset, position.Rejected = sourceOffset(b.Generation, positions, partition), maps.Clone(position.Rejected)
		r.streams[partition], r.positions[stream] = stream, &position
	}
	return r
}

func (r *router) offsets() map[broker.Partition]int64 {
	offsets := make(map[broker.Partition]int64, len(r.streams))
	for partition, stream := range r.streams {
		offsets[partition] = r.positions[stream].Offset
	}
	return offsets
}

func (r *router) run(ctx context.Context, mirror *offsetMirror) error {
	reader := r.kafka.NewReader(ctx, r.offsets(), broker.ReadOptions{MaxBytes: r.limit.fetchBytes(), Pace: streamPace, TopicIDs: r.topicIDs()})
	defer reader.Close()
	work, cancel := draining(ctx)
	defer cancel()

	timer, moved := time.NewTimer(0), false
	defer timer.Stop()
	for saved := time.Now(); ; {
		select {
		case fetch, open := <-reader.Fetches():
			if !open {
				return r.save(work, mirror)
			}
			began := time.Now()
			records, err := r.routeFetch(work, fetch)
			if err != nil {
				return err // positions in memory may be past what was acknowledged, so they are not saved
			}
			if !moved {
				moved = true
				timer.Reset(savePace - time.Since(saved))
			}
			for pause := r.limit.pause(began, records); pause > 0 && ctx.Err() == nil; pause -= time.Second { // the reader closes if ctx has ended
				_ = sleep(ctx, min(pause, time.Second))
				beat(ctx)
			}
		case <-timer.C:
			if err := r.save(work, mirror); err != nil {
				return err
			}
			saved, moved = time.Now(), false
			timer.Reset(resavePace)
		}
	}
}

func (r *router) save(ctx context.Context, mirror *offsetMirror) error {
	for partition, offset := range r.offsets() {
		mirror.note(partition, offset)
	}
	return r.retry(ctx, "save the routers' positions", func() error { return r.state.SavePositions(ctx, r.positions) })
}

// routeFetch returns once every record of the fetch is acknowledged in the shard topic or the dead letters, or counted.
func (r *router) routeFetch(ctx context.Context, fetch *broker.Fetch) (records int, err error) {
	if fetch.Err != nil {
		return 0, withRemedy(fetch.Err)
	}
	defer fetch.Release()
	for _, part := range fetch.Parts {
		stream, sources := r.streams[part.Partition], r.sources[part.Topic]
		position := r.positions[stream]
		if len(part.Records) > 0 {
			at := part.Records[0].Timestamp
			r.writer.begin(stream, arrival{at, part.Next < part.Stable && time.Since(at) > backlogAge})
		}
		// Versions of an id in a recreated topic must outrank those in the old one.
		incarnation := int64(r.Topics[part.Topic].Incarnation) << 48
		for _, record := range part.Records {
			if err := r.routeRecord(ctx, record, sources, incarnation, &position.Tally); err != nil {
				return 0, err
			}
			if r.writer.full {
				if err := r.writer.flush(ctx); err != nil {
					return 0, err
				}
			}
		}
		position.Offset = part.Next
		records += len(part.Records)
	}
	if err := r.writer.flush(ctx); err != nil {
		return 0, err
	}
	return records, r.dead.flush(ctx, r.Pipeline)
}

// routeRecord's outcome depends only on the record and the generation, so a repeat has the same one.
func (r *router) routeRecord(ctx context.Context, record *kgo.Record, sources []*routedSource, incarnation int64, tally *state.Tally) error {
	latest := int64(math.MaxInt64)
	if stamp := record.Timestamp.UnixMicro(); stamp > 0 {
		latest = stamp + aggregate.Day
	}
	var rejected *decode.Reject
	accepted, schema := false, header(record, decode.SchemaHeader)
	for _, source := range sources {
		decoded, err := source.decoder.MessageWithHeader(record.Value, schema, latest)
		if err != nil && !isVerdict(err) {
			decoded, err = r.decodePatiently(ctx, source.decoder, record.Value, schema, latest)
		}
		if err == nil {
			err = r.pack(source.index, decoded, incarnation|record.Offset)
		}
		if err == nil {
			accepted = true
			r.writer.add(record.Offset, decoded.User, r.event)
			continue
		}
		reject, isReject := errors.AsType[*decode.Reject](err)
		switch {
		case errors.Is(err, decode.ErrSkipped):
			tally.Skipped++
			return nil
		case errors.Is(err, decode.ErrFiltered):
		case !isReject:
			return err
		case rejected == nil:
			rejected = reject
			tally.Reject(reject.Cause, 1)
			if r.live {
				r.dead.add(record, r.Spec.Sources[source.index].Name, reject)
			}
		}
	}
	if rejected == nil && accepted {
		tally.Accepted++
	} else if rejected == nil {
		tally.Filtered++
	}
	return nil
}

func isVerdict(err error) bool {
	_, rejected := errors.AsType[*decode.Reject](err)
	return rejected || errors.Is(err, decode.ErrFiltered) || errors.Is(err, decode.ErrSkipped)
}

// decodePatiently waits out a schema registry's outage, which says nothing about the record.
func (r *router) decodePatiently(ctx context.Context, decoder *decode.Decoder, value, schema []byte, latest int64) (decoded *decode.Record, verdict error) {
	err := r.retry(ctx, "decode a record", func() error {
		if decoded, verdict = decoder.MessageWithHeader(value, schema, latest); verdict == nil || isVerdict(verdict) {
			return nil
		}
		return passingError{verdict}
	})
	return decoded, cmp.Or(err, verdict)
}

func (r *router) pack(source int, record *decode.Record, order int64) (err error) {
	// An archived event may be amended later, and its repeats count once, so the cut-over spares records with an id.
	early := !r.Since.IsZero() && record.Time < r.Since.UnixMicro() && !record.Removed && (len(r.Archives) == 0 || len(record.ID) == 0)
	if early || !r.Until.IsZero() && record.Time > r.Until.UnixMicro() {
		return decode.ErrFiltered
	}
	r.event, err = packEvent(r.event[:0], r.plan, source, record, order)
	return err
}

func packEvent(dst []byte, plan *aggregate.Plan, source int, record *decode.Record, order int64) (aggregate.Event, error) {
	if dst = plan.Pack(dst, source, record, order); len(dst)+len(record.User) > largestEvent {
		return dst, &decode.Reject{Cause: decode.TooLarge, Detail: "the texts that features read are over 450 kB together"}
	}
	return dst, nil
}
