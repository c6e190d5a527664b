package fold

import (
	"encoding/binary"
	"fmt"

	"shoal/stages/assign"
	"shoal/stages/wire"
)

const rowFormat = 1

// Stored is a user's row as Redis holds it.
type Stored struct {
	// Version is that of the user's last change, or 0.
	Version int64
	// Segments are by slot.
	Segments []assign.ID
	scoredAt int64 // in seconds; the time at which Segments were last worked out and stored
	state    []byte
}

// Read unpacks a row, reusing s's memory and pointing into row. An empty row is an unknown user.
func (s *Stored) Read(row []byte, slots int) error {
	*s = Stored{Segments: append(s.Segments[:0], make([]assign.ID, slots)...)}
	if len(row) == 0 {
		return nil
	}
	r := wire.NewReader(row)
	if format := r.Byte(); format != rowFormat {
		return fmt.Errorf("a row has format %d, which needs a newer Shoal", format)
	}
	s.Version, s.scoredAt = int64(r.Uint()), r.Int()
	for slot := range r.Count() {
		// A reader that has not yet seen a newly added segmentation leaves it out.
		if id := assign.ID(r.Uint()); slot < slots {
			s.Segments[slot] = id
		}
	}
	s.state = r.Rest()
	return r.Err()
}

// Append packs the row.
func (s *Stored) Append(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendUvarint(append(dst, rowFormat), uint64(s.Version)), s.scoredAt)
	dst = binary.AppendUvarint(dst, uint64(len(s.Segments)))
	for _, id := range s.Segments {
		dst = binary.AppendUvarint(dst, uint64(id))
	}
	return append(dst, s.state...)
}
