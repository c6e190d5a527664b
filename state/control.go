package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

// ErrFrozen says that a promotion has stopped this generation's trainer for the term.
var ErrFrozen = errors.New("the trainer is frozen for a promotion")

// Control is what the trainer tells the workers, and remembers for its successor.
type Control struct {
	// Revision identifies the stored control that this one was read as, or last saved as.
	Revision string `json:"-"`
	// Epoch differs whenever Clock, ReadUntil or Model does. It is 0 until the first barrier has passed.
	Epoch int64 `json:"epoch"`
	// Edition is that of the spec which the trainer has acted on.
	Edition int `json:"edition,omitempty"`
	// Urgent is the epoch up to which shards must sweep at full speed.
	Urgent int64 `json:"rush"`
	Clock  int64 `json:"clock"`
	// Horizon is a time that Clock will never go back past. Read it with EarliestClock.
	Horizon *int64 `json:"horizon,omitempty"`
	// ReadUntil is a time before which every record that was sent has been folded. It is 0 if no id can expire.
	ReadUntil int64 `json:"read_until,omitempty"`
	// Models are the last few, the current one first.
	Models []ModelRef `json:"models,omitempty"`
	// Answered is the last request that has had its barrier.
	Answered int64 `json:"answered"`
	// Notes say why a segmentation waits or is skipped, and what needs attention.
	Notes []string `json:"notes,omitempty"`
	// Alarms name the source topics on which nearly every record is being rejected.
	Alarms map[string]string `json:"alarms,omitempty"`
	// Judged holds each topic's tally when its alarm was last raised or cleared.
	Judged map[string]Tally `json:"judged,omitempty"`

	// Seen is the population at the last round, and Refit at the last refit.
	Seen  Census `json:"seen"`
	Refit Refit  `json:"refit"`
	// Pinned holds the models still.
	Pinned bool `json:"pinned,omitempty"`
	// Scrubbed is the offset of the erasures topic up to which forgotten users have been taken out of the models.
	Scrubbed int64 `json:"scrubbed,omitempty"`
	// Released is the offset of the generation's rejects topic up to which they have become dead letters.
	Released int64 `json:"released,omitempty"`
	// Matched is the term for which a promotion has given the segments their live ids.
	Matched int64 `json:"matched,omitempty"`
}

// EarliestClock is the earliest that the clock can still become, so rows must keep what counts at that time.
// A control from before the clock could go back has no horizon.
func (c *Control) EarliestClock() int64 {
	if c.Horizon == nil {
		return c.Clock
	}
	return *c.Horizon
}

// Census is enough to tell whether anything that a model depends on has changed.
type Census struct {
	Rows   int64 `json:"rows"`
	Events int64 `json:"events"`
	Labels int64 `json:"labels"`
	Clock  int64 `json:"clock"`
}

// Refit records what the last refit saw.
type Refit struct {
	Census
	At time.Time `json:"at"`
	// Settings is a digest of the segmentations.
	Settings string `json:"settings"`
}

// ModelRef names a stored model set by its content as well as its number, which a failover could reuse.
type ModelRef struct {
	Number int       `json:"number"`
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
	// Refitted marks a first model or an adopted refit.
	Refitted bool `json:"refitted,omitempty"`
}

// Model is the current model set, or the zero ModelRef.
func (c *Control) Model() ModelRef {
	if len(c.Models) == 0 {
		return ModelRef{}
	}
	return c.Models[0]
}

func (k *Keyspace) controlKey() string { return k.key(0, "control") }
func (k *Keyspace) modelsKey() string  { return k.key(0, "models") }

// Control returns the trainer's last word, and the number of requests made of it.
func (k *Keyspace) Control(ctx context.Context) (control *Control, asked int64, err error) {
	fields, err := k.store.redis.HMGet(ctx, k.controlKey(), "control", "asked", "revision").Result()
	if err != nil {
		return nil, 0, err
	}
	control = &Control{Revision: text(fields[2])}
	if stored := text(fields[0]); stored != "" {
		if err := json.Unmarshal([]byte(stored), control); err != nil {
			return nil, 0, fmt.Errorf("the trainer's state in Redis is unreadable: %w", err)
		}
	}
	return control, number(fields[1]), nil
}

// Ask requests a barrier. It has passed once Control.Answered reaches the number returned.
func (k *Keyspace) Ask(ctx context.Context) (int64, error) {
	return k.store.redis.HIncrBy(ctx, k.controlKey(), "asked", 1).Result()
}

// Model returns a stored model set's JSON, or nil if it is no longer kept.
func (k *Keyspace) Model(ctx context.Context, ref ModelRef) ([]byte, error) {
	return k.field(ctx, k.modelsKey(), ref.Digest)
}

// Report returns the JSON of the report from the last refit, or nil.
func (k *Keyspace) Report(ctx context.Context) ([]byte, error) {
	return k.field(ctx, k.controlKey(), "report")
}

func (k *Keyspace) field(ctx context.Context, key, field string) ([]byte, error) {
	value, err := k.store.redis.HGet(ctx, key, field).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return value, err
}

// Freeze refuses the writes of this term's trainer.
func (k *Keyspace) Freeze(ctx context.Context, term int64) error {
	return k.store.redis.HSet(ctx, k.controlKey(), "frozen", term).Err()
}

var saveControl = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return 0 end
if tonumber(redis.call('HGET', KEYS[2], 'frozen') or '-1') >= tonumber(ARGV[2]) then return -1 end
local revision = redis.call('HGET', KEYS[2], 'revision') or ''
if revision == ARGV[4] then return 1 end
if revision ~= ARGV[3] then return 0 end
local stored = redis.call('HKEYS', KEYS[3])
redis.call('HSET', KEYS[2], 'revision', ARGV[4], 'control', ARGV[5])
if ARGV[6] ~= '' then redis.call('HSET', KEYS[2], 'report', ARGV[6]) end
if ARGV[7] ~= '' then redis.call('HSET', KEYS[3], ARGV[8], ARGV[7]) end
local kept = {}
for i = 8, #ARGV do kept[ARGV[i]] = true end
for _, digest in ipairs(stored) do
  if not kept[digest] then redis.call('HDEL', KEYS[3], digest) end
end
return 1`)

// SaveControl writes the control, with a new model set and report unless they are empty, and drops the models
// that it no longer lists. owner holds shard 0. It is fenced too if a failover has lost the previous save.
func (k *Keyspace) SaveControl(
	ctx context.Context, owner *Owner, term int64, control *Control, model, report []byte,
) error {
	stored, err := json.Marshal(control)
	if err != nil {
		return err
	}
	revision := Digest(stored)
	args := []any{owner.token, term, control.Revision, revision, stored, report, model, Digest(model)}
	for _, ref := range control.Models {
		args = append(args, ref.Digest)
	}
	if err := k.runSave(ctx, owner, args); err != nil {
		return err
	}
	control.Revision = revision
	return nil
}

// CheckTrainer fails as SaveControl would, and writes nothing.
func (k *Keyspace) CheckTrainer(ctx context.Context, owner *Owner, term int64, revision string) error {
	return k.runSave(ctx, owner, []any{owner.token, term, revision, revision})
}

func (k *Keyspace) runSave(ctx context.Context, owner *Owner, args []any) error {
	reply := saveControl.Run(ctx, k.store.redis, []string{owner.meta, k.controlKey(), k.modelsKey()}, args...)
	if status, _ := reply.Int(); status < 0 {
		return ErrFrozen
	}
	return fenced(reply)
}

// Digest identifies stored bytes by their content.
func Digest(data []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(data)) }

// SetFailure records why a process stopped serving the generation, or with "" that one has started.
func (k *Keyspace) SetFailure(ctx context.Context, cause string) error {
	if cause == "" {
		return k.store.redis.HDel(ctx, k.controlKey(), "failure").Err()
	}
	return k.store.redis.HSet(ctx, k.controlKey(), "failure", cause).Err()
}

// Failure returns what SetFailure recorded.
func (k *Keyspace) Failure(ctx context.Context) (string, error) {
	cause, err := k.field(ctx, k.controlKey(), "failure")
	return string(cause), err
}
