package learn

import (
	"slices"
	"time"

	"shoal/stages/assign"
	"shoal/stages/feature"
)

// Announcement is a record of the models topic. Each describes its segment in full, since the topic keeps
// only the last.
type Announcement struct {
	Segmentation string    `json:"segmentation"`
	Segment      assign.ID `json:"segment"`
	// Event is assign.Birth, Split, Merge or Retirement, or Renamed.
	Event string `json:"event"`
	// Live is false once the segment has ended.
	Live bool   `json:"live"`
	Name string `json:"name"`
	// Given says that a person chose the name.
	Given bool      `json:"given,omitempty"`
	Model int       `json:"model"`
	At    time.Time `json:"at"`
	// Split is the value of split_by that the segment is for.
	Split string `json:"split,omitempty"`
	// From lists the segments that it split from, and Into those that it merged into.
	From []assign.ID `json:"from,omitempty"`
	Into []assign.ID `json:"into,omitempty"`
	// Share is that of the users, and Typical their mean for each number and for whatever else the name mentions.
	Share   float64            `json:"share,omitempty"`
	Typical map[string]float64 `json:"typical,omitempty"`
}

// Renamed is the event of an Announcement for a segment that goes on under another name.
const Renamed = "renamed"

const (
	keptEvents = 200
	// notableShare is the part of a segment's members that makes another its parent or its heir.
	notableShare = 0.2
	// remnantShare is the size, against its heir's, under which a segment has died out rather than merged.
	remnantShare = 0.02
)

// parents returns the old segments that a new one's members came from, the largest source first.
func (s *succession) parents(next assign.ID) []assign.ID {
	var parents []assign.ID
	for i := 0; s.shared != nil && i < len(s.old.Segments); i++ {
		old := &s.old.Segments[i]
		both := s.count(old.ID, next)
		notable := both > 0 && both >= notableShare*s.count(0, next)
		if notable && !old.Noise && s.related(old.ID, next) {
			parents = append(parents, old.ID)
		}
	}
	slices.SortStableFunc(parents, func(a, b assign.ID) int { return int(s.count(b, next) - s.count(a, next)) })
	return parents
}

// endings returns an event for each old segment that has passed its id to none.
func (s *succession) endings() []assign.Event {
	var events []assign.Event
	for i := 0; s.old != nil && i < len(s.old.Segments); i++ {
		old := &s.old.Segments[i]
		if s.taken[old.ID] || s.dormant(old) {
			continue
		}
		var heirs []assign.ID
		for n := 0; s.shared != nil && n < len(s.next.Segments); n++ {
			next := &s.next.Segments[n]
			both := s.count(old.ID, next.ID)
			notable := both > 0 && both >= notableShare*s.count(old.ID, 0)
			remnant := both < remnantShare*s.count(0, next.ID)
			if notable && !remnant && !next.Noise && s.related(old.ID, next.ID) {
				heirs = append(heirs, s.ids[next.ID])
			}
		}
		kind := assign.Retirement
		if len(heirs) > 0 {
			kind = assign.Merge
		}
		events = append(events, eventOf(kind, old, heirs))
	}
	return events
}

func eventOf(kind string, segment *assign.Segment, related []assign.ID) assign.Event {
	return assign.Event{Kind: kind, Segment: segment.ID, Name: segment.Name, Key: segment.Key, Related: related}
}

// record adds events to a finished model's lineage, and announces them and any change of name.
func (r *revision) record(old, m *assign.Model, events []assign.Event) {
	for i := range events {
		e := &events[i]
		e.At, e.Model = r.next.At, r.next.Number
		segment := m.Segment(e.Segment)
		if segment != nil {
			r.announce(m, segment, e.Kind)
			continue
		}
		a := r.announce(old, old.Segment(e.Segment), e.Kind)
		a.Live, a.Share, a.Into = false, 0, e.Related
	}
	for i := range m.Segments {
		before := old.Segment(m.Segments[i].ID)
		if before != nil && before.Name != m.Segments[i].Name {
			r.announce(m, &m.Segments[i], Renamed)
		}
	}
	if old != nil {
		events = slices.Concat(old.Lineage, events)
	}
	m.Lineage = events[max(0, len(events)-keptEvents):]
}

func (r *revision) announce(m *assign.Model, segment *assign.Segment, event string) *Announcement {
	r.out.Announcements = append(r.out.Announcements, Announcement{
		Segmentation: m.Segmentation, Segment: segment.ID, Event: event, Live: true, Name: segment.Name,
		Model: r.next.Number, At: time.UnixMicro(r.next.At).UTC(), Split: segment.Split, From: segment.Parents,
		Given: segment.Named, Share: segment.Share, Typical: r.summarise(m.Part(segment.Split), segment),
	})
	return &r.out.Announcements[len(r.out.Announcements)-1]
}

func (r *revision) summarise(p *assign.Part, segment *assign.Segment) map[string]float64 {
	if segment.Typical == nil {
		return nil
	}
	typical := map[string]float64{}
	for c, name := range p.Columns() {
		column, ok := r.schema.Find(name)
		mentioned := slices.ContainsFunc(segment.Traits, func(t assign.Trait) bool { return t.Column == name })
		if mentioned || ok && column.Kind == feature.Number {
			typical[name] = segment.Typical[c]
		}
	}
	return typical
}
