package trainer

import (
	"context"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/stages/learn"
	"shoal/state"
)

// carryOutOrders does what operators have asked for, oldest first.
func (t *trainer) carryOutOrders(ctx context.Context) error {
	keys := t.generation.Keys
	orders, err := control.Get(ctx, t.retry, "read orders", keys.Orders)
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
		if err := t.retry.Do(ctx, "clear an order", func() error { return keys.Done(ctx, order) }); err != nil {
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
		outcome, refusal = t.learner.Rename(order.Segmentation, order.Segment, order.Name, t.now())
	case order.Model != nil:
		sample, err := t.sampleUsers(ctx)
		if err != nil {
			return err
		}
		outcome, refusal = t.learner.Adopt(order.Model, sample.Users, t.now())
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
