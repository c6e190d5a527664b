package trainer

import (
	"bytes"
	"context"
	"errors"
	"maps"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/state"
)

// keepLedger brings the ledger up to date with the catalog, and with the erasures of a predecessor that still runs.
// A candidate follows its predecessor too, since by its promotion it might be too late for an erasure to be exact.
func (t *trainer) keepLedger(ctx context.Context) error {
	if err := t.followPredecessor(ctx); err != nil || !t.generation.Live {
		return err
	}
	return t.writeMemo(ctx)
}

// memoBasis is all that decides whether a memo is due, and what it says.
type memoBasis struct {
	revision  string
	hasLedger bool
}

// writeMemo looks at each revision of the catalog, since an edit of a lookup's table restarts no trainer.
func (t *trainer) writeMemo(ctx context.Context) error {
	revision, err := control.Get(ctx, t.retry, "read the catalog", t.catalog.Store.Revision)
	now := memoBasis{revision: revision, hasLedger: t.feed.Current().ErasedTo > 0}
	if err != nil || now == t.memoBasis {
		return err
	}
	t.memoBasis = now
	// The ledger is read first, so that only a loss can put its memo ahead of the catalog.
	if err := t.feed.CatchUpLedger(ctx); err != nil {
		return err
	}
	ledger := t.feed.Current().Ledger
	catalog, err := t.catalog.Read(ctx)
	if errors.Is(err, state.ErrNoPipeline) {
		return control.ErrCatalogChanged
	}
	if err != nil {
		return err
	}
	if ledger.Memo.NeedsMergeInto(catalog) {
		return control.ErrWentBack
	}
	if ledger.Memo.IsAheadOf(catalog) {
		return nil // its promotion is being made again
	}
	memo := topology.MemoOf(catalog)
	// A promotion revises the catalog too.
	if err := t.kafka.ConfirmErasures(ctx, t.generation.Pipeline, &ledger, t.generation.Entry); err != nil {
		return err
	}
	if catalog.Term == 0 && memo.IsPlain() && ledger.ErasedTo == 0 {
		return nil
	}
	message := topology.Note{Memo: memo}.Message()
	if bytes.Equal(message.Value, topology.Note{Memo: ledger.Memo}.Message().Value) {
		return nil
	}
	_, err = t.kafka.WriteLedger(ctx, t.generation.Pipeline, message)
	return err
}

func (t *trainer) followPredecessor(ctx context.Context) (err error) {
	predecessor := t.predecessor()
	if predecessor == "" {
		return nil
	}
	known := 0
	if t.inherited == nil {
		t.inherited, err = t.kafka.ReadLedger(ctx, predecessor)
	} else {
		known = len(t.inherited.Erasures)
		err = t.kafka.ReadOn(ctx, predecessor, t.inherited)
	}
	if err != nil || len(t.inherited.Erasures) == known {
		return err
	}
	if err := t.feed.CatchUpLedger(ctx); err != nil {
		return err
	}
	lacking := t.feed.Current().Lacking(t.generation.Entry, control.Lasting(t.inherited.Erasures[known:]))
	return t.kafka.InheritErasures(ctx, t.generation.Pipeline, t.generation.Entry, t.generation.Live, lacking)
}

// inheritModels lets the first models of a successor take on its predecessor's segment ids and given names.
func (t *trainer) inheritModels(ctx context.Context, own announcements) error {
	predecessor := t.predecessor()
	used := announcements{}
	_, exists, err := t.kafka.Topic(ctx, topology.ModelsTopic(predecessor))
	if err == nil && exists {
		used, _, err = t.readAnnouncementsOf(ctx, predecessor)
	}
	if err != nil {
		return err
	}
	maps.Copy(used, own)

	store := t.catalog.Store.Sibling(predecessor)
	catalog, err := control.Catalog{Store: store, Retry: t.retry}.Read(ctx)
	if errors.Is(err, state.ErrNoPipeline) {
		t.log.Warn("the predecessor is not in this Redis, so the segments get ids that it never used",
			zap.String("predecessor", predecessor))
		t.learner.Inherit(nil, used.lastIDs())
		return nil
	}
	if err != nil {
		return err
	}
	models, err := t.readSnapshot(ctx, store.Keyspace(catalog.Generations[catalog.Live]))
	if err != nil {
		return err
	}
	t.learner.Inherit(models.Set, used.lastIDs())
	return nil
}

func (t *trainer) predecessor() string {
	return topology.Predecessor(t.generation.Pipeline, t.generation.Spec)
}
