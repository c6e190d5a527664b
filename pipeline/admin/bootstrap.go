package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// Bootstrap enters a spec in the catalog and creates Shoal's topics. It creates nothing if a check fails.
func (a *Admin) Bootstrap(ctx context.Context, plan *aggregate.Plan, accept Accept) error {
	volatile, err := a.Store.CheckServer(ctx)
	if err != nil {
		return err
	}
	if volatile {
		a.Log.Warn("Redis keeps no append-only file, so after its restart Shoal must rebuild from the topics; " +
			"set appendonly yes")
	}
	topics, err := control.Get(ctx, a.Retry, "list the topics", a.Kafka.Client.TopicNames)
	if err != nil {
		return err
	}
	if err := a.checkSoleDeployment(ctx, topics); err != nil {
		return err
	}
	if err := a.lookups().Publish(ctx); err != nil {
		return err
	}
	memo, err := a.readMemo(ctx, a.Pipeline) // before the catalog, so that only a loss can put it ahead
	if err != nil {
		return err
	}
	var first bool
	catalog, err := a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		first = len(c.Generations) == 0
		if first {
			return a.addFirstGeneration(ctx, memo, c, plan, accept, topics)
		}
		if err := a.checkRestore(ctx, memo, c, plan, accept); err != nil {
			return err
		}
		if err := a.acceptLosses(ctx, c, accept); err != nil {
			return err
		}
		return a.adoptSpec(ctx, c, plan)
	})
	if err != nil {
		return err
	}
	if err := a.lookups().Publish(ctx); err != nil {
		return err
	}
	live := catalog.Generations[catalog.Live]
	if first {
		if err := a.deleteRemains(ctx, live, topics); err != nil {
			return err
		}
	}
	if err := a.createTopics(ctx, live); err != nil {
		return err
	}
	if err := a.checkLedger(ctx, catalog, accept); err != nil {
		return err
	}
	return a.inheritErasures(ctx, catalog, live)
}

// newGeneration describes a generation that reads its source topics from their start.
func (a *Admin) newGeneration(ctx context.Context, name string, plan *aggregate.Plan) (*state.Generation, error) {
	s := plan.Spec()
	g := &state.Generation{
		Name:    name,
		Created: time.Now().UTC(),
		Spec:    s,
		Slots:   withSlots(nil, s),
		Topics:  map[string]*state.Topic{},
	}
	topics, err := a.Kafka.Topics(ctx, topology.SourceTopics(s)...)
	if err != nil {
		return nil, err
	}
	for i, source := range s.Sources {
		topic, exists := topics[source.Topic]
		if !exists && plan.OnlyLabels(i) {
			continue // a classifier can start without labels
		}
		if !exists {
			return nil, fmt.Errorf(
				"source topic %s does not exist; check the spelling, or create it (`shoal send` does)", source.Topic)
		}
		g.Topics[topic.Name], err = a.Kafka.FromStart(ctx, topic)
		if err != nil {
			return nil, err
		}
	}
	return g, a.lookups().CheckTopics(ctx, g)
}

// addFirstGeneration starts a pipeline, or rebuilds one that Redis has lost.
func (a *Admin) addFirstGeneration(
	ctx context.Context, memo *topology.Memo, c *state.Catalog, plan *aggregate.Plan, accept Accept, topics []string,
) error {
	published, err := a.hasPublished(ctx, plan.Spec())
	if err != nil {
		return err
	}
	c.Live, err = a.unusedGeneration(ctx, published, memo.Losses)
	if err != nil {
		return err
	}
	g, err := a.newGeneration(ctx, c.Live, plan)
	if err != nil {
		return err
	}
	c.Generations[g.Name] = g
	if !published && c.Live == topology.FirstGeneration {
		if err := a.checkSuccession(ctx, plan.Spec(), topics); err != nil {
			return err
		}
		return a.checkInheritedHistory(ctx, c, g, accept)
	}
	revision, err := a.Store.Revision(ctx)
	if err != nil || revision != "" {
		return err // another process has only just started the pipeline, and this edit will be redone
	}
	return a.planRebuild(memo, c, g, accept)
}

// unusedGeneration is the first of g1, g2 and so on whose shard topic holds nothing. A rebuild cannot take
// the old topic, which may have been cut short or packed by another spec. Nor can it take a dropped generation's name,
// if that stands for the pipeline's first start or names an accepted loss.
func (a *Admin) unusedGeneration(ctx context.Context, published bool, losses []state.Loss) (string, error) {
	for n := 1; ; n++ {
		name := fmt.Sprintf("g%d", n)
		namesLoss := slices.ContainsFunc(losses, func(loss state.Loss) bool { return loss.Generation == name })
		if published && (name == topology.FirstGeneration || namesLoss) {
			continue
		}
		used, err := a.hasUsedShardTopic(ctx, name)
		if err != nil || !used {
			return name, err
		}
	}
}

func (a *Admin) hasPublished(ctx context.Context, s *spec.Spec) (bool, error) {
	changes, exists, err := a.Kafka.Topic(ctx, topology.ChangesTopic(a.Pipeline))
	if err != nil {
		return false, err
	}
	if exists && changes.Partitions != s.Shards {
		return false, partitionsError(changes, s.Shards)
	}
	return a.holdsRecords(ctx, changes)
}
