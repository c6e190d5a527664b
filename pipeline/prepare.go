package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/learn"
	"shoal/state"
)

// compile makes every check that needs no server.
func compile(s *spec.Spec) (*aggregate.Plan, error) {
	plan, err := aggregate.Compile(s)
	if err == nil {
		_, err = learn.New(s, plan.Schema())
	}
	return plan, err
}

func (p *Pipeline) checkFormats(plan *aggregate.Plan) (err error) {
	for i := range plan.Spec().Sources {
		err = cmp.Or(err, plan.Source(i).CheckTopic(p.Registry != nil))
	}
	return err
}

// prepare enters the spec in the catalog and creates Shoal's topics. It creates nothing if a check fails.
func (p *Pipeline) prepare(ctx context.Context, s *spec.Spec, accept Accept) error {
	plan, err := compile(s)
	if err != nil {
		return err
	}
	if err := p.checkFormats(plan); err != nil {
		return err
	}
	volatile, err := p.store.CheckServer(ctx)
	if err != nil {
		return err
	}
	if volatile {
		p.log.Warn("Redis keeps no append-only file, so after its restart Shoal must rebuild from the topics; set appendonly yes")
	}
	catalog, err := p.editCatalog(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			return p.addFirstGeneration(ctx, c, plan, accept)
		}
		for _, g := range c.Generations {
			if err := p.acceptLosses(ctx, g, accept); err != nil {
				return err
			}
		}
		return p.adoptSpec(c, plan)
	})
	if err != nil {
		return err
	}
	return p.createTopics(ctx, catalog.Generations[catalog.Live])
}

func (p *Pipeline) editCatalog(ctx context.Context, edit func(*state.Catalog) error) (*state.Catalog, error) {
	var refusal error
	catalog, err := get(ctx, p, "update the catalog", func(ctx context.Context) (*state.Catalog, error) {
		catalog, err := p.store.EditCatalog(ctx, func(c *state.Catalog) error {
			refusal = edit(c)
			return refusal
		})
		if refusal != nil {
			return nil, nil
		}
		return catalog, err
	})
	if refusal != nil {
		return nil, refusal
	}
	return catalog, err
}

// newGeneration describes a build that reads its source topics from their start.
func (p *Pipeline) newGeneration(ctx context.Context, name string, plan *aggregate.Plan) (*state.Generation, error) {
	s := plan.Spec()
	g := &state.Generation{Name: name, Created: time.Now().UTC(), Spec: s, Slots: withSlots(nil, s), Topics: map[string]*state.Topic{}}
	topics, err := p.topics(ctx, SourceTopics(s)...)
	if err != nil {
		return nil, err
	}
	for i, source := range s.Sources {
		topic, exists := topics[source.Topic]
		switch {
		case exists:
			if g.Topics[topic.Name], err = p.fromStart(ctx, topic); err != nil {
				return nil, err
			}
		case !plan.OnlyLabels(i): // a classifier can start without labels
			return nil, fmt.Errorf("source topic %s does not exist; check the spelling, or create it (`shoal send` does)", source.Topic)
		}
	}
	return g, nil
}

func (p *Pipeline) fromStart(ctx context.Context, topic broker.Topic) (*state.Topic, error) {
	spans, err := p.spans(ctx, topic.All()...)
	known := &state.Topic{ID: topic.ID, Floor: map[int]int64{}}
	for partition, span := range spans {
		if span.Start > 0 {
			known.Floor[partition.Index] = span.Start
		}
	}
	return known, err
}

func withSlots(slots []string, s *spec.Spec) []string {
	for _, segmentation := range s.Segmentations {
		if !slices.Contains(slots, segmentation.Name) {
			slots = append(slots, segmentation.Name)
		}
	}
	return slots
}

// FirstGeneration is the name of a new pipeline's generation.
const FirstGeneration = "g1"

// addFirstGeneration starts a pipeline, or rebuilds one that Redis has lost. A rebuild takes
// a new shard topic, as the old one may have been cut short or packed by another spec.
func (p *Pipeline) addFirstGeneration(ctx context.Context, c *state.Catalog, plan *aggregate.Plan, accept Accept) error {
	rebuilding, err := p.hasPublished(ctx, plan.Spec())
	if err != nil {
		return err
	}
	for n := 1; c.Live == ""; n++ {
		name := fmt.Sprintf("g%d", n)
		if topics, err := p.topics(ctx, ShardTopic(p.name, name)); err != nil {
			return err
		} else if used, err := p.holdsRecords(ctx, topics[ShardTopic(p.name, name)]); err != nil {
			return err
		} else if !used {
			c.Live = name
		}
	}
	g, err := p.newGeneration(ctx, c.Live, plan)
	if err != nil {
		return err
	}
	c.Generations[g.Name] = g
	if !rebuilding && c.Live == FirstGeneration {
		return nil
	}
	if revision, err := p.store.Revision(ctx); err != nil || revision != "" {
		return err // another process has only just started the pipeline, and this edit will be redone
	}
	for name, topic := range g.Topics {
		if len(topic.Floor) > 0 && !accept.Gap {
			return fmt.Errorf("pipeline %s has run before but is not in this Redis, and retention has cut short topic %s, so it cannot be rebuilt in full; "+
				"restore Redis from a backup, or pass --accept-gap to rebuild from what is left", p.name, name)
		}
	}
	p.log.Warn("the pipeline has run before but is not in this Redis; rebuilding from the source topics, without any archive files", zap.String("generation", g.Name))
	return nil
}

func (p *Pipeline) hasPublished(ctx context.Context, s *spec.Spec) (bool, error) {
	topics, err := p.topics(ctx, ChangesTopic(p.name))
	if err != nil {
		return false, err
	}
	changes := topics[ChangesTopic(p.name)]
	if changes.Partitions != 0 && changes.Partitions != s.Shards {
		return false, partitionsError(changes, s.Shards)
	}
	return p.holdsRecords(ctx, changes)
}

func (p *Pipeline) holdsRecords(ctx context.Context, topic broker.Topic) (bool, error) {
	if topic.Partitions == 0 {
		return false, nil
	}
	spans, err := p.spans(ctx, topic.All()...)
	for _, span := range spans {
		if span.End > 0 {
			return true, err
		}
	}
	return false, err
}

func partitionsError(topic broker.Topic, wanted int) error {
	return fmt.Errorf("topic %s has %d partitions and needs exactly %d; the shard count is fixed for a pipeline's life", topic.Name, topic.Partitions, wanted)
}

// adoptSpec applies an edit that leaves the rows readable, and refuses any other.
func (p *Pipeline) adoptSpec(c *state.Catalog, plan *aggregate.Plan) error {
	s, live := plan.Spec(), c.Generations[c.Live]
	if err := checkShards(live, s); err != nil || sameJSON(live.Spec, s) {
		return err
	}
	for _, g := range c.Generations {
		if sameJSON(g.Spec, s) {
			// A process from before a promotion, or one deployed ahead of it, must not edit the live generation.
			p.log.Warn("this spec is that of a generation which is not live; serving every generation from its stored spec",
				zap.String("generation", g.Name), zap.String("live", c.Live))
			return nil
		}
	}
	stored, err := aggregate.Compile(live.Spec)
	if err != nil {
		return err
	}
	if stored.Fingerprint() != plan.Fingerprint() {
		return fmt.Errorf("the sources, features or timezone differ from those of the live generation, %s, so the rows must be rebuilt: with the old spec running, "+
			"use `shoal replay --generation NAME`, `shoal diff --generation NAME` and `shoal promote --generation NAME`", c.Live)
	}
	p.log.Info("the segmentations have been edited; refitting in place")
	live.Spec, live.Slots, live.Edition = s, withSlots(live.Slots, s), live.Edition+1
	return nil
}

func checkShards(live *state.Generation, s *spec.Spec) error {
	if live.Spec.Shards != s.Shards {
		return fmt.Errorf("pipeline %s has %d shards, which is fixed for its life; set `shards: %[2]d`, or use another name", s.Name, live.Spec.Shards)
	}
	return nil
}

func sameJSON(a, b any) bool {
	first, _ := json.Marshal(a) // specs and their parts always marshal
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}

// createTopics makes those of a generation's topics that are missing, and enters its shard topic in the catalog.
func (p *Pipeline) createTopics(ctx context.Context, g *state.Generation) error {
	shardTopic := ShardTopic(p.name, g.Name)
	var shards broker.Topic
	for _, wanted := range OwnTopics(g.Spec, g.Name) {
		if err := p.retry(ctx, "create topic "+wanted.Name, func() error { return p.kafka.CreateTopic(ctx, wanted) }); err != nil {
			return err
		}
		topics, err := p.topics(ctx, wanted.Name)
		if err != nil {
			return err
		}
		if topic := topics[wanted.Name]; topic.Partitions != wanted.Partitions && (topic.Name == shardTopic || topic.Name == ChangesTopic(p.name)) {
			return partitionsError(topic, wanted.Partitions)
		} else if topic.Name == shardTopic {
			shards = topic
		}
	}
	_, err := p.editCatalog(ctx, func(c *state.Catalog) error {
		if stored := c.Generations[g.Name]; stored != nil && stored.Topics[shardTopic] == nil {
			stored.Topics[shardTopic] = &state.Topic{ID: shards.ID}
		}
		return nil
	})
	return err
}
