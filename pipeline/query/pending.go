package query

import (
	"time"

	"shoal/stages/assign"
	"shoal/stages/fold"
)

// PendingMove is a move that is right, and will be published if it stays right until it is due.
type PendingMove struct {
	// To is empty for a user who would be left with no segment.
	To   assign.ID `json:"to"`
	Name string    `json:"name"`
	// Since and Due are on the pipeline's clock.
	Since time.Time `json:"since"`
	Due   time.Time `json:"due"`
}

func (v *View) pendingMoves(stored *fold.Stored) map[string]PendingMove {
	moves := map[string]PendingMove{}
	for slot, pending := range stored.Pending {
		segmentation := v.Generation.Slots[slot]
		model := v.Set().Model(segmentation)
		if !pending.Waiting() || model == nil {
			continue
		}
		moves[segmentation] = PendingMove{
			To:    pending.To,
			Name:  v.Set().Name(segmentation, pending.To),
			Since: time.Unix(pending.Since, 0).UTC(),
			Due:   pending.Due(model),
		}
	}
	return moves
}
