package state

import (
	"context"
	"encoding/json"
	"fmt"
)

// Position is how far one source partition, or one archive, has been routed. Every record
// before Offset is in the shard topic, in the dead letters, or counted here.
type Position struct {
	Offset int64       `json:"offset"`
	Leader LeaderEpoch `json:"leader,omitzero"`
	Tally
}

// Tally counts what became of the records read. One that feeds several sources counts once.
type Tally struct {
	Accepted int64 `json:"accepted"`
	Filtered int64 `json:"filtered"`
	Skipped  int64 `json:"skipped"`
	// Rejected counts dead letters by cause.
	Rejected map[string]int64 `json:"dead_letters,omitempty"`
}

// Reject counts dead letters.
func (t *Tally) Reject(cause string, n int64) {
	if t.Rejected == nil {
		t.Rejected = map[string]int64{}
	}
	t.Rejected[cause] += n
}

// Add includes another tally.
func (t *Tally) Add(other Tally) {
	t.Accepted, t.Filtered, t.Skipped = t.Accepted+other.Accepted, t.Filtered+other.Filtered, t.Skipped+other.Skipped
	for cause, n := range other.Rejected {
		t.Reject(cause, n)
	}
}

// DeadLetters is the number of rejected records.
func (t *Tally) DeadLetters() (total int64) {
	for _, n := range t.Rejected {
		total += n
	}
	return total
}

func (k *Keyspace) positionsKey() string { return k.key(0, "positions") }

// Positions returns the position of each stream that has one.
func (k *Keyspace) Positions(ctx context.Context) (map[string]Position, error) {
	stored, err := k.store.redis.HGetAll(ctx, k.positionsKey()).Result()
	positions := make(map[string]Position, len(stored))
	for stream, value := range stored {
		var position Position
		if err := json.Unmarshal([]byte(value), &position); err != nil {
			return nil, fmt.Errorf("the position of %s in Redis is unreadable: %w", stream, err)
		}
		positions[stream] = position
	}
	return positions, err
}

// SavePositions needs no fence: whichever router writes a position, all before it has been routed.
func (k *Keyspace) SavePositions(ctx context.Context, positions map[string]*Position) error {
	fields := make([]any, 0, 2*len(positions))
	for stream, position := range positions {
		stored, err := json.Marshal(position)
		if err != nil {
			return err
		}
		fields = append(fields, stream, stored)
	}
	return k.store.redis.HSet(ctx, k.positionsKey(), fields...).Err()
}
