package admin

import (
	"context"
	"errors"

	"shoal/pipeline/control"
	"shoal/stages/assign"
	"shoal/stages/learn"
	"shoal/state"
)

// The calls here return once their order is stored, and Wait returns once the trainer has carried it out.
// An empty generation means the live one.

// Pin holds a generation's models still: the given set, or the current one if it is nil.
func (a *Admin) Pin(ctx context.Context, generation string, set *assign.Set) error {
	order := state.Order{Pin: new(true), Model: set}
	return a.place(ctx, generation, order, func(g *control.Generation, current *assign.Set) error {
		if set == nil && current == nil {
			return errors.New("there is no model to pin yet")
		}
		if set == nil {
			return nil
		}
		learner, err := learn.New(g.Spec, g.Plan.Schema())
		if err != nil {
			return err
		}
		_, err = learner.Adopt(set, nil, 0)
		return err
	})
}

// Unpin lets the models learn again.
func (a *Admin) Unpin(ctx context.Context, generation string) error {
	always := func(*control.Generation, *assign.Set) error { return nil }
	return a.place(ctx, generation, state.Order{Pin: new(false)}, always)
}

// Rename gives a segment a lasting name.
func (a *Admin) Rename(ctx context.Context, generation, segmentation string, id assign.ID, name string) error {
	order := state.Order{Segmentation: segmentation, Segment: id, Name: name}
	return a.place(ctx, generation, order, func(_ *control.Generation, current *assign.Set) error {
		return learn.CheckName(current, segmentation, id, name)
	})
}

// place stores an order if it passes a check against the generation and its current models.
func (a *Admin) place(
	ctx context.Context, generation string, order state.Order, check func(*control.Generation, *assign.Set) error,
) error {
	g, err := a.open(ctx, generation)
	if err != nil {
		return err
	}
	snapshot, err := control.ReadSnapshot(ctx, g.Keys, nil)
	if err != nil {
		return err
	}
	if err := check(g, snapshot.Set); err != nil {
		return err
	}
	return g.Keys.Place(ctx, order)
}
