package describe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
)

// Snapshot remembers the sample's segments for the next report. It holds hashes of the users' ids, not the ids.
type Snapshot struct {
	users    []uint64
	segments map[string][]assign.ID
	shows    map[string]*affinity.Model
}

// Move counts the users, sampled both times, who went from one segment to another or stayed. Either may be none.
type Move struct {
	From  assign.ID `json:"from"`
	To    assign.ID `json:"to"`
	Users int       `json:"users"`
}

// Remember returns the snapshot that Describe would, without making a report.
func Remember(in Input) *Snapshot {
	s := &Snapshot{
		users:    make([]uint64, len(in.Users)),
		segments: map[string][]assign.ID{},
		shows:    map[string]*affinity.Model{},
	}
	for i := range in.Users {
		s.users[i] = xxhash.Sum64String(in.Users[i].ID)
	}
	for slot, name := range in.Slots {
		switch model := in.Set.Model(name); {
		case model == nil:
		case model.Parts[0].Affinity != nil:
			s.shows[name] = model.Parts[0].Affinity
		default:
			ids := make([]assign.ID, len(in.Users))
			for i := range ids {
				ids[i] = in.Segments[i][slot]
			}
			s.segments[name] = ids
		}
	}
	return s
}

func (s *Snapshot) find(users []feature.User) []int32 {
	if s == nil {
		return nil
	}
	numbers := make(map[uint64]int32, len(s.users))
	for i, hash := range s.users {
		numbers[hash] = int32(i + 1)
	}
	found := make([]int32, len(users))
	for i := range users {
		found[i] = numbers[xxhash.Sum64String(users[i].ID)] - 1
	}
	return found
}

// stability compares the sample's segments with the previous report's, and fills in the moves.
func (d *describer) stability(s *Segmentation, v *division, segments []*Segment) Stability {
	out := Stability{Previous: undefined, Moved: undefined, Resample: undefined}
	if d.Previous == nil || d.Previous.segments[s.Name] == nil {
		return out
	}
	previous := d.Previous.segments[s.Name]
	slot := slices.Index(d.Slots, s.Name)
	counts := map[Move]int{}
	var before, now []int32
	for i, at := range d.earlier {
		if at < 0 {
			continue
		}
		from, to := previous[at], d.Segments[i][slot]
		if from != 0 || to != 0 {
			counts[Move{From: from, To: to}]++
		}
		if from != 0 && to != 0 {
			before = append(before, int32(from))
			now = append(now, int32(to))
		}
	}
	left, moved := map[assign.ID]int{}, 0
	byIDs := func(a, b Move) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	for _, move := range slices.SortedFunc(maps.Keys(counts), byIDs) {
		move.Users = counts[move]
		left[move.From] += move.Users
		s.Moves = append(s.Moves, move)
		if move.From != move.To && move.From != 0 && move.To != 0 {
			moved += move.Users
		}
	}
	s.Moves = largest(s.Moves, maxMoves, func(m Move) int { return m.Users })
	for label, id := range v.ids {
		if detail := segments[label].Detail; detail != nil {
			detail.Stayed = ratio(counts[Move{From: id, To: id}], left[id])
		}
	}
	out.Compared = len(now)
	if len(now) > 1 {
		out.Previous = Number(cluster.AdjustedRand(before, now))
		out.Moved = ratio(moved, len(now))
	}
	return out
}
