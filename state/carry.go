package state

import (
	"context"
	"time"

	"shoal/internal/spec"
)

// Carry says that a generation began as a copy of another's rows.
type Carry struct {
	From string `json:"from"`
	// Spec is that of From at the time, without the tables of its lookups.
	Spec *spec.Spec `json:"spec"`
	// Began is when the history of From was first read. Since and Archives say where from, as in a Generation.
	Began    time.Time `json:"began"`
	Since    time.Time `json:"since,omitzero"`
	Archives []string  `json:"archives,omitempty"`
	// Routed is how far From had routed each stream when the copy was ordered.
	Routed map[string]int64 `json:"routed"`
	// Features lack no history, and Unchanged are those of them that From has too.
	Features  []string `json:"features"`
	Unchanged []string `json:"unchanged"`
	// Segmentations keep their models and their members.
	Segmentations []string `json:"segmentations"`
}

// Cut is the moment at which one shard's rows were copied.
type Cut struct {
	Clock int64 `json:"clock"`
	// Before holds, for each stream, the offset of the first record that the copy does not include.
	Before map[string]int64 `json:"before"`
}

// OrderCarry asks the generation's workers to copy their rows to the named one, or with "" withdraws the order.
func (k *Keyspace) OrderCarry(ctx context.Context, to string) error {
	if to == "" {
		return k.store.redis.HDel(ctx, k.controlKey(), "carry").Err()
	}
	return k.store.redis.HSet(ctx, k.controlKey(), "carry", to).Err()
}

// CarryOrder returns what OrderCarry recorded.
func (k *Keyspace) CarryOrder(ctx context.Context) (to string, err error) {
	stored, err := k.field(ctx, k.controlKey(), "carry")
	return string(stored), err
}
