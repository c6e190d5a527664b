package fold

import (
	"encoding/binary"
	"fmt"

	"shoal/internal/wire"
	"shoal/stages/assign"
)

// A head is stored as:
//
//	format, version, when it was scored, the segments
//	the models that scored it, when each segment was entered and the one before, the pending moves, Extra
//	the aggregates
const rowFormat = 2

// Stored is the head of a user's row.
type Stored struct {
	// Version is that of the user's last change, or 0 if there is none or a tombstone has followed it.
	Version int64
	// Segments and Pending are by slot.
	Segments []assign.ID
	Pending  []assign.Pending
	// Extra is for the panel. A row is kept for as long as it has any.
	Extra []byte

	scoredAt int64  // in seconds; the time at which Segments were worked out for this state, or 0 if they were not
	scoredBy int    // the number of the set that they came from then, or 0 if that is not known
	stays    []byte // packed, as few events need them
	state    []byte
}

// Stay says how a user came to be in their segment of one segmentation.
type Stay struct {
	// Entered is the time of the move, in seconds since the Unix epoch, or 0 if it is not known.
	Entered int64
	// Previous is the segment that they left then, or 0.
	Previous assign.ID
}

// Read unpacks a head, reusing s's memory and pointing into head. An empty head is an unknown user.
// A reader that has not yet seen a newly added segmentation leaves it out.
func (s *Stored) Read(head []byte, slots int) error {
	s.Segments = append(s.Segments[:0], make([]assign.ID, slots)...)
	s.Pending = append(s.Pending[:0], make([]assign.Pending, slots)...)
	if len(head) == 0 {
		*s = Stored{Segments: s.Segments, Pending: s.Pending}
		return nil
	}
	r := wire.NewReader(head)
	format := r.Byte()
	if format != rowFormat {
		return fmt.Errorf("a row has format %d, and this Shoal reads format %d", format, rowFormat)
	}
	s.Version = int64(r.Uint())
	s.scoredAt = r.Int()
	for slot := range r.Count() {
		id := assign.ID(r.Uint())
		if slot < slots {
			s.Segments[slot] = id
		}
	}
	s.scoredBy = int(r.Small())
	s.stays = r.Bytes()
	for range r.Count() {
		slot := r.Uint()
		move := assign.Pending{To: assign.ID(r.Uint()), Since: r.Int(), Cause: r.Byte()}
		if slot < uint64(slots) {
			s.Pending[slot] = move
		}
	}
	s.Extra = r.Bytes()
	s.state = r.Rest()
	return r.Err()
}

// Append packs the head.
func (s *Stored) Append(dst []byte) []byte { return append(s.appendFront(dst), s.state...) }

// appendFront packs all that comes before the aggregates.
func (s *Stored) appendFront(dst []byte) []byte {
	dst = wire.AppendUint(append(dst, rowFormat), uint64(s.Version))
	dst = wire.AppendUint(dst, wire.Zigzag(s.scoredAt))
	dst = binary.AppendUvarint(dst, uint64(len(s.Segments)))
	for _, id := range s.Segments {
		dst = binary.AppendUvarint(dst, uint64(id))
	}
	dst = binary.AppendUvarint(dst, uint64(s.scoredBy))
	dst = wire.AppendBytes(dst, s.stays)
	var waiting uint64
	for _, move := range s.Pending {
		if move.Waiting() {
			waiting++
		}
	}
	dst = binary.AppendUvarint(dst, waiting)
	for slot, move := range s.Pending {
		if move.Waiting() {
			dst = binary.AppendUvarint(dst, uint64(slot))
			dst = binary.AppendUvarint(dst, uint64(move.To))
			dst = append(binary.AppendVarint(dst, move.Since), move.Cause)
		}
	}
	return wire.AppendBytes(dst, s.Extra)
}

// History appends a Stay for each slot.
func (s *Stored) History(dst []Stay) []Stay {
	r, entered := wire.NewReader(s.stays), int64(0)
	for range s.Segments {
		if r.Len() == 0 {
			dst = append(dst, Stay{})
			continue
		}
		entered += r.Int()
		dst = append(dst, Stay{Entered: entered, Previous: assign.ID(r.Uint())})
	}
	return dst
}

func appendStays(dst []byte, stays []Stay) []byte {
	for len(stays) > 0 && stays[len(stays)-1] == (Stay{}) {
		stays = stays[:len(stays)-1]
	}
	var entered int64
	for _, stay := range stays {
		dst = binary.AppendVarint(dst, stay.Entered-entered)
		dst = binary.AppendUvarint(dst, uint64(stay.Previous))
		entered = stay.Entered
	}
	return dst
}
