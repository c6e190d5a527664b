package router

import (
	"context"
	"maps"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/lookups"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/state"
)

const (
	// Positions are saved soon after they move, and again now and then in case a failover lost them.
	savePace   = 100 * time.Millisecond
	resavePace = 3 * time.Second
	// backlogAge is how long a record must have waited for its partition to count as behind.
	backlogAge = time.Second
)

// Router decodes some source partitions and sends their events to the shards. It is for one goroutine.
type Router struct {
	generation *control.Generation
	kafka      control.Kafka
	retry      control.Retrier
	congestion *control.Congestion
	lookups    *lookups.Cursor
	inherited  *inheritance

	// sources are by topic, and positions by stream.
	sources   map[string][]source
	streams   map[kafka.Partition]string
	positions map[string]*state.Position

	future      futureGuard
	message     topology.MessageView
	packed      packedEvents
	restricted  aggregate.Event
	batcher     *topology.ShardBatcher
	deadLetters []kafka.Message

	hasRejectsTopic bool
}

type source struct {
	index int
	name  string
	// incarnation is that of its topic.
	incarnation int64
	decoder     *decode.Decoder
}

// NewRouter returns a router that goes on from the stored positions.
func (g *Group) NewRouter(partitions []kafka.Partition, positions map[string]state.Position) *Router {
	generation := g.Generation
	r := &Router{
		generation: generation,
		kafka:      g.Kafka,
		retry:      g.Retry,
		congestion: g.Congestion,
		lookups:    g.Lookups.NewCursor(),
		inherited:  &inheritance{},
		sources:    map[string][]source{},
		streams:    map[kafka.Partition]string{},
		positions:  map[string]*state.Position{},
		future:     futureGuard{generation: generation, kafka: g.Kafka, feed: g.Feed},
		batcher:    topology.NewShardBatcher(generation.ShardTopic(), generation.Spec.Shards),
	}
	for i, described := range generation.Spec.Sources {
		decoder := generation.Plan.Source(i).NewDecoder()
		decoder.UseRegistry(g.Registry)
		r.lookups.Bind(described.Name, decoder)
		from := source{index: i, name: described.Name, decoder: decoder}
		if topic := generation.Entry.Topics[described.Topic]; topic != nil {
			from.incarnation = int64(topic.Incarnation)
		}
		r.sources[described.Topic] = append(r.sources[described.Topic], from)
	}
	for _, partition := range partitions {
		stream := topology.Stream(generation.Entry, partition)
		position := positions[stream]
		position.Offset = topology.SourceOffset(generation.Entry, positions, partition)
		position.Rejected = maps.Clone(position.Rejected)
		r.streams[partition] = stream
		r.positions[stream] = &position
	}
	return r
}

// Offsets are the next records to route.
func (r *Router) Offsets() map[kafka.Partition]int64 {
	offsets := make(map[kafka.Partition]int64, len(r.streams))
	for partition, stream := range r.streams {
		offsets[partition] = r.positions[stream].Offset
	}
	return offsets
}

func (r *Router) epochs() map[kafka.Partition]kafka.Epoch {
	epochs := make(map[kafka.Partition]kafka.Epoch, len(r.streams))
	for partition, stream := range r.streams {
		position := r.positions[stream]
		epochs[partition] = r.generation.Entry.Topics[partition.Topic].EpochAt(position.Offset, position.Leader)
	}
	return epochs
}

func (r *Router) run(ctx context.Context, reads *control.Rounds, limit *rateLimit, mirror *control.OffsetMirror) error {
	reader := r.kafka.Client.NewReader(ctx, r.Offsets(), kafka.ReadOptions{
		MaxBytes: limit.fetchBytes(),
		Due:      reads.RouterDue,
		TopicIDs: r.generation.TopicIDs(),
		Epochs:   r.epochs(),
	})
	defer reader.Close()
	fetches := limit.pace(ctx, reader.Fetches())
	work, cancel := control.Draining(ctx)
	defer cancel()
	save := func() error {
		for partition, offset := range r.Offsets() {
			mirror.Note(partition, offset)
		}
		return r.Save(work)
	}

	saveTimer := time.NewTimer(0)
	defer saveTimer.Stop()
	savedAt, moved := time.Now(), false
	for {
		select {
		case fetch, open := <-fetches:
			if !open {
				return save()
			}
			for _, part := range fetch.Parts {
				reads.Count(int64(len(part.Records)))
			}
			r.congestion.GiveWay(ctx)
			if err := r.Route(work, fetch); err != nil {
				return err // positions in memory may be past what was acknowledged, so they are not saved
			}
			if !moved {
				moved = true
				saveTimer.Reset(savePace - time.Since(savedAt))
			}
		case <-saveTimer.C:
			if err := save(); err != nil {
				return err
			}
			savedAt, moved = time.Now(), false
			saveTimer.Reset(resavePace)
		}
	}
}

// Save stores the router's positions.
func (r *Router) Save(ctx context.Context) error {
	return r.retry.Do(ctx, "save the routers' positions", func() error {
		return r.generation.Keys.SavePositions(ctx, r.positions)
	})
}

// Route returns once every record of the fetch is acknowledged in the shard topic or the dead letters, or counted.
func (r *Router) Route(ctx context.Context, fetch *kafka.Fetch) error {
	if fetch.Err != nil {
		return fetch.Err
	}
	defer fetch.Release()
	if err := r.lookups.Claim(ctx, fetch.Parts); err != nil {
		return err
	}
	for _, part := range fetch.Parts {
		if err := r.routePart(ctx, part); err != nil {
			return err
		}
	}
	if err := r.flushEvents(ctx); err != nil {
		return err
	}
	return r.flushDeadLetters(ctx)
}

func (r *Router) routePart(ctx context.Context, part kafka.Part) error {
	stream := r.streams[part.Partition]
	position := r.positions[stream]
	if len(part.Records) > 0 {
		at := part.Records[0].Timestamp
		backlog := part.Next < part.Stable && time.Since(at) > backlogAge
		r.batcher.Begin(stream, topology.Arrival{At: at, Backlog: backlog})
	}
	if err := r.future.begin(ctx, part); err != nil {
		return err
	}
	sources := r.sources[part.Topic]
	for _, record := range part.Records {
		if err := r.routeRecord(ctx, record, sources, stream, &position.Tally); err != nil {
			return err
		}
		if !r.batcher.Full() {
			continue
		}
		if err := r.flushEvents(ctx); err != nil {
			return err
		}
	}
	position.Offset = part.Next
	position.Leader = r.generation.Entry.Topics[part.Topic].NoteEpoch(part.Next, part.Epoch)
	return r.future.end(ctx)
}

func (r *Router) flushEvents(ctx context.Context) error { return r.kafka.Produce(ctx, r.batcher.Cut()) }
