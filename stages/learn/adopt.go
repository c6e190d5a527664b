package learn

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"shoal/internal/num"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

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
		s.keepsGivenNames = true
		s.matchKeys()
		s.revive()
		r.matchSample(s, active(users))
		for i := range s.next.Segments {
			id := s.next.Segments[i].ID
			if s.ids[id] == 0 && id > r.lastIDs[s.next.Segmentation] {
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
	names := l.names
	if !slices.ContainsFunc(names, func(name string) bool { return set.Model(name) != nil }) {
		return errors.New("it has no model of " + strings.Join(names, " or ") + "; use the spec that it was fitted with")
	}
	_, err := set.Bind(l.schema, names)
	return err
}

// revive gives the segments of an adopted model that have ended here the ids that they had.
func (s *succession) revive() {
	former := map[string]assign.ID{}
	for i := 0; s.old != nil && i < len(s.old.Lineage); i++ {
		e := s.old.Lineage[i]
		if s.old.Segment(e.Segment) == nil {
			former[e.Key] = e.Segment
		}
	}
	for i := range s.next.Segments {
		segment := &s.next.Segments[i]
		// Under a split by another segmentation, a band's key does not say which part it was in.
		ambiguous := s.next.SplitsByInput() && !segment.IsCluster()
		if s.ids[segment.ID] == 0 && former[segment.Key] != 0 && !ambiguous {
			s.ids[segment.ID] = former[segment.Key]
			delete(former, segment.Key)
		}
	}
}

// takeOver fills the next Set from another's models, or from fallback's where it has none.
func (r *revision) takeOver(set *assign.Set, match func(*succession), fallback *assign.Set) IDs {
	ids := IDs{}
	for _, name := range r.names {
		if set.Model(name) == nil {
			r.keep(fallback.Model(name))
			continue
		}
		s := succession{old: r.set.Model(name), next: editable(set.Model(name))}
		translateInputs(s.next, ids)
		match(&s)
		m := r.conclude(&s)
		if reflect.DeepEqual(m, s.old) {
			m = s.old
		} else if s.old != nil && m.Settle > 0 {
			m.SettleFrom = r.sweptBy()
		}
		r.keep(m)
		ids[name], r.out.Adopted = s.ids, r.out.Adopted || m != s.old
	}
	return ids
}

// translateInputs rewrites the ids by which a model knows the segments of its inputs.
func translateInputs(m *assign.Model, ids IDs) {
	if len(m.Inputs) == 0 {
		return
	}
	for i, p := range m.Parts {
		m.Parts[i] = new(*p)
		if p.Space != nil {
			translateSpace(m.Parts[i], m.Inputs, ids)
		}
		if m.SplitsByInput() {
			m.Parts[i].Value = ids.translate(m.SplitBy, p.Value)
		}
	}
	for i := 0; m.SplitsByInput() && i < len(m.Segments); i++ {
		m.Segments[i].Split = ids.translate(m.SplitBy, m.Segments[i].Split)
	}
}

func translateSpace(p *assign.Part, inputs []string, ids IDs) {
	before := p.Space
	p.Space = new(*before)
	p.Space.Fields = slices.Clone(before.Fields)
	for f := range p.Space.Fields {
		field := &p.Space.Fields[f]
		if !slices.Contains(inputs, field.Feature) {
			continue
		}
		field.Keys = slices.Clone(field.Keys)
		for k, key := range field.Keys {
			field.Keys[k] = ids.translate(field.Feature, key)
		}
	}
	if p.Classifier != nil {
		p.Classifier = new(*p.Classifier)
		p.Classifier.Model = new(*p.Classifier.Model)
		p.Classifier.Model.Columns = num.Pick(p.Space.Columns(), before.Find(p.Classifier.Model.Columns))
	}
}

// translate rewrites an id that is held as text. One with no lasting id becomes a text that no user has.
func (ids IDs) translate(segmentation, text string) string {
	if text == "" {
		return ""
	}
	id, _ := assign.ParseID(text)
	lasting := ids[segmentation][id]
	if lasting != 0 {
		return lasting.String()
	}
	return "former " + strings.TrimPrefix(text, "former ")
}
