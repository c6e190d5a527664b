package learn

import (
	"cmp"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// succession passes ids from one model of a segmentation to the next. A segment of next gets
//
//  1. the id of the old segment with its key; else
//  2. the id of the old segment that it shares most members with, if they share enough and those members
//     are where the old segment was; else
//  3. a new id.
type succession struct {
	// old may be nil. next has provisional ids, and segments that may be changed.
	old, next *assign.Model
	// before and after hold each sample user's segment in the two models.
	before, after []assign.ID
	// strayed, unless nil, reports whether the users who are in both segments lie far from the old one.
	strayed func(old, next assign.ID) bool

	// ids maps provisional ids to lasting ones, and taken holds those that old segments have passed on.
	ids   map[assign.ID]assign.ID
	taken map[assign.ID]bool
	// shared counts the users in each pair of an old and a provisional segment; 0 stands for all.
	shared map[[2]assign.ID]int
}

// enoughShared is the least share of both segments' members that two must have in common to be the same one,
// and mostShared is what they need of the smaller one.
const (
	enoughShared = 0.1
	mostShared   = 0.5
)

// matchSample applies rule 2 after rule 1, assigning a sample under both models only if the keys leave any doubt.
func (r *revision) matchSample(s *succession, users []feature.User) {
	if s.old == nil || len(s.taken) == len(s.next.Segments) && len(s.taken) == len(s.old.Segments) || s.next.OfSubjects() {
		return
	}
	name := s.next.Segmentation
	trial := &assign.Set{Models: append(slices.Clip(r.next.Models), s.next)}
	before, oldErr := r.set.Segments(r.schema, name, users)
	after, nextErr := trial.Segments(r.schema, name, users)
	if oldErr == nil && nextErr == nil {
		s.before, s.after = before, after
		s.strayed = r.strayTest(s, users)
		s.matchMembers()
	}
}

func (s *succession) matchKeys() {
	s.ids, s.taken = map[assign.ID]assign.ID{}, map[assign.ID]bool{}
	if s.old == nil {
		return
	}
	byKey := make(map[string]*assign.Segment, len(s.old.Segments))
	for i := range s.old.Segments {
		byKey[s.old.Segments[i].Key] = &s.old.Segments[i]
	}
	for i := range s.next.Segments {
		if old := byKey[s.next.Segments[i].Key]; old != nil && !s.taken[old.ID] {
			s.inherit(&s.next.Segments[i], old)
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
	if old.Named {
		heir.Name, heir.Named = old.Name, true
	}
}

func (s *succession) matchMembers() {
	pairs := map[[2]assign.ID]int{}
	for i, old := range s.before {
		pairs[[2]assign.ID{old, s.after[i]}]++
	}
	s.shared = map[[2]assign.ID]int{}
	for pair, count := range pairs {
		if s.old.Segment(pair[0]) != nil && s.next.Segment(pair[1]) != nil {
			s.shared[pair] = count
			s.shared[[2]assign.ID{pair[0], 0}] += count
			s.shared[[2]assign.ID{0, pair[1]}] += count
		}
	}

	olds, oldLabels := openSegments(s.old, s.before, func(id assign.ID) bool { return !s.taken[id] })
	heirs, heirLabels := openSegments(s.next, s.after, func(id assign.ID) bool { return s.ids[id] == 0 })
	for h, o := range cluster.Match(oldLabels, heirLabels, len(olds), len(heirs)).OldOf {
		if o != cluster.Unmatched && s.continues(olds[o], heirs[h]) {
			s.inherit(heirs[h], olds[o])
		}
	}
}

// openSegments returns the segments that members may yet match, and each user's index among them or -1.
func openSegments(m *assign.Model, ids []assign.ID, open func(assign.ID) bool) (segments []*assign.Segment, labels []int32) {
	index := map[assign.ID]int32{}
	for i := range m.Segments {
		if segment := &m.Segments[i]; open(segment.ID) && !segment.Noise {
			segments = append(segments, segment)
			index[segment.ID] = int32(len(segments))
		}
	}
	labels = make([]int32, len(ids))
	for i, id := range ids {
		labels[i] = index[id] - 1
	}
	return segments, labels
}

// count returns the users in both segments, or in one if the other is 0.
func (s *succession) count(old, next assign.ID) float64 {
	return float64(s.shared[[2]assign.ID{old, next}])
}

func (s *succession) continues(old, heir *assign.Segment) bool {
	if old.IsClass() && heir.IsClass() {
		return false
	}
	both, oldSize, heirSize := s.count(old.ID, heir.ID), s.count(old.ID, 0), s.count(0, heir.ID)
	return both >= mostShared*min(oldSize, heirSize) && both >= enoughShared*max(oldSize, heirSize) && s.related(old.ID, heir.ID)
}

func (s *succession) related(old, next assign.ID) bool {
	return s.strayed == nil || !s.strayed(old, next)
}

// strayTest tells users who belong to an old cluster from users who merely had no nearer one.
func (r *revision) strayTest(s *succession, users []feature.User) func(old, next assign.ID) bool {
	prepared, _ := r.set.Prepare(r.schema, s.old.Segmentation, users) // The model has just been bound.
	return func(old, next assign.ID) bool {
		for _, p := range prepared {
			c := slices.Index(p.Part.IDs, old)
			if c < 0 || p.Part.Centres == nil || p.Part.Density != nil {
				continue
			}
			labels := slices.Repeat([]int32{-1}, len(p.Users))
			for i, user := range p.Users {
				if s.before[user] == old && s.after[user] == next {
					labels[i] = 0
				}
			}
			return method.Strayed(p.Part, c, p.Rows, labels)
		}
		return false
	}
}

// conclude applies rule 3, records and announces what happened, and returns the finished model.
func (r *revision) conclude(s *succession) *assign.Model {
	m, name := s.next, s.next.Segmentation
	for _, id := range s.ids {
		r.lastIDs[name] = max(r.lastIDs[name], id)
	}
	var newcomers []assign.ID
	for i := range m.Segments {
		if id := m.Segments[i].ID; !s.taken[s.ids[id]] {
			newcomers = append(newcomers, id)
			m.Segments[i].Parents = s.parents(id)
			if s.ids[id] == 0 {
				r.lastIDs[name]++
				s.ids[id] = r.lastIDs[name]
			}
		}
	}
	ended := s.endings()
	s.relabel()
	distinguish(m.Segments)

	var events []assign.Event
	for _, id := range newcomers {
		segment, kind := m.Segment(s.ids[id]), assign.Birth
		if len(segment.Parents) > 0 {
			kind = assign.Split
		}
		events = append(events, eventOf(kind, segment, segment.Parents))
	}
	r.record(s.old, m, append(events, ended...))
	return m
}

// relabel gives next its lasting ids. A class that has lost its labels stays, without members, so that it keeps its id.
func (s *succession) relabel() {
	m := s.next
	for i, p := range m.Parts {
		m.Parts[i] = new(*p)
		m.Parts[i].IDs = make([]assign.ID, len(p.IDs))
		for c, id := range p.IDs {
			m.Parts[i].IDs[c] = s.ids[id]
		}
	}
	for i := range m.Segments {
		m.Segments[i].ID = s.ids[m.Segments[i].ID]
	}
	for i := 0; s.old != nil && i < len(s.old.Segments); i++ {
		if old := s.old.Segments[i]; s.dormant(&old) {
			old.Typical = nil
			m.Segments = append(m.Segments, old)
		}
	}
	slices.SortFunc(m.Segments, func(a, b assign.Segment) int { return cmp.Compare(a.ID, b.ID) })
}

func (s *succession) dormant(old *assign.Segment) bool {
	return !s.taken[old.ID] && old.IsClass() && s.next.Method == s.old.Method
}

// distinguish adds the id to any name that an older segment, or one named by a person, has already.
func distinguish(segments []assign.Segment) {
	owners := map[string]assign.ID{}
	for i := range segments {
		if segment := &segments[i]; segment.Named || owners[segment.Name] == 0 {
			owners[segment.Name] = segment.ID
		}
	}
	for i := range segments {
		if segment := &segments[i]; owners[segment.Name] != segment.ID {
			segment.Name += " (" + segment.ID.String() + ")"
		}
	}
}
