package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"shoal/internal/retry"
	"shoal/internal/wire"
	"shoal/stages/formatone"
	"shoal/state"
)

const (
	pageSize = 2000
	// rivalPatience is how long another process may go without moving a row before this one takes over.
	rivalPatience = 2 * time.Second
)

// oldShard is one shard in format 1: a hash of its progress, one of rows and one of examples.
type oldShard struct {
	redis                redis.UniversalClient
	meta, rows, examples string
	target               *state.Shard
	converter            *formatone.Converter
	progress             *progress
}

// The seal outlasts the migration, so that a paused process of the earlier release can never claim the shard.
var sealForGood = redis.NewScript(`
redis.call('HDEL', KEYS[1], 'token')
redis.call('HSET', KEYS[1], 'sealed', '1000000000')
return redis.call('HLEN', KEYS[2])`)

// seal fences out the shard's owner, and counts its rows.
func (s *oldShard) seal(ctx context.Context) (int64, error) {
	return sealForGood.Run(ctx, s.redis, []string{s.meta, s.rows}).Int64()
}

// move reports whether the shard is done. If another process has claimed it meanwhile, it lets that one go on.
func (s *oldShard) move(ctx context.Context) (done bool, err error) {
	pending, err := s.redis.HExists(ctx, s.meta, "progress").Result()
	if err != nil || !pending {
		return true, err
	}
	err = s.claimAndMove(ctx)
	if errors.Is(err, state.ErrFenced) {
		return false, s.outwaitRival(ctx)
	}
	return true, err
}

// claimAndMove claims before it reads. Whatever it then finds in format 1 cannot be older than what format 2 holds,
// because each old entry is deleted before any worker starts.
func (s *oldShard) claimAndMove(ctx context.Context) error {
	owner, _, err := s.target.Claim(ctx, math.MaxInt32, nil)
	if err != nil {
		return err
	}
	old, err := s.redis.HGetAll(ctx, s.meta).Result()
	if err != nil || old["progress"] == "" {
		return err
	}
	var progress state.Progress
	if err := json.Unmarshal([]byte(old["progress"]), &progress); err != nil {
		return fmt.Errorf("the progress in %s is unreadable: %w", s.meta, err)
	}
	progress.Sweep = state.Sweep{} // its cursor means nothing now, so it starts again
	published, _ := strconv.ParseInt(old["published"], 10, 64)
	commit := func(writes *state.Writes) error {
		return owner.Commit(ctx, writes, &progress, published, []byte(old["outbox"]))
	}

	if err := s.moveHash(ctx, s.examples, s.putExample, commit); err != nil {
		return err
	}
	if err := s.moveHash(ctx, s.rows, s.putRow, commit); err != nil {
		return err
	}
	if err := commit(&state.Writes{}); err != nil {
		return err
	}
	return s.redis.HDel(ctx, s.meta, "progress", "outbox").Err()
}

func (s *oldShard) putRow(writes *state.Writes, user, old []byte) error {
	head, err := s.converter.Row(nil, old)
	writes.PutRow(user, head, 0)
	s.progress.moved(1)
	return err
}

func (s *oldShard) putExample(writes *state.Writes, user, old []byte) error {
	example, err := s.converter.Example(nil, old)
	writes.Put(state.Examples, user, example)
	return err
}

// moveHash deletes each page once it is committed, so Redis needs no spare memory and a later run no cursor.
func (s *oldShard) moveHash(
	ctx context.Context, key string, put func(writes *state.Writes, user, old []byte) error,
	commit func(*state.Writes) error,
) error {
	var writes state.Writes
	for cursor := uint64(0); ; {
		page, next, err := s.redis.HScan(ctx, key, cursor, "", pageSize).Result()
		if err != nil {
			return err
		}
		writes.Reset()
		var users []string
		for pair := range slices.Chunk(page, 2) {
			users = append(users, pair[0])
			if err := put(&writes, wire.View(pair[0]), wire.View(pair[1])); err != nil {
				return fmt.Errorf("user %q in %s: %w", pair[0], key, err)
			}
		}
		if len(users) > 0 {
			if err := commit(&writes); err != nil {
				return err
			}
			if err := s.redis.HDel(ctx, key, users...).Err(); err != nil {
				return err
			}
		}
		left, err := s.redis.HLen(ctx, key).Result()
		if err != nil || left == 0 {
			return err
		}
		cursor = next
	}
}

// outwaitRival returns once the shard's old rows are gone, or have stopped going.
func (s *oldShard) outwaitRival(ctx context.Context) error {
	for before := int64(math.MaxInt64); ; {
		left, err := s.redis.HLen(ctx, s.rows).Result()
		if err != nil || left == 0 || left == before {
			return err
		}
		before = left
		if err := retry.Sleep(ctx, rivalPatience); err != nil {
			return err
		}
	}
}
