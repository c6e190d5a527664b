package learn

import (
	"slices"

	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// succession passes ids from one model of a segmentation to the next. A segment of next gets
//
//  1. the id of the old band or class with its declared name; else
//  2. the id of the old segment with its key; else
//  3. the id of the old segment that it shares most members with, if they share enough, those members
//     are where the old segment was, and its meaning has not inverted; else
//  4. a new id.
type succession struct {
	// old may be nil. next has provisional ids, and segments that may be changed.
	old, next *assign.Model
	// strayed, unless nil, reports whether the users who are in both segments lie far from the old one.
	strayed func(old, next assign.ID) bool
	// keepsGivenNames lets a name that a person gave a segment of next outrank one that they gave its predecessor.
	keepsGivenNames bool

	// ids maps provisional ids to lasting ones, and taken holds those that old segments have passed on.
	ids   map[assign.ID]assign.ID
	taken map[assign.ID]bool
	// shared counts the users in each pair of an old and a provisional segment; 0 stands for all.
	shared map[[2]assign.ID]int
}

const (
	// enoughShared is the least share of both segments' members that two must have in common to be the same one,
	// and mostShared is what they need of the smaller one.
	enoughShared = 0.1
	mostShared   = 0.5
	// renamedShared is what bands with different declared names need of both, to be one band under a new name.
	renamedShared = 0.9
)

// matchSample applies rule 3, assigning a sample under both models only if names and keys leave any doubt.
func (r *revision) matchSample(s *succession, users []feature.User) {
	if s.old == nil || s.next.OfSubjects() {
		return
	}
	if len(s.taken) == len(s.next.Segments) && len(s.taken) == len(s.old.Segments) {
		return
	}
	name := s.next.Segmentation
	trial := &assign.Set{Models: append(slices.Clip(r.next.Models), s.next)}
	before, oldErr := r.set.Segments(r.schema, name, users)
	after, nextErr := trial.Segments(r.schema, name, users)
	if oldErr == nil && nextErr == nil {
		p := Pairing{Live: before, Candidate: after}
		s.strayed = r.strayTest(name, p, users)
		s.matchMembers(p)
	}
}

// matchKeys applies rules 1 and 2.
func (s *succession) matchKeys() {
	s.ids, s.taken = map[assign.ID]assign.ID{}, map[assign.ID]bool{}
	if s.old != nil {
		s.matchBy((*assign.Segment).Declared)
		s.matchBy(func(segment *assign.Segment) string { return segment.Key })
	}
}

// matchBy pairs the unmatched segments of each part whose marks are equal and not empty.
func (s *succession) matchBy(markOf func(*assign.Segment) string) {
	type place struct{ part, mark string }
	olds := make(map[place]*assign.Segment, len(s.old.Segments))
	for i := range s.old.Segments {
		old := &s.old.Segments[i]
		olds[place{old.Split, markOf(old)}] = old
	}
	for i := range s.next.Segments {
		heir := &s.next.Segments[i]
		mark := markOf(heir)
		old := olds[place{heir.Split, mark}]
		if mark != "" && old != nil && !s.taken[old.ID] && s.ids[heir.ID] == 0 {
			s.inherit(heir, old)
		}
	}
}

func (s *succession) inherit(heir, old *assign.Segment) {
	s.ids[heir.ID], s.taken[old.ID] = old.ID, true
	heir.Parents = old.Parents
	if heir.IsCluster() && old.IsCluster() {
		heir.Key = old.Key
	}
	if heir.Name == "" {
		heir.Traits = old.Traits
	}
	heir.Leanings = remember(old.Leanings, heir.Leanings)
	if old.Named && (!heir.Named || !s.keepsGivenNames) {
		heir.Name, heir.Named = old.Name, true
	}
}

func (s *succession) matchMembers(p Pairing) {
	s.shared = map[[2]assign.ID]int{}
	for pair, count := range p.counts() {
		if s.old.Segment(pair[0]) != nil && s.next.Segment(pair[1]) != nil {
			s.shared[pair] = count
			s.shared[[2]assign.ID{pair[0], 0}] += count
			s.shared[[2]assign.ID{0, pair[1]}] += count
		}
	}
	olds := openSegments(s.old, func(id assign.ID) bool { return !s.taken[id] })
	heirs := openSegments(s.next, func(id assign.ID) bool { return s.ids[id] == 0 })
	overlap := make([][]int, len(olds))
	for o, old := range olds {
		for _, heir := range heirs {
			overlap[o] = append(overlap[o], s.shared[[2]assign.ID{old.ID, heir.ID}])
		}
	}
	for h, o := range cluster.MatchOverlap(overlap, len(heirs)).OldOf {
		if o != cluster.Unmatched && s.continues(olds[o], heirs[h]) {
			s.inherit(heirs[h], olds[o])
		}
	}
}

// openSegments returns the segments that members may yet match.
func openSegments(m *assign.Model, open func(assign.ID) bool) (segments []*assign.Segment) {
	for i := range m.Segments {
		segment := &m.Segments[i]
		if open(segment.ID) && !segment.Noise {
			segments = append(segments, segment)
		}
	}
	return segments
}

// count returns the users in both segments, or in one if the other is 0.
func (s *succession) count(old, next assign.ID) float64 {
	return float64(s.shared[[2]assign.ID{old, next}])
}

func (s *succession) continues(old, heir *assign.Segment) bool {
	if old.IsClass() && heir.IsClass() || inverted(old.Leanings, heir.Leanings) {
		return false
	}
	both, oldSize, heirSize := s.count(old.ID, heir.ID), s.count(old.ID, 0), s.count(0, heir.ID)
	if old.Declared() != "" && heir.Declared() != "" {
		return both >= renamedShared*max(oldSize, heirSize)
	}
	enough := both >= mostShared*min(oldSize, heirSize) && both >= enoughShared*max(oldSize, heirSize)
	return enough && s.related(old.ID, heir.ID)
}

func (s *succession) related(old, next assign.ID) bool {
	return s.strayed == nil || !s.strayed(old, next)
}

// strayTest tells users who belong to an old cluster from users who merely had no nearer one.
func (r *revision) strayTest(name string, pairing Pairing, users []feature.User) func(old, next assign.ID) bool {
	prepared, _ := r.set.Prepare(r.schema, name, users) // The model has just been bound.
	return func(old, next assign.ID) bool {
		for _, p := range prepared {
			c := slices.Index(p.Part.IDs, old)
			if c < 0 || p.Part.Centres == nil || p.Part.Density != nil {
				continue
			}
			labels := slices.Repeat([]int32{-1}, len(p.Users))
			for i, user := range p.Users {
				if pairing.Live[user] == old && pairing.Candidate[user] == next {
					labels[i] = 0
				}
			}
			return method.Strayed(p.Part, c, p.Rows, labels)
		}
		return false
	}
}
