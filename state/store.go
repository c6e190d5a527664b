// Package state is everything that Shoal keeps in Redis. Each write is one idempotent script or
// command under one hash tag, so it can be retried after a lost reply and works on a cluster.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// keyFormat changes when the layout of the keys does.
const keyFormat = 2

// ErrFenced says that another owner has the shard, or that Redis has lost this owner's commits.
var ErrFenced = errors.New("no longer the shard's owner")

// Store is one pipeline's state.
type Store struct {
	redis    redis.UniversalClient
	pipeline string
}

// Open returns the state of the named pipeline, which need not exist yet.
func Open(client redis.UniversalClient, pipeline string) *Store {
	return &Store{redis: client, pipeline: pipeline}
}

func (s *Store) key(shard int, parts ...string) string {
	return fmt.Sprintf("shoal:%d:{%s:%d}:%s", keyFormat, s.pipeline, shard, strings.Join(parts, ":"))
}

// Pipeline is the pipeline's name.
func (s *Store) Pipeline() string { return s.pipeline }

// Keyspace is the state of one generation.
type Keyspace struct {
	store  *Store
	name   string
	shards int
}

// Keyspace returns the state of a generation.
func (s *Store) Keyspace(g *Generation) *Keyspace { return &Keyspace{s, g.Name, g.Spec.Shards} }

func (k *Keyspace) key(shard int, name string) string { return k.store.key(shard, k.name, name) }

// Delete removes all of the generation's keys.
func (k *Keyspace) Delete(ctx context.Context) error {
	_, err := k.store.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for index := range k.shards {
			pipe.Unlink(ctx, k.Shard(index).keys()...)
		}
		pipe.Unlink(ctx, k.controlKey(), k.modelsKey(), k.ordersKey(), k.positionsKey(), k.retriesKey())
		pipe.Unlink(ctx, k.historyKeys()...)
		return nil
	})
	return err
}

// Retriable reports whether a call that failed with err may succeed later. A full Redis counts
// as retriable: the pipeline pauses until there is room.
func Retriable(err error) bool {
	var refusal redis.Error
	if !errors.As(err, &refusal) {
		return isNetwork(err)
	}
	return slices.ContainsFunc(
		retriableRefusals,
		func(word string) bool { return strings.Contains(refusal.Error(), word) },
	)
}

var retriableRefusals = []string{
	"OOM", "LOADING", "READONLY", "BUSY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MISCONF", "NOREPLICAS",
	"MOVED", "ASK", "max number of clients",
}

func text(reply any) string {
	value, _ := reply.(string)
	return value
}

// KeyPattern matches every key of a pipeline.
func KeyPattern(pipeline string) string { return "shoal:*:{" + pipeline + ":*" }
