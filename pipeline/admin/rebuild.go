package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// readMemo is empty for a pipeline that is still as it began.
func (a *Admin) readMemo(ctx context.Context, pipeline string) (*topology.Memo, error) {
	ledger, err := a.Kafka.ReadLedger(ctx, pipeline)
	return cmp.Or(ledger.Memo, &topology.Memo{}), err
}

// recall puts what a memo remembers into a catalog that Redis has lost, and that has its new live generation.
func recall(memo *topology.Memo, c *state.Catalog) {
	if memo.Spec == "" {
		return
	}
	c.Generations[c.Live].Follow(memo.Topics)
	memo.MergeInto(c)
}

// planRebuild makes g read the history that the lost generation had, or refuses if it cannot.
func (a *Admin) planRebuild(memo *topology.Memo, c *state.Catalog, g *state.Generation, accept Accept) error {
	const lost = "pipeline %s has run before but is not in this Redis, and %s"
	if slices.Contains(memo.Superseded, state.SpecDigest(g.Spec)) {
		return fmt.Errorf(lost, a.Pipeline, "this spec has been superseded; start it with the current one")
	}
	recall(memo, c)
	remedy := control.RebuildFromArchives
	lacking := lackingHistory(memo, g)
	if len(memo.Archives) == 0 {
		remedy = control.RebuildFromRest
		startAsBefore(memo, g)
	}
	if lacking != "" {
		refusal := fmt.Errorf(lost+", so it cannot be rebuilt in full", a.Pipeline, lacking)
		if err := a.requireAccepted(c, accept, partialRebuild(g), refusal, remedy); err != nil {
			return err
		}
	}
	a.Log.Warn("the pipeline has run before but is not in this Redis; rebuilding from the source topics",
		zap.String("generation", g.Name))
	return nil
}

// lackingHistory says why a new generation cannot read all that a memo's had from the topics, or is "".
func lackingHistory(memo *topology.Memo, g *state.Generation) string {
	history, _ := memo.HistoryBeyond(g)
	if topic := memo.CutShort(g); history == "" && topic != "" {
		return "retention has cut short topic " + topic
	}
	return history
}

func partialRebuild(g *state.Generation) state.Loss {
	return state.Loss{Kind: state.PartialRebuild, Name: "rebuild@" + g.Name, Generation: g.Name}
}

// startAsBefore gives g the lost generation's first event time and offsets.
func startAsBefore(memo *topology.Memo, g *state.Generation) {
	g.Since = memo.Since
	for name, topic := range g.Topics {
		for index, first := range memo.Floor(name, topic) {
			topic.Floor[index] = max(topic.Floor[index], first)
		}
	}
}

// rebuildByReplay makes a replay from archives the live generation, if Redis has lost the pipeline.
// It publishes nothing until the files and the topics have been read.
func (a *Admin) rebuildByReplay(ctx context.Context, r Replay, plan *aggregate.Plan, archives []string) error {
	revision, err := a.Store.Revision(ctx)
	if err != nil || revision != "" || len(archives) == 0 || !r.Until.IsZero() {
		return err
	}
	if err := a.CheckUpgraded(ctx); err != nil {
		return err
	}
	published, err := a.hasPublished(ctx, r.Spec)
	if err != nil || !published {
		return err
	}
	topics, err := control.Get(ctx, a.Retry, "list the topics", a.Kafka.Client.TopicNames)
	if err != nil {
		return err
	}
	if err := a.checkSoleDeployment(ctx, topics); err != nil {
		return err
	}
	memo, err := a.readMemo(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	if missing := without(memo.Archives, archives); len(missing) > 0 && !r.AcceptGap {
		return missingArchives(memo, missing)
	}
	catalog, err := a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		if len(c.Generations) > 0 {
			return nil
		}
		g, err := a.newCandidate(ctx, r, plan)
		if err != nil {
			return err
		}
		g.Archives = archives
		g.Loading = true
		c.Generations[g.Name] = g
		c.Live = g.Name
		recall(memo, c)
		return nil
	})
	if err != nil {
		return err
	}
	return a.deleteRemains(ctx, catalog.Generations[catalog.Live], topics)
}

// deleteRemains deletes the keys of the generations that a lost catalog listed. A Redis Cluster that loses one node
// keeps the rest, and no erasure would reach those rows. Their shard topics stay, since a backup would need them.
func (a *Admin) deleteRemains(ctx context.Context, live *state.Generation, topics []string) error {
	for _, topic := range topics {
		name, ok := topology.GenerationOfShards(a.Pipeline, topic)
		if !ok || name == live.Name {
			continue
		}
		keys := a.Store.Keyspace(&state.Generation{Name: name, Spec: live.Spec})
		if err := a.Retry.Do(ctx, "delete keys", func() error { return keys.Delete(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
