package batch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"shoal/stages/fold"
	"shoal/stages/userdata"
)

// listed is a user's place in a subshard's packed rows.
type listed struct {
	// high and low hold the id's length and first bytes, which settle most comparisons without reading it.
	high, low    uint64
	subshard, at uint32
}

// arrange sorts the users by id, shorter ids first so that 9 comes before 10. It uses up the subshards' tables.
func (s *store) arrange(ctx context.Context) (int, error) {
	starts := make([]int, len(s.subshards)+1)
	for i := range s.subshards {
		starts[i+1] = starts[i] + s.subshards[i].rows.Len()
	}
	s.order = make([]listed, starts[len(s.subshards)])
	err := inPieces(ctx, len(s.subshards), func() (worker, error) {
		var packed userdata.Entries
		return worker{work: func(i int) error {
			p, next := &s.subshards[i], starts[i]
			packed = packed[:0]
			for user, row := range p.rows.All() {
				var head [16]byte
				binary.BigEndian.PutUint16(head[:], uint16(len(user)))
				copy(head[2:], user)
				s.order[next] = listed{
					high:     binary.BigEndian.Uint64(head[:]),
					low:      binary.BigEndian.Uint64(head[8:]),
					subshard: uint32(i),
					at:       uint32(len(packed)),
				}
				packed.Add(user, row)
				next++
			}
			p.packed, p.rows = slices.Clone(packed), userdata.Table{}
			return nil
		}}, nil
	})
	if err != nil {
		return 0, err
	}
	slices.SortFunc(s.order, func(a, b listed) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		} else if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		first, _ := s.unpack(a)
		second, _ := s.unpack(b)
		return bytes.Compare(first, second)
	})
	return len(s.order), nil
}

func (s *store) unpack(l listed) (user, row []byte) {
	user, row, _ = s.subshards[l.subshard].packed[l.at:].Cut()
	return user, row
}

func (s *store) newReader() reader {
	folder := s.newFolder()
	var members []fold.Member
	return func(from, to int, visit func(member)) error {
		// The rows are scattered, and a tight loop waits for many of them at once.
		members = members[:0]
		for _, l := range s.order[from:to] {
			user, row := s.unpack(l)
			members = append(members, fold.Member{User: user, Row: row})
		}
		for _, m := range members {
			stored, values, err := folder.Read(m.User, m.Row)
			if err != nil {
				return err
			}
			visit(member{m.User, values, stored.Segments})
		}
		return nil
	}
}
