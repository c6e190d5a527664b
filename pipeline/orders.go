package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/state"
)

// Pin holds the live models still: the given set, or the current one if it is nil.
func (v *View) Pin(ctx context.Context, set *assign.Set) error {
	if set == nil && v.Set() == nil {
		return errors.New("there is no model to pin yet")
	}
	if set != nil {
		learner, err := learn.New(v.Generation.Spec, v.Plan.Schema())
		if err != nil {
			return err
		}
		if _, err := learner.Adopt(set, nil, 0); err != nil {
			return err
		}
	}
	return v.order(ctx, state.Order{Pin: new(true), Model: set})
}

// Unpin lets the models learn again.
func (v *View) Unpin(ctx context.Context) error { return v.order(ctx, state.Order{Pin: new(false)}) }

// Rename gives a segment a lasting name.
func (v *View) Rename(ctx context.Context, segmentation string, id assign.ID, name string) error {
	if err := learn.CheckName(v.Set(), segmentation, id, name); err != nil {
		return err
	}
	return v.order(ctx, state.Order{Segmentation: segmentation, Segment: id, Name: name})
}

// order returns once the order is stored. Wait returns once it has been carried out.
func (v *View) order(ctx context.Context, order state.Order) error { return v.state.Place(ctx, order) }

// EarlierSet returns one of the model sets that are still kept.
func (v *View) EarlierSet(ctx context.Context, number int) (*assign.Set, error) {
	models := v.news.control.Models
	if i := slices.IndexFunc(models, func(ref state.ModelRef) bool { return ref.Number == number }); i >= 0 {
		if stored, err := v.state.Model(ctx, models[i]); err != nil {
			return nil, err
		} else if stored != nil {
			return parseSet(stored)
		}
	}
	kept := make([]int, len(models))
	for i, ref := range models {
		kept[i] = ref.Number
	}
	return nil, fmt.Errorf("model %d is not kept; these are: %v", number, kept)
}

func (t *trainer) obey(ctx context.Context) error {
	orders, err := get(ctx, t.Pipeline, "read orders", t.state.Orders)
	if err != nil {
		return err
	}
	for _, order := range orders {
		if err := t.carryOut(ctx, order); err != nil {
			return err
		}
		if err := t.save(ctx, nil, nil); err != nil {
			return err
		}
		if err := t.retry(ctx, "clear an order", func() error { return t.state.Done(ctx, order) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *trainer) carryOut(ctx context.Context, order state.Order) error {
	var outcome learn.Outcome
	var refusal error
	switch {
	case order.Name != "":
		outcome, refusal = t.learner.Rename(order.Segmentation, order.Segment, order.Name, t.at())
	case order.Model != nil:
		members, err := t.sample(ctx, fold.SampleUsers, rowsOf)
		if err != nil {
			return err
		}
		users, _, err := t.folder.Users(members)
		if err != nil {
			return err
		}
		outcome, refusal = t.learner.Adopt(order.Model, users, t.at())
	}
	if refusal != nil { // it was checked when it was placed, so the models have changed since
		t.log.Error("cannot carry out an order", zap.Error(refusal))
		return nil
	}
	if order.Pin != nil {
		t.control.Pinned = *order.Pin
	}
	return t.adopt(ctx, outcome)
}
