package state

import (
	"context"
	"crypto/rand"
	"strings"
)

// Pin is a standing order to hold the models still, or to let them learn again.
type Pin struct {
	// ID differs for each order, so that the trainer carries it out once.
	ID   string
	Hold bool
	// Model is the JSON of the set to hold, or empty for the current one.
	Model []byte
}

// SetPin replaces the standing order.
func (b *Build) SetPin(ctx context.Context, hold bool, model []byte) error {
	return b.store.redis.HSet(ctx, b.controlKey(), "pin", rand.Text(), "pin-hold", hold, "pin-model", model).Err()
}

// Pin returns the standing order, unless its id is done.
func (b *Build) Pin(ctx context.Context, done string) (*Pin, error) {
	if id, err := b.field(ctx, b.controlKey(), "pin"); err != nil || len(id) == 0 || string(id) == done {
		return nil, err
	}
	fields, err := b.store.redis.HMGet(ctx, b.controlKey(), "pin", "pin-hold", "pin-model").Result()
	if err != nil {
		return nil, err
	}
	return &Pin{ID: text(fields[0]), Hold: text(fields[1]) == "1", Model: []byte(text(fields[2]))}, nil
}

// Name is a lasting name that a person gave to the segment with that key.
type Name struct{ Segmentation, Key, Text string }

// SetName stores a name for the trainer to apply.
func (b *Build) SetName(ctx context.Context, name Name) error {
	return b.store.redis.HSet(ctx, b.namesKey(), name.Key+" "+name.Segmentation, name.Text).Err()
}

// Names returns every name given, in no order.
func (b *Build) Names(ctx context.Context) ([]Name, error) {
	stored, err := b.store.redis.HGetAll(ctx, b.namesKey()).Result()
	names := make([]Name, 0, len(stored))
	for field, text := range stored {
		at := strings.LastIndexByte(field, ' ')
		names = append(names, Name{Segmentation: field[at+1:], Key: field[:max(at, 0)], Text: text})
	}
	return names, err
}
