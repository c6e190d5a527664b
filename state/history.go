package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"shoal/stages/assign"
	"shoal/stages/describe"
)

// Moment is a generation's counts at one wall-clock time.
type Moment struct {
	At time.Time `json:"at"`
	// Generation says whose counts these are, since the history goes on across a promotion.
	Generation string `json:"generation,omitempty"`
	Users      int64  `json:"users"`
	Events     int64  `json:"events"`
	// Sizes is indexed by segmentation, then segment id.
	Sizes map[string]map[string]int64 `json:"sizes"`
}

// Span is a stretch of history, which keeps the first Moment of each of its latest steps.
type Span struct {
	Name  string
	Step  time.Duration
	Steps int
}

// Spans are those kept, the finest first.
var Spans = []Span{{"10m", 5 * time.Second, 120}, {"24h", 10 * time.Minute, 144}, {"30d", 6 * time.Hour, 120}}

func (k *Keyspace) historyKey(span Span) string { return k.key(0, "history:"+span.Name) }

func (k *Keyspace) movementKey() string { return k.key(0, "history:movement") }

func (k *Keyspace) historyKeys() []string { return append(k.spanKeys(), k.movementKey()) }

func (k *Keyspace) spanKeys() []string {
	keys := make([]string, len(Spans))
	for i, span := range Spans {
		keys[i] = k.historyKey(span)
	}
	return keys
}

// Each span is a sorted set of moments, scored by step. The claim keeps a late write from outliving its generation.
var addMoment = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return 0 end
for i = 2, #KEYS do
  local step, expired = ARGV[2 * i - 1], ARGV[2 * i]
  if redis.call('ZCOUNT', KEYS[i], step, step) == 0 then
    redis.call('ZADD', KEYS[i], step, ARGV[2])
    redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', expired)
  end
end
return 1`)

// AddMoment adds m to each span that has none for its step. owner holds shard 0.
func (k *Keyspace) AddMoment(ctx context.Context, owner *Owner, m Moment) error {
	stored, err := json.Marshal(m)
	if err != nil {
		return err
	}
	args := []any{owner.token, stored}
	for _, span := range Spans {
		step := m.At.UnixNano() / int64(span.Step)
		args = append(args, step, step-int64(span.Steps))
	}
	return fenced(addMoment.Run(ctx, k.store.redis, append([]string{owner.meta}, k.spanKeys()...), args...))
}

var setMovement = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[2])
return 1`)

// SetMovement stores the history of moves between segments. owner holds shard 0.
func (k *Keyspace) SetMovement(ctx context.Context, owner *Owner, movement describe.Movements) error {
	stored, err := json.Marshal(movement)
	if err != nil {
		return err
	}
	return fenced(setMovement.Run(ctx, k.store.redis, []string{owner.meta, k.movementKey()}, owner.token, stored))
}

// Movement returns what SetMovement stored, which is empty at first.
func (k *Keyspace) Movement(ctx context.Context) (describe.Movements, error) {
	movement := describe.Movements{}
	stored, err := k.store.redis.Get(ctx, k.movementKey()).Bytes()
	if errors.Is(err, redis.Nil) {
		return movement, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(stored, &movement); err != nil {
		return nil, fmt.Errorf("the history of moves in Redis is unreadable: %w", err)
	}
	return movement, nil
}

var setMoments = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return 0 end
redis.call('UNLINK', KEYS[2])
for i = 2, #ARGV, 2 do redis.call('ZADD', KEYS[2], ARGV[i], ARGV[i + 1]) end
return 1`)

// InheritHistory replaces the generation's history with that of the one which it is about to succeed.
func (k *Keyspace) InheritHistory(ctx context.Context, owner *Owner, live *Keyspace) error {
	for _, span := range Spans {
		moments, err := k.store.redis.ZRangeWithScores(ctx, live.historyKey(span), 0, -1).Result()
		if err != nil {
			return err
		}
		args := []any{owner.token}
		for _, moment := range moments {
			args = append(args, moment.Score, moment.Member)
		}
		keys := []string{owner.meta, k.historyKey(span)}
		if err := fenced(setMoments.Run(ctx, k.store.redis, keys, args...)); err != nil {
			return err
		}
	}
	movement, err := live.Movement(ctx)
	if err != nil {
		return err
	}
	return k.SetMovement(ctx, owner, movement)
}

// History returns a span's moments, oldest first.
func (k *Keyspace) History(ctx context.Context, span Span) ([]Moment, error) {
	stored, err := k.store.redis.ZRange(ctx, k.historyKey(span), 0, -1).Result()
	if err != nil {
		return nil, err
	}
	moments := make([]Moment, len(stored))
	for i := range stored {
		if err := json.Unmarshal([]byte(stored[i]), &moments[i]); err != nil {
			return nil, fmt.Errorf("the history in Redis is unreadable: %w", err)
		}
	}
	return moments, nil
}

// largestSegments bounds a Moment: it holds the sizes of only so many of a segmentation's segments.
const largestSegments = 32

// Now returns the generation's counts as they stand. slots names the segmentations in the rows' order.
func (k *Keyspace) Now(ctx context.Context, slots []string) (Moment, error) {
	shards, err := k.Progress(ctx)
	if err != nil {
		return Moment{}, err
	}
	census := Count(shards)
	now := Moment{
		At:         time.Now().UTC(),
		Generation: k.name,
		Users:      census.Rows,
		Events:     census.Events,
		Sizes:      map[string]map[string]int64{},
	}
	for name, sizes := range Sizes(shards, slots) {
		ids := slices.SortedFunc(maps.Keys(sizes), func(a, b assign.ID) int {
			return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b))
		})
		now.Sizes[name] = map[string]int64{}
		for _, id := range ids[:min(len(ids), largestSegments)] {
			now.Sizes[name][id.String()] = sizes[id]
		}
	}
	return now, nil
}
