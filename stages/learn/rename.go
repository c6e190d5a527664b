package learn

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"shoal/internal/spec"
	"shoal/stages/assign"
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
		segment := m.Segment(id)
		if m.Segmentation == segmentation && (!segment.Named || segment.Name != name) {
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

// WithName returns a Set in which a segment has a given name, as Rename would for a Set that no Learner holds.
func WithName(set *assign.Set, segmentation string, id assign.ID, name string) (*assign.Set, error) {
	l := &Learner{lastIDs: map[string]assign.ID{}}
	l.Resume(set, nil)
	out, err := l.Rename(segmentation, id, name, set.At)
	return out.Set, err
}

// CheckName says why Rename would refuse a name, if it would.
func CheckName(set *assign.Set, segmentation string, id assign.ID, name string) error {
	m := set.Model(segmentation)
	switch {
	case m == nil:
		return fmt.Errorf("there is no model of %q%s", segmentation, spec.Hint(segmentation, modelled(set)))
	case m.Segment(id) == nil:
		return fmt.Errorf("%s has no segment %s; `shoal status` or the report lists its segments", segmentation, id)
	case !isName(name):
		return fmt.Errorf("a name must be one line of 1 to %d characters", MaxNameLength)
	}
	for i := range m.Segments {
		other := &m.Segments[i]
		if other.Name == name && other.ID != id {
			return fmt.Errorf("%s of %s is already named %q; choose another name", other.ID, segmentation, name)
		}
	}
	return nil
}

func isName(name string) bool {
	oneLine := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	return oneLine && strings.TrimSpace(name) != "" && utf8.RuneCountInString(name) <= MaxNameLength
}

func modelled(set *assign.Set) (segmentations []string) {
	for i := 0; set != nil && i < len(set.Models); i++ {
		segmentations = append(segmentations, set.Models[i].Segmentation)
	}
	return segmentations
}
