package state

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Shard is one shard's keys: a hash with its claim, progress and outbox, and three tables.
type Shard struct {
	redis redis.UniversalClient
	// prefix starts every key, and meta is the key of the hash.
	prefix, meta string
	// owner, unless nil, fences every read. Otherwise a former owner could read its successor's rows, and
	// then commit them on a replica that never heard of the successor, counting their events twice.
	owner *Owner
}

// Shard returns the keys of one shard.
func (k *Keyspace) Shard(index int) *Shard {
	return &Shard{redis: k.store.redis, prefix: k.key(index, ""), meta: k.key(index, "shard")}
}

func (s *Shard) keys() []string {
	keys := []string{s.meta}
	for _, table := range tables {
		for _, name := range stripeNames[table] {
			keys = append(keys, s.prefix+name)
		}
	}
	return keys
}

// read runs some commands atomically.
func (s *Shard) read(ctx context.Context, queue func(tx redis.Pipeliner)) error {
	var claim *redis.SliceCmd
	commands, err := s.redis.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		queue(tx)
		if s.owner != nil {
			claim = tx.HMGet(ctx, s.meta, "token", "commit")
		}
		return nil
	})
	if err != nil || s.owner == nil {
		return causeOf(err, commands)
	}
	if !s.owner.isCurrent(claim.Val()) {
		return ErrFenced
	}
	return nil
}

// causeOf looks behind an aborted transaction's error for the refusal that aborted it.
func causeOf(err error, commands []redis.Cmder) error {
	if !redis.IsExecAbortError(err) {
		return err
	}
	for _, command := range commands {
		if cause := command.Err(); cause != nil && !redis.IsExecAbortError(cause) {
			return cause
		}
	}
	return err
}
