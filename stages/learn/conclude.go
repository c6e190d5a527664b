package learn

import (
	"cmp"
	"slices"

	"shoal/stages/assign"
)

// conclude applies rule 4, records and announces what happened, and returns the finished model.
func (r *revision) conclude(s *succession) *assign.Model {
	m, name := s.next, s.next.Segmentation
	for _, id := range s.ids {
		r.lastIDs[name] = max(r.lastIDs[name], id)
	}
	var newcomers []assign.ID
	for i := range m.Segments {
		id := m.Segments[i].ID
		if !s.taken[s.ids[id]] {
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
	events = append(events, ended...)
	r.record(s.old, m, events)
	r.startSettling(s, len(events) > 0)
	return m
}

// startSettling lets moves be made at once, for as long as it takes to rescore everyone, if a model replaces
// one with other settings or other clusters.
func (r *revision) startSettling(s *succession, segmentsChanged bool) {
	m := s.next
	m.SettleFrom = 0
	if s.old == nil || m.Settle == 0 {
		return
	}
	m.SettleFrom = s.old.SettleFrom
	hasClusters := slices.ContainsFunc(m.Segments, func(segment assign.Segment) bool { return segment.IsCluster() })
	if m.Recipe != s.old.Recipe || segmentsChanged && hasClusters {
		m.SettleFrom = r.sweptBy()
	}
}

// sweptBy is the time on the pipeline's clock by which everyone will have been rescored with the next Set.
func (r *revision) sweptBy() int64 { return r.next.At + max(r.interval.Microseconds(), 1) }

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
		old := s.old.Segments[i]
		if s.dormant(&old) {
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
		segment := &segments[i]
		if segment.Named || owners[segment.Name] == 0 {
			owners[segment.Name] = segment.ID
		}
	}
	for i := range segments {
		segment := &segments[i]
		if owners[segment.Name] != segment.ID {
			segment.Name += " (" + segment.ID.String() + ")"
		}
	}
}
