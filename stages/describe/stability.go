package describe

import (
	"iter"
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
	// partial says that the sample was not everyone.
	partial bool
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
		partial:  in.partial(),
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

// addMoves compares the sample's segments with the previous report's.
func (d *describer) addMoves(s *Segmentation, segments []*Segment) {
	counts := MoveCounts{}
	left := map[assign.ID]int{}
	for from, to := range d.segmentPairs(s) {
		if from != 0 || to != 0 {
			counts[Move{From: from, To: to}]++
			left[from]++
		}
	}
	s.Moves = largest(counts.sorted(), maxMoves, func(m Move) int { return m.Users })
	for _, g := range segments {
		if g.Detail != nil {
			g.Detail.Stayed = ratio(counts[Move{From: g.ID, To: g.ID}], left[g.ID])
		}
	}
}

// stability judges the users who are now in some of the segments, and had a segment in the previous report.
func (d *describer) stability(s *Segmentation, segments []*Segment) Stability {
	judged := map[assign.ID]bool{}
	for _, g := range segments {
		judged[g.ID] = true
	}
	var before, now []int32
	moved := 0
	for from, to := range d.segmentPairs(s) {
		if from == 0 || !judged[to] {
			continue
		}
		before = append(before, int32(from))
		now = append(now, int32(to))
		if from != to {
			moved++
		}
	}
	out := Stability{Previous: undefined, Moved: undefined, Compared: len(now), Resample: undefined}
	if len(now) > 1 {
		out.Previous = Number(cluster.AdjustedRand(before, now))
		out.Moved = ratio(moved, len(now))
	}
	return out
}

// segmentPairs gives the previous and the present segment of each user who was sampled both times.
func (d *describer) segmentPairs(s *Segmentation) iter.Seq2[assign.ID, assign.ID] {
	return func(yield func(from, to assign.ID) bool) {
		if d.Previous == nil || d.Previous.segments[s.Name] == nil {
			return
		}
		previous := d.Previous.segments[s.Name]
		slot := slices.Index(d.Slots, s.Name)
		for i, at := range d.earlier {
			if at >= 0 && !yield(previous[at], d.Segments[i][slot]) {
				return
			}
		}
	}
}
