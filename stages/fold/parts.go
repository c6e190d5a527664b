package fold

import (
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/paged"
)

// A user's row is a head and, once they have a long history, numbered parts.
type (
	// Part is one of those parts.
	Part = paged.Part
	// Parts fetches them.
	Parts = paged.Loader
	// Shard gives a Folder the parts of one shard's users, and the keys that they share.
	Shard = paged.Shard
)

// FirstPanelPart is the first part number that belongs to the panel. A Folder never loads those.
const FirstPanelPart = paged.NumberLimit

// NewShard returns a Shard that has loaded nothing yet.
func NewShard(parts Parts) *Shard { return paged.NewShard(parts) }

// Needs appends the parts that Apply is likely to load, so that those of many users can be fetched together.
func (f *Folder) Needs(dst []uint32, head []byte, events Events) []uint32 {
	if !f.openForNeeds(head) {
		return dst
	}
	start := len(dst)
	for e := range events.all {
		dst = f.earlier.NeedsToFold(dst, e)
	}
	dst = f.earlier.NeedsToExpire(dst, min(f.Horizon, f.Clock), f.ReadUntil)
	if f.assigner != nil {
		dst = f.earlier.NeedsToScore(dst, f.Clock)
	}
	return withoutRepeats(dst, start)
}

// NeedsToRead appends the parts that Read loads. They are never those of ids.
func (f *Folder) NeedsToRead(dst []uint32, head []byte) []uint32 {
	if !f.openForNeeds(head) {
		return dst
	}
	return withoutRepeats(f.earlier.NeedsToDerive(dst, f.Clock), len(dst))
}

// openForNeeds reports whether the head has parts. A damaged one has none, and fails when it is used.
func (f *Folder) openForNeeds(head []byte) bool {
	if f.peeked.Read(head, 0) != nil || !aggregate.HasParts(f.peeked.state) {
		return false
	}
	return f.earlier.Load(f.peeked.state) == nil
}

func withoutRepeats(numbers []uint32, from int) []uint32 {
	slices.Sort(numbers[from:])
	return numbers[:from+len(slices.Compact(numbers[from:]))]
}
