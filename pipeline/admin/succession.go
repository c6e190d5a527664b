package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// ledgersAtOnce bounds the other pipelines' ledgers that are read together.
const ledgersAtOnce = 8

// checkSuccession is for a pipeline that has never run. If another has forgotten users on the same source topics,
// this one would bring them back, so its spec must say whether it takes that one's place.
func (a *Admin) checkSuccession(ctx context.Context, s *spec.Spec, topics []string) error {
	if s.Succeeds != "" {
		return a.checkPredecessor(ctx, s)
	}
	others, err := a.othersWithLedgers(ctx, topics)
	if err != nil {
		return err
	}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(ledgersAtOnce)
	for _, other := range others {
		checks.Go(func() error { return a.checkUnrelated(ctx, s, other) })
	}
	return checks.Wait()
}

// checkPredecessor refuses a `succeeds` that would inherit nothing because it is misspelt.
func (a *Admin) checkPredecessor(ctx context.Context, s *spec.Spec) error {
	predecessor := topology.Predecessor(a.Pipeline, s)
	if predecessor == "" {
		return nil
	}
	topics, err := control.Get(ctx, a.Retry, "list the topics", a.Kafka.Client.TopicNames)
	if err != nil || slices.Contains(topics, topology.ErasuresTopic(predecessor)) {
		return err
	}
	return fmt.Errorf("the spec succeeds pipeline %s, but its topic %s does not exist or may not be read; "+
		"check the spelling, and the rights that `shoal topics` lists", s.Succeeds, topology.ErasuresTopic(predecessor))
}

// checkInheritedHistory refuses to start a successor whose features would lack events that its predecessor's have.
func (a *Admin) checkInheritedHistory(ctx context.Context, c *state.Catalog, g *state.Generation, accept Accept) error {
	predecessor := topology.Predecessor(a.Pipeline, g.Spec)
	if predecessor == "" {
		return nil
	}
	memo, err := a.memoOfOther(ctx, predecessor)
	if err != nil {
		return err
	}
	lacking := lackingHistory(memo, g)
	if lacking == "" {
		return nil
	}
	refusal := fmt.Errorf("this pipeline would lack history that pipeline %s has: %s", g.Spec.Succeeds, lacking)
	return a.requireAccepted(c, accept, partialRebuild(g), refusal, control.SucceedFromRest)
}

// memoOfOther falls back on another pipeline's ledger, as its catalog may be in another Redis.
func (a *Admin) memoOfOther(ctx context.Context, pipeline string) (*topology.Memo, error) {
	catalog, err := a.Store.Sibling(pipeline).Catalog(ctx)
	if err != nil {
		return a.readMemo(ctx, pipeline)
	}
	return topology.MemoOf(catalog), nil
}

// othersWithLedgers lists the other pipelines whose erasures topics hold something.
func (a *Admin) othersWithLedgers(ctx context.Context, topics []string) (others []string, err error) {
	var partitions []kafka.Partition
	for _, topic := range topics {
		pipeline, ok := topology.PipelineOfErasures(topology.Prefix(a.Pipeline), topic)
		if ok && pipeline != a.Pipeline {
			others = append(others, pipeline)
			partitions = append(partitions, topology.ErasuresPartition(pipeline))
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	spans, err := a.Kafka.Spans(ctx, partitions...)
	if missing, ok := errors.AsType[*kafka.MissingTopicError](err); ok && slices.Contains(topics, missing.Topic) {
		// Its owner has deleted it since it was listed.
		isMissing := func(topic string) bool { return topic == missing.Topic }
		return a.othersWithLedgers(ctx, slices.DeleteFunc(slices.Clone(topics), isMissing))
	}
	isEmpty := func(pipeline string) bool { return spans[topology.ErasuresPartition(pipeline)].End == 0 }
	return slices.DeleteFunc(others, isEmpty), err
}

func (a *Admin) checkUnrelated(ctx context.Context, s *spec.Spec, other string) error {
	ledger, err := a.Kafka.ReadLedger(ctx, other)
	if err != nil && ctx.Err() == nil {
		// It may well be another team's, which this pipeline has no right to read.
		a.Log.Warn("cannot tell whom another pipeline has forgotten; if this one replaces it, say so with `succeeds`",
			zap.String("other", other), zap.Error(err))
		return nil
	}
	if err != nil || len(control.Lasting(ledger.Erasures)) == 0 {
		return err
	}
	theirs := ledger.SourceTopics()
	// The first release wrote no notes, but its catalog may be in this Redis.
	catalog, err := a.Store.Sibling(other).Catalog(ctx)
	if err == nil {
		theirs = append(theirs, topology.SourceTopics(catalog.Generations[catalog.Live].Spec)...)
	}
	for _, topic := range topology.SourceTopics(s) {
		if slices.Contains(theirs, topic) {
			return fmt.Errorf("pipeline %s has forgotten users of topic %s, and this new pipeline would bring them back; "+
				"add `succeeds: %[1]s` to the spec to keep them forgotten, or `succeeds: %[3]s` if the two are unrelated",
				topology.Name(other), topic, spec.NoPredecessor)
		}
	}
	return nil
}

// lackingErasures returns those of a spec's predecessor that the pipeline's own ledger does not apply to a generation.
func (a *Admin) lackingErasures(
	ctx context.Context, own *control.Ledger, s *spec.Spec, g *state.Generation,
) ([]control.Erasure, error) {
	predecessor := topology.Predecessor(a.Pipeline, s)
	if predecessor == "" {
		return nil, nil
	}
	inherited, err := a.Kafka.ReadLedger(ctx, predecessor)
	return own.Lacking(g, control.Lasting(inherited.Erasures)), err
}

// inheritErasures copies the predecessor's erasures before a generation reads anything. Its trainer copies later ones.
func (a *Admin) inheritErasures(ctx context.Context, c *state.Catalog, g *state.Generation) error {
	if g.Name == c.Live && topology.Predecessor(a.Pipeline, g.Spec) == "" {
		return nil
	}
	own, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	lacking, err := a.lackingErasures(ctx, own, g.Spec, g)
	if err != nil {
		return err
	}
	if g.Name != c.Live {
		// The live generation may have been promoted too recently for its trainer to have confirmed what it inherited.
		lacking = append(own.Lacking(g, own.Obeyed(c.Generations[c.Live])), lacking...)
		// Compaction keeps a user's last erasure, which must be their latest.
		slices.SortStableFunc(lacking, func(a, b control.Erasure) int { return cmp.Compare(a.Cutoff, b.Cutoff) })
	}
	return a.Kafka.InheritErasures(ctx, a.Pipeline, g, g.Name == c.Live, lacking)
}

// checkCarriedErasures refuses to carry over rows that hold events which the candidate must not have.
func (a *Admin) checkCarriedErasures(ctx context.Context, live, candidate *state.Generation) error {
	own, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	lacking := own.Lacking(live, control.Lasting(own.Erasures))
	if len(lacking) == 0 && candidate.Spec.Succeeds != live.Spec.Succeeds {
		lacking, err = a.lackingErasures(ctx, own, candidate.Spec, live)
	}
	if err == nil && len(lacking) > 0 {
		err = fmt.Errorf("generation %s holds users whom a predecessor has forgotten, and a carry would keep them; "+
			"apply `succeeds` to it first, or replay in full", live.Name)
	}
	return err
}

// namedUsers is the most that an error lists.
const namedUsers = 20

// checkLateSuccession refuses to add `succeeds` to a pipeline in place, if that would lose events. A worker erases a
// user by dropping their row and reading their later events from the shard topic, which may no longer hold them.
func (a *Admin) checkLateSuccession(ctx context.Context, c *state.Catalog, s *spec.Spec) error {
	if s.Succeeds == c.Generations[c.Live].Spec.Succeeds {
		return nil
	}
	if err := a.checkPredecessor(ctx, s); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Generations)) {
		users, err := a.usersAtRisk(ctx, c, c.Generations[name], s)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			slices.Sort(users)
			return control.ReplayAndPromote.Errorf(
				"%d of the users whom pipeline %s has forgotten have come back, among them %q, and generation %s can no "+
					"longer tell their new events from their old; forget them again here, or else the rows must be rebuilt",
				len(users), s.Succeeds, users[:min(len(users), namedUsers)], name)
		}
	}
	return nil
}

// usersAtRisk lists those whose events from after an inherited erasure would be lost with their rows.
func (a *Admin) usersAtRisk(
	ctx context.Context, c *state.Catalog, entry *state.Generation, s *spec.Spec,
) (users []string, err error) {
	if entry.Dropping || entry.Topics[topology.ShardTopic(a.Pipeline, entry.Name)] == nil {
		return nil, nil
	}
	own, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil {
		return nil, err
	}
	lacking, err := a.lackingErasures(ctx, own, s, entry)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	g, err := control.OpenGeneration(a.Store, c, entry)
	if err != nil {
		return nil, err
	}
	reach, err := a.shardsReach(ctx, g)
	if err != nil {
		return nil, err
	}
	var beyondReach *fold.Erasures
	for _, erasure := range lacking {
		if erasure.RoutedSince().Before(reach[erasure.Shard(s.Shards)]) {
			beyondReach = beyondReach.Add(erasure.Erasure)
		}
	}
	if beyondReach == nil {
		return nil, nil
	}
	return returnedUsers(ctx, g, beyondReach)
}

// shardsReach gives, by shard, the time since which the shard topic holds all that the rows have taken in.
// That is the zero time if it holds everything.
func (a *Admin) shardsReach(ctx context.Context, g *control.Generation) (map[int]time.Time, error) {
	spans, err := a.Kafka.TopicSpans(ctx, g.ShardTopic())
	if err != nil {
		return nil, err
	}
	topic := g.Entry.Topics[g.ShardTopic()]
	reach := map[int]time.Time{}
	for partition, span := range spans {
		span.Start = max(span.Start, topic.Floor[partition.Index])
		if span.Start == 0 && topic.Incarnation == 0 && g.Entry.Carry == nil {
			continue
		}
		oldest, err := a.oldestRecord(ctx, partition, span)
		if err != nil {
			return nil, err
		}
		reach[partition.Index] = cmp.Or(oldest, time.Now())
	}
	return reach, nil
}

// returnedUsers lists those whose rows have an event from after their erasure.
func returnedUsers(ctx context.Context, g *control.Generation, erasures *fold.Erasures) (users []string, err error) {
	folder := g.TakeFolder()
	defer g.ReturnFolder(folder)
	err = g.EachPage(ctx, func(page []fold.Member) error {
		for _, member := range page {
			cutoff := erasures.Cutoff(member.User)
			if cutoff == aggregate.NoTime {
				continue
			}
			if _, _, err := folder.ReadMember(member); err != nil {
				return err
			}
			if folder.LatestEvent() > cutoff {
				users = append(users, string(member.User))
			}
		}
		return nil
	})
	return users, err
}
