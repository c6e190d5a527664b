package fold

import (
	"slices"

	"shoal/stages/assign"
)

// carriedSlots are the segmentations whose members came from the live generation.
type carriedSlots struct {
	slots   []int
	current []assign.ID // settleCarried's workspace
}

func (c *carriedSlots) any() bool         { return len(c.slots) > 0 }
func (c *carriedSlots) has(slot int) bool { return slices.Contains(c.slots, slot) }

// SetCarried names segmentations in which a Provisional folder moves users as a live one does: by the margin,
// after their wait, and noting when. They then stay in step with the generation that they were copied from.
func (f *Folder) SetCarried(segmentations []string) {
	f.carried = carriedSlots{current: make([]assign.ID, len(f.slots))}
	for slot, name := range f.slots {
		if slices.Contains(segmentations, name) {
			f.carried.slots = append(f.carried.slots, slot)
		}
	}
}

// settleCarried places the user afresh in the other segmentations, and reports whether their pending moves changed.
func (f *Folder) settleCarried(user []byte) (pendingChanged bool) {
	for _, slot := range f.carried.slots {
		f.carried.current[slot] = f.head.Segments[slot]
	}
	return f.assigner.Settle(user, f.result.values, f.result.At, f.carried.current, f.head.Pending, f.next)
}
