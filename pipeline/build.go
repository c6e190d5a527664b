package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// build is one generation as one process serves it. Its settings are fixed: a change to them starts a new build.
type build struct {
	*Pipeline
	*state.Generation
	state      *state.Build
	plan       *aggregate.Plan
	log        *zap.Logger
	shardTopic string
	term       int64
	live       bool
	promoting  bool
	audience   state.Audience

	feed       feed
	refreshing sync.Mutex
	workspaces chan *commit
	// caches outlive a rebalance, since most shards stay where they are.
	caches     map[int]*rowCache
	cacheBytes int
}

func (p *Pipeline) newBuild(catalog *state.Catalog, g *state.Generation, cacheBytes int) (*build, error) {
	plan, err := aggregate.Compile(g.Spec)
	if err != nil {
		return nil, err
	}
	b := &build{
		Pipeline: p, Generation: g, state: p.store.Build(g), plan: plan, log: p.log.With(zap.String("generation", g.Name)),
		shardTopic: ShardTopic(p.name, g.Name), term: catalog.Term, live: g.Name == catalog.Live, promoting: g.Name == catalog.Promoting,
		cacheBytes: cacheBytes, workspaces: make(chan *commit, runtime.GOMAXPROCS(0)+2),
	}
	for range cap(b.workspaces) {
		b.workspaces <- &commit{folder: fold.New(plan, g.Slots), outbox: newOutboxWriter(p.name), causes: map[changeKind]int{}}
	}
	b.feed.update(func(*news) {})
	return b, nil
}

func (p *Pipeline) runBuild(ctx context.Context, catalog *state.Catalog, g *state.Generation, cacheBytes int) error {
	b, err := p.newBuild(catalog, g, cacheBytes)
	if err != nil {
		return err
	}
	if err := p.checkFormats(b.plan); err != nil { // the stored spec need not be the one that this process was given
		return err
	}
	if b.audience, err = p.audienceFor(ctx, b.term); err != nil {
		return err
	}
	if _, err := p.sourcePartitions(ctx, g); err != nil {
		return err
	}
	if err := p.retry(ctx, "write to Redis", func() error { return b.state.SetFailure(ctx, "") }); err != nil {
		return err
	}
	sources := slices.DeleteFunc(SourceTopics(g.Spec), func(topic string) bool { return g.Topics[topic] == nil })
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.followControl(ctx) })
	group.Go(func() error { return b.followErasures(ctx) })
	group.Go(func() error { return p.kafka.Member(ctx, RouterGroup(p.name, g.Name), sources, b.route) })
	group.Go(func() error { return p.kafka.Member(ctx, WorkerGroup(p.name, g.Name), []string{b.shardTopic}, b.work) })
	return group.Wait()
}

func (p *Pipeline) audienceFor(ctx context.Context, term int64) (state.Audience, error) {
	topics, err := p.topics(ctx, ChangesTopic(p.name))
	changes, exists := topics[ChangesTopic(p.name)]
	if err == nil && !exists {
		err = fmt.Errorf("topic %s has been deleted; restart Shoal to create and refill it", ChangesTopic(p.name))
	}
	return state.Audience{Topic: fmt.Sprintf("%x", changes.ID), Term: term}, err
}

func (b *build) topicIDs() map[string][16]byte {
	ids := map[string][16]byte{}
	for name, topic := range b.Topics {
		ids[name] = topic.ID
	}
	return ids
}

func (b *build) shardPartitions() []broker.Partition {
	return broker.Topic{Name: b.shardTopic, Partitions: b.Spec.Shards}.All()
}

// sourcePartitions lists the partitions that a generation reads now, and fails if a topic is no longer the one it was.
func (p *Pipeline) sourcePartitions(ctx context.Context, g *state.Generation) ([]broker.Partition, error) {
	names := SourceTopics(g.Spec)
	topics, err := p.topics(ctx, names...)
	if err != nil {
		return nil, err
	}
	var partitions []broker.Partition
	for _, name := range names {
		known := g.Topics[name]
		if known == nil {
			continue
		}
		if topics[name].ID != known.ID {
			return nil, withRemedy(&broker.TopicChangedError{Topic: name, Was: known.ID, Now: topics[name].ID})
		}
		partitions = append(partitions, topics[name].All()...)
	}
	return partitions, nil
}

// withRemedy adds what an operator can do about a reader's final error.
func withRemedy(err error) error {
	if changed, ok := errors.AsType[*broker.TopicChangedError](err); ok {
		return fmt.Errorf("%w; restart with --accept-topic %[2]s=new to count all that it now holds, or %[2]s=mirror if it holds the old records at their old offsets", err, changed.Topic)
	}
	if errors.As(err, new(*broker.OutOfRangeError)) {
		return fmt.Errorf("%w; records have been lost, and --accept-gap carries on without them", err)
	}
	return err
}
