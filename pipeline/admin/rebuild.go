package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// recall puts what the ledger remembers into a catalog that Redis has lost, and whose live generation is to be g.
// It returns the memo, which is empty for a pipeline that was still as it began.
func (a *Admin) recall(ctx context.Context, c *state.Catalog, g *state.Generation) (*topology.Memo, error) {
	ledger, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil || ledger.Memo == nil {
		return &topology.Memo{}, err
	}
	memo := ledger.Memo
	g.Follow(memo.Topics)
	c.Losses = memo.Losses
	c.Superseded = slices.Clone(memo.Superseded)
	c.Supersede(memo.Spec, g.Spec)
	return memo, nil
}

// planRebuild makes g read the history that the lost generation had, or refuses if it cannot.
func (a *Admin) planRebuild(ctx context.Context, c *state.Catalog, g *state.Generation, accept Accept) error {
	memo, err := a.recall(ctx, c, g)
	if err != nil {
		return err
	}
	const lost = "pipeline %s has run before but is not in this Redis, and "
	if slices.Contains(memo.Superseded, state.SpecDigest(g.Spec)) {
		return fmt.Errorf(lost+"this spec has been superseded; start it with the current one", a.Pipeline)
	}
	var refusal error
	remedy := control.RebuildFromRest
	if len(memo.Archives) > 0 {
		remedy = control.RebuildFromArchives
		refusal = fmt.Errorf(lost+"its history before %s came from archive files (%s)",
			a.Pipeline, memo.Since.Format(time.RFC3339), strings.Join(memo.Archives, "; "))
	} else if topic := startAsBefore(g, memo); topic != "" {
		refusal = fmt.Errorf(lost+"retention has cut short topic %s, so it cannot be rebuilt in full", a.Pipeline, topic)
	}
	if refusal != nil {
		loss := state.Loss{Kind: state.PartialRebuild, Name: "rebuild@" + g.Name, Generation: g.Name}
		if !accept.covers(loss, c.Losses) {
			return &control.RemediableError{Err: refusal, Remedy: remedy, Losses: []string{loss.Name}}
		}
		c.Losses = append(c.Losses, a.accepted(loss))
	}
	a.Log.Warn("the pipeline has run before but is not in this Redis; rebuilding from the source topics",
		zap.String("generation", g.Name))
	return nil
}

// startAsBefore gives g the lost generation's first event time and offsets. It returns a topic that no longer
// reaches back to them, if there is one.
func startAsBefore(g *state.Generation, memo *topology.Memo) (cutShort string) {
	g.Since = memo.Since
	for name, topic := range g.Topics {
		var floor map[int]int64
		// After a loss the floor is where reading went on, not where it began.
		hadLoss := slices.ContainsFunc(memo.Losses, func(loss state.Loss) bool { return loss.Topic == name })
		if before := memo.Topics[name]; before != nil && before.ID == topic.ID && !hadLoss {
			floor = before.Floor
		}
		for index, start := range topic.Floor {
			if start > floor[index] {
				cutShort = name
			}
		}
		for index, first := range floor {
			topic.Floor[index] = max(topic.Floor[index], first)
		}
	}
	return cutShort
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
		_, err = a.recall(ctx, c, g)
		return err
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
