package state

import (
	"context"
	"iter"

	"github.com/redis/go-redis/v9"

	"shoal/stages/wire"
)

// Shard is one shard's keys: its progress and outbox, its rows, and its training examples.
type Shard struct {
	redis          redis.UniversalClient
	meta           string
	Rows, Examples Hash
}

// Shard returns the keys of one shard.
func (k *Keyspace) Shard(index int) *Shard {
	client := k.store.redis
	return &Shard{client, k.key(index, "shard"), Hash{redis: client, key: k.key(index, "rows")}, Hash{redis: client, key: k.key(index, "examples")}}
}

func (s *Shard) keys() []string { return []string{s.meta, s.Rows.key, s.Examples.key} }

// Hash maps a shard's users to bytes. Only a commit writes to it.
type Hash struct {
	redis redis.UniversalClient
	key   string
	// owner, unless nil, fences every read. Otherwise a former owner could read its successor's rows, and
	// then commit them on a replica that never heard of the successor, counting their events twice.
	owner *Owner
}

func read[C redis.Cmder](ctx context.Context, h Hash, command func(redis.Cmdable) C) (reply C, err error) {
	if h.owner == nil {
		reply = command(h.redis)
		return reply, reply.Err()
	}
	var claim *redis.SliceCmd
	_, err = h.redis.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		reply, claim = command(tx), tx.HMGet(ctx, h.owner.meta, "token", "commit")
		return nil
	})
	if err == nil && (text(claim.Val()[0]) != h.owner.token || number(claim.Val()[1]) != h.owner.commit) {
		err = ErrFenced
	}
	return reply, err
}

// Get returns each user's value, empty where there is none. Values must not be written to.
func (h Hash) Get(ctx context.Context, users []string) ([][]byte, error) {
	if len(users) == 0 {
		return nil, nil
	}
	replies, err := read(ctx, h, func(c redis.Cmdable) *redis.SliceCmd { return c.HMGet(ctx, h.key, users...) })
	values := make([][]byte, len(replies.Val()))
	for i, reply := range replies.Val() {
		values[i] = wire.View(text(reply))
	}
	return values, err
}

// Page is some users and their values.
type Page []string

// All yields each user and value, which must not be written to.
func (p Page) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(user, value []byte) bool) {
		for i := 0; i+1 < len(p) && yield(wire.View(p[i]), wire.View(p[i+1])); i += 2 {
		}
	}
}

// Len is the number of users.
func (p Page) Len() int { return len(p) / 2 }

// Scan returns about count users, and the cursor to go on from, which is 0 at the end.
// A whole scan gives every user who was there throughout, a few of them twice.
func (h Hash) Scan(ctx context.Context, cursor uint64, count int) (Page, uint64, error) {
	reply, err := read(ctx, h, func(c redis.Cmdable) *redis.ScanCmd { return c.HScan(ctx, h.key, cursor, "", int64(count)) })
	page, next := reply.Val()
	return page, next, err
}

const pageSize = 2000

// Each visits every user once. It keeps the ids that it has seen in memory.
func (h Hash) Each(ctx context.Context, visit func(user, value []byte) error) error {
	seen := map[string]struct{}{}
	for cursor := uint64(0); ; {
		page, next, err := h.Scan(ctx, cursor, pageSize)
		if err != nil {
			return err
		}
		for user, value := range page.All() {
			if _, again := seen[wire.String(user)]; again {
				continue
			}
			seen[wire.String(user)] = struct{}{}
			if err := visit(user, value); err != nil {
				return err
			}
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

// Draw returns up to count distinct users at random.
func (h Hash) Draw(ctx context.Context, count int) (Page, error) {
	drawn, err := h.redis.HRandFieldWithValues(ctx, h.key, count).Result()
	page := make(Page, 0, 2*len(drawn))
	for _, pair := range drawn {
		page = append(page, pair.Key, pair.Value)
	}
	return page, err
}
