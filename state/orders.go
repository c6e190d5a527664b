package state

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"shoal/stages/assign"
)

// Order is something that an operator wants of the trainer. Carrying one out twice does no harm.
type Order struct {
	ID string `json:"-"`
	// Pin, unless nil, holds the models still or lets them learn again. Model, unless nil, is the set to hold.
	Pin   *bool       `json:"pin,omitempty"`
	Model *assign.Set `json:"model,omitempty"`
	// Name, unless empty, is a lasting name for a segment.
	Name         string    `json:"name,omitempty"`
	Segmentation string    `json:"segmentation,omitempty"`
	Segment      assign.ID `json:"segment,omitempty"`
}

func (k *Keyspace) ordersKey() string { return k.key(0, "orders") }

// Place leaves an order for the trainer.
func (k *Keyspace) Place(ctx context.Context, order Order) error {
	stored, err := json.Marshal(order)
	if err != nil {
		return err
	}
	return k.store.redis.HSet(ctx, k.ordersKey(), time.Now().UnixNano(), stored).Err()
}

// Orders returns those that are waiting, oldest first.
func (k *Keyspace) Orders(ctx context.Context) ([]Order, error) {
	stored, err := k.store.redis.HGetAll(ctx, k.ordersKey()).Result()
	orders := make([]Order, len(stored))
	for i, id := range slices.Sorted(maps.Keys(stored)) {
		orders[i].ID = id
		if err := json.Unmarshal([]byte(stored[id]), &orders[i]); err != nil {
			return nil, fmt.Errorf("an order in Redis is unreadable: %w", err)
		}
	}
	return orders, err
}

// Done removes an order that has been carried out.
func (k *Keyspace) Done(ctx context.Context, order Order) error {
	return k.store.redis.HDel(ctx, k.ordersKey(), order.ID).Err()
}
