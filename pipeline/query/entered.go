package query

import (
	"time"

	"shoal/internal/results"
	"shoal/stages/assign"
	"shoal/stages/fold"
)

// Entered says how a user came to be in a segment.
type Entered struct {
	// At is the time of the move on the pipeline's clock. It is absent if the move came before it was recorded.
	At time.Time `json:"at,omitzero"`
	// Previous is the segment that the user left then. It has no name once it has been retired.
	Previous     assign.ID `json:"previous,omitempty"`
	PreviousName string    `json:"previous_name,omitempty"`
}

func enteredAt(stay fold.Stay) time.Time {
	if stay.Entered == 0 {
		return time.Time{}
	}
	return time.Unix(stay.Entered, 0).UTC()
}

// entered gives an Entered for each segmentation in which the user has a segment.
func (v *View) entered(stored *fold.Stored) map[string]Entered {
	all := map[string]Entered{}
	for slot, stay := range stored.History(nil) {
		if stored.Segments[slot] == 0 {
			continue
		}
		name := v.Generation.Slots[slot]
		all[name] = Entered{At: enteredAt(stay), Previous: stay.Previous, PreviousName: v.Set().Name(name, stay.Previous)}
	}
	return all
}

func exportEntered(block *results.Block, user string, stored *fold.Stored) {
	var room [8]fold.Stay
	for slot, stay := range stored.History(room[:0]) {
		if segment := stored.Segments[slot]; segment != 0 {
			block.AddEntered(user, slot, segment, stay.Previous, enteredAt(stay))
		}
	}
}
