package learn

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"shoal/internal/num"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// MaxNameLength bounds a name that a person gives, in characters.
const MaxNameLength = 200

// Rename gives a segment a name that lasts through refits. Giving it again changes nothing.
func (l *Learner) Rename(segmentation string, id assign.ID, name string, at int64) (Outcome, error) {
	if err := CheckName(l.set, segmentation, id, name); err != nil {
		return Outcome{Set: l.set}, err
	}
	r := l.revise(at)
	for _, m := range l.set.Models {
		if segment := m.Segment(id); m.Segmentation == segmentation && (!segment.Named || segment.Name != name) {
			old := m
			m = editable(old)
			segment = m.Segment(id)
			segment.Name, segment.Named, segment.Traits = name, true, nil
			r.record(old, m, nil)
		}
		r.keep(m)
	}
	return r.finish(), nil
}

// CheckName says why Rename would refuse a name, if it would.
func CheckName(set *assign.Set, segmentation string, id assign.ID, name string) error {
	m := set.Model(segmentation)
	switch {
	case m == nil:
		return fmt.Errorf("there is no model of %q; `shoal status` lists the segmentations", segmentation)
	case m.Segment(id) == nil:
		return fmt.Errorf("%s has no segment %s; `shoal status` lists its segments", segmentation, id)
	case strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > MaxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("a name must be one line of 1 to %d characters", MaxNameLength)
	}
	for i := range m.Segments {
		if other := &m.Segments[i]; other.Name == name && other.ID != id {
			return fmt.Errorf("%s of %s is already named %q; choose another name", other.ID, segmentation, name)
		}
	}
	return nil
}

func editable(m *assign.Model) *assign.Model {
	m = new(*m)
	m.Segments, m.Parts = slices.Clone(m.Segments), slices.Clone(m.Parts)
	return m
}

// Adopt continues with the models of an earlier or a foreign Set, under a new Number. A segment that is,
// or once was, one of the learner's gets that id. Any other gets the id of the present segment that it shares
// its members with among users (which may be nil), else its own id if that is unused, else a new one.
// Segmentations that the Set lacks keep their models.
func (l *Learner) Adopt(set *assign.Set, users []feature.User, at int64) (Outcome, error) {
	if err := l.accepts(set); err != nil {
		return Outcome{Set: l.set}, err
	}
	r := l.revise(at)
	r.takeOver(set, func(s *succession) {
		s.revive()
		r.matchSample(s, active(users))
		for i := range s.next.Segments {
			if id := s.next.Segments[i].ID; s.ids[id] == 0 && id > r.lastIDs[s.next.Segmentation] {
				s.ids[id] = id
			}
		}
	}, l.set)
	return r.finish(), nil
}

func (l *Learner) accepts(set *assign.Set) error {
	if err := set.Check(); err != nil {
		return err
	}
	names := l.names()
	if !slices.ContainsFunc(names, func(name string) bool { return set.Model(name) != nil }) {
		return errors.New("it has no model of " + strings.Join(names, " or ") + "; use the spec that it was fitted with")
	}
	_, err := set.Bind(l.schema, names)
	return err
}

func (l *Learner) names() []string {
	names := make([]string, len(l.tracks))
	for i, t := range l.tracks {
		names[i] = t.Name
	}
	return names
}

// revive gives the segments of an adopted model that have ended here the ids that they had.
func (s *succession) revive() {
	former := map[string]assign.ID{}
	for i := 0; s.old != nil && i < len(s.old.Lineage); i++ {
		if e := s.old.Lineage[i]; s.old.Segment(e.Segment) == nil {
			former[e.Key] = e.Segment
		}
	}
	for i := range s.next.Segments {
		if segment := &s.next.Segments[i]; s.ids[segment.ID] == 0 && former[segment.Key] != 0 {
			s.ids[segment.ID] = former[segment.Key]
			delete(former, segment.Key)
		}
	}
}

// Pairing holds each sample user's live and candidate segment in one segmentation, in the same order.
type Pairing struct{ Live, Candidate []assign.ID }

// Promote continues with a candidate generation's Set. The Learner must be that of the candidate's spec,
// resumed from the live Set. Segments get the live ids that their members have, and the rest get new ones.
// It also returns, for each segmentation, the lasting id of each of the candidate's provisional ones.
func (l *Learner) Promote(candidate *assign.Set, pairings map[string]Pairing, at int64) (Outcome, map[string]map[assign.ID]assign.ID) {
	r := l.revise(at)
	ids := r.takeOver(candidate, func(s *succession) {
		if p := pairings[s.next.Segmentation]; s.old != nil && len(p.Live) == len(p.Candidate) && s.next.Parts[0].Affinity == nil {
			s.before, s.after = p.Live, p.Candidate
			s.matchMembers()
		}
	}, nil)
	r.retireTheRest()
	return r.finish(), ids
}

// takeOver fills the next Set from another's models, or from fallback's where it has none.
func (r *revision) takeOver(set *assign.Set, match func(*succession), fallback *assign.Set) map[string]map[assign.ID]assign.ID {
	ids := map[string]map[assign.ID]assign.ID{}
	for _, name := range r.names() {
		if set.Model(name) == nil {
			r.keep(fallback.Model(name))
			continue
		}
		s := succession{old: r.set.Model(name), next: editable(set.Model(name))}
		translateInputs(s.next, ids)
		s.matchKeys()
		match(&s)
		m := r.conclude(&s)
		if reflect.DeepEqual(m, s.old) {
			m = s.old
		}
		r.keep(m)
		ids[name], r.out.Adopted = s.ids, r.out.Adopted || m != s.old
	}
	return ids
}

// translateInputs rewrites the ids by which a model knows the segments of its inputs.
func translateInputs(m *assign.Model, ids map[string]map[assign.ID]assign.ID) {
	for i, p := range m.Parts {
		if p.Space == nil || len(m.Inputs) == 0 {
			continue
		}
		before := p.Space
		p = new(*p)
		m.Parts[i], p.Space = p, new(*p.Space)
		p.Space.Fields = slices.Clone(p.Space.Fields)
		for f := range p.Space.Fields {
			field := &p.Space.Fields[f]
			if !slices.Contains(m.Inputs, field.Feature) {
				continue
			}
			field.Keys = slices.Clone(field.Keys)
			for k, key := range field.Keys {
				id, _ := assign.ParseID(key)
				if lasting := ids[field.Feature][id]; lasting != 0 {
					field.Keys[k] = lasting.String()
				} else {
					field.Keys[k] = "former " + strings.TrimPrefix(key, "former ")
				}
			}
		}
		if p.Classifier != nil {
			p.Classifier = new(*p.Classifier)
			p.Classifier.Model = new(*p.Classifier.Model)
			p.Classifier.Model.Columns = num.Pick(p.Space.Columns(), before.Find(p.Classifier.Model.Columns))
		}
	}
}
