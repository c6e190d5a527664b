package control

import (
	"context"
	"encoding/json"
	"fmt"

	"shoal/internal/retry"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/state"
)

// Snapshot is what the trainer had decided at one moment. It is immutable.
type Snapshot struct {
	Control *state.Control
	Set     *assign.Set
	// Asked counts the requests for a barrier.
	Asked int64

	// Only a Feed's snapshots have these.

	// Ledger is as much of the erasures topic as has been read.
	Ledger
	// Stale is closed when there is a later snapshot.
	Stale chan struct{}
}

// Clock is the pipeline's clock, or aggregate.NoTime before the first barrier.
func (s *Snapshot) Clock() int64 {
	if s.Control.Epoch == 0 {
		return aggregate.NoTime
	}
	return s.Control.Clock
}

// Horizon is the earliest that Clock can still become. Rows must keep whatever could affect a feature then.
func (s *Snapshot) Horizon() int64 {
	if s.Control.Epoch == 0 {
		return aggregate.NoTime
	}
	return s.Control.EarliestClock()
}

// ReadSnapshot reads a generation's control and models. It reuses the models of known, if any, when they are the same.
func ReadSnapshot(ctx context.Context, keys *state.Keyspace, known *Snapshot) (*Snapshot, error) {
	for {
		control, asked, err := keys.Control(ctx)
		if err != nil {
			return nil, err
		}
		snapshot := &Snapshot{Control: control, Asked: asked}
		digest := control.Model().Digest
		if digest == "" {
			return snapshot, nil
		}
		if known != nil && known.Control.Model().Digest == digest {
			snapshot.Set = known.Set
			return snapshot, nil
		}
		snapshot.Set, err = ReadSet(ctx, keys, control.Model())
		if err != nil || snapshot.Set != nil {
			return snapshot, err
		}
		// The models were replaced between the two reads.
		if err := retry.Sleep(ctx, FeedPace); err != nil {
			return nil, err
		}
	}
}

// ReadSet reads a stored model set. It returns nil if the set is no longer kept.
func ReadSet(ctx context.Context, keys *state.Keyspace, ref state.ModelRef) (*assign.Set, error) {
	stored, err := keys.Model(ctx, ref)
	if err != nil || stored == nil {
		return nil, err
	}
	set := &assign.Set{}
	if err := json.Unmarshal(stored, set); err != nil {
		return nil, fmt.Errorf("not a Shoal model: %w", err)
	}
	return set, nil
}
