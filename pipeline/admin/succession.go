package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

// ledgersAtOnce bounds the other pipelines' ledgers that are read together.
const ledgersAtOnce = 8

// checkSuccession is for a pipeline that has never run. If another has forgotten users on the same source topics,
// this one would bring them back, so its spec must say whether it takes that one's place.
func (a *Admin) checkSuccession(ctx context.Context, s *spec.Spec, topics []string) error {
	predecessor := topology.Predecessor(a.Pipeline, s)
	if predecessor != "" && !slices.Contains(topics, topology.ErasuresTopic(predecessor)) {
		return fmt.Errorf("the spec succeeds pipeline %s, but its topic %s does not exist or may not be read; "+
			"check the spelling, and the rights that `shoal topics` lists", s.Succeeds, topology.ErasuresTopic(predecessor))
	}
	if s.Succeeds != "" {
		return nil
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
	if err != nil || len(ledger.Erasures) == 0 {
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

// inheritErasures copies the predecessor's erasures before anything is read. The trainer copies later ones.
func (a *Admin) inheritErasures(ctx context.Context, s *spec.Spec) error {
	predecessor := topology.Predecessor(a.Pipeline, s)
	if predecessor == "" {
		return nil
	}
	inherited, err := a.Kafka.ReadLedger(ctx, predecessor)
	if err != nil {
		return err
	}
	own, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	return a.Kafka.CopyErasures(ctx, a.Pipeline, own.Erasures, inherited.Erasures)
}
