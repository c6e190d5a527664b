package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// checkRestore keeps a restore of Redis from undoing a promotion or an edit unnoticed. The edit is made again if this
// process has its spec.
func (a *Admin) checkRestore(
	ctx context.Context, memo *topology.Memo, c *state.Catalog, plan *aggregate.Plan, accept Accept,
) error {
	if !memo.NeedsMergeInto(c) {
		return nil
	}
	if memo.HasPromotionLostBy(c) {
		return a.undoPromotion(memo, c, accept)
	}
	lostSpec := memo.HasSpecLostBy(c)
	if lostSpec && state.SpecDigest(plan.Spec()) != memo.Spec {
		return control.ChooseSpec.Errorf(
			"this Redis has gone back to before the spec was edited at %s, and this is not the edited spec",
			memo.Edited.Format(time.RFC3339))
	}
	memo.MergeInto(c)
	if lostSpec {
		return a.editLive(ctx, c, plan)
	}
	return nil
}

// undoPromotion keeps the earlier generation live, if that is accepted. A refusal leaves the stored catalog as it was.
func (a *Admin) undoPromotion(memo *topology.Memo, c *state.Catalog, accept Accept) error {
	memo.MergeInto(c)
	name := fmt.Sprintf("promotion@%d", memo.Promoted.Unix())
	loss := state.Loss{Kind: state.UndonePromotion, Name: name, Generation: c.Live}
	refusal := fmt.Errorf("this Redis has gone back to before generation %s was promoted at %s, so %s would be live again",
		memo.Generation, memo.Promoted.Format(time.RFC3339), c.Live)
	return a.requireAccepted(c, accept, loss, refusal, control.UndoPromotion)
}

// CheckCurrent returns control.ErrWentBack if the catalog lacks what the ledger knows, until Bootstrap has run.
func (a *Admin) CheckCurrent(ctx context.Context) error {
	memo, err := a.readMemo(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	catalog, err := a.Catalog.Read(ctx)
	if err == nil && memo.NeedsMergeInto(catalog) {
		return control.ErrWentBack
	}
	return err
}

// checkLedger refuses an erasures topic that is shorter than the shards have read it to be. It has been deleted
// or replaced, so a replay would bring forgotten users back, and the shards would ignore the next erasures.
func (a *Admin) checkLedger(ctx context.Context, catalog *state.Catalog, accept Accept) error {
	var read int64
	for _, g := range catalog.Generations {
		shards, err := control.Get(ctx, a.Retry, "read the shards' progress", a.Store.Keyspace(g).Progress)
		if err != nil {
			return err
		}
		for _, shard := range shards {
			read = max(read, shard.Erased)
		}
	}
	partition := topology.ErasuresPartition(a.Pipeline)
	span, err := a.Kafka.Span(ctx, partition)
	if err != nil || span.End >= read {
		return err
	}
	loss := state.Loss{
		Kind:       state.Gap,
		Name:       fmt.Sprintf("%s:0@%d", partition.Topic, read),
		Generation: catalog.Live,
		Topic:      partition.Topic,
		From:       read,
		To:         span.End,
	}
	if !slices.Contains(accept.Gaps, loss.Name) {
		refusal := fmt.Errorf("topic %s has lost its records, so Shoal can no longer tell who must stay forgotten; "+
			"restore it, or forget those users again afterwards", partition.Topic)
		return &control.RemediableError{Err: refusal, Remedy: control.SkipLostRecords, Losses: []string{loss.Name}}
	}
	_, err = a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		c.Losses = append(c.Losses, a.accepted(loss))
		return nil
	})
	if err != nil {
		return err
	}
	// Empty notes take the topic back to where the shards expect the next erasure.
	filler := slices.Repeat([]kafka.Message{topology.Note{}.Message()}, int(read-span.End))
	_, err = a.Kafka.WriteLedger(ctx, a.Pipeline, filler...)
	return err
}
