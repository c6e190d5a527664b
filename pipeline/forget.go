package pipeline

import (
	"context"
	"encoding/json"

	"shoal/pipeline/broker"
	"shoal/stages/fold"
)

// Forget records that a user's events so far must count in no generation, now or in any replay.
// Each generation erases the user before it folds anything more; Wait returns once it has.
func (v *View) Forget(ctx context.Context, user string) error {
	row, err := v.row(ctx, user)
	if err != nil {
		return err
	}
	f := v.folder()
	defer v.folders.Put(f)
	f.Clock = nowMicros()
	if _, _, err := f.Read([]byte(user), row); err != nil {
		return err
	}
	erasure := fold.NewErasure([]byte(user), f.ReadAt()) // an event dated ahead of the wall clock goes too
	value, err := json.Marshal(erasure)
	if err != nil {
		return err
	}
	return v.produceAll(ctx, broker.Partition{Topic: erasuresTopic(v.name)}, []broker.Message{{Key: []byte(erasure.Digest), Value: value}})
}
