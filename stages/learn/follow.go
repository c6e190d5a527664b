package learn

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// Unaffected lists the segmentations that an edit leaves alone: those that an earlier spec has with the same
// settings, and that read only kept features and other such segmentations.
func (l *Learner) Unaffected(earlier *spec.Spec, kept []string) []string {
	var names []string
	same := func(name string) bool {
		return name == "" || slices.Contains(kept, name) || slices.Contains(names, name)
	}
	for _, t := range l.tracks {
		reads := append([]string{t.SplitBy, t.Label, t.OrderBy}, t.Inputs...)
		for _, column := range t.Columns {
			reads = append(reads, column.Name)
		}
		sameSettings := func(g *spec.Segmentation) bool { return bytes.Equal(shaping(g), shaping(t.Segmentation)) }
		differs := func(name string) bool { return !same(name) }
		if slices.ContainsFunc(earlier.Segmentations, sameSettings) && !slices.ContainsFunc(reads, differs) {
			names = append(names, t.Name)
		}
	}
	return names
}

// shaping encodes the settings that decide who is in which segment.
func shaping(g *spec.Segmentation) []byte {
	settings := *g
	settings.Profile = nil
	encoded, _ := json.Marshal(settings) // a spec always marshals
	return encoded
}

// Hold stops the learning of the named segmentations, if they have models, until Hold is called without them.
func (l *Learner) Hold(names []string) { l.held = names }

// Follow replaces the models of the held segmentations with those of another generation, ids and all.
func (l *Learner) Follow(leader *assign.Set, at int64) Outcome {
	r := l.revise(at)
	for _, name := range l.names {
		m, theirs := l.set.Model(name), leader.Model(name)
		if slices.Contains(l.held, name) && theirs != nil && !reflect.DeepEqual(m, theirs) {
			r.out.Adopted = r.out.Adopted || m == nil
			l.lastIDs[name] = max(l.lastIDs[name], leader.LastIDs[name])
			m = theirs
		}
		r.keep(m)
	}
	return r.finish()
}

// refitUnlessHeld is refit for a segmentation that may be held.
func (r *revision) refitUnlessHeld(
	ctx context.Context, t *track, users []feature.User, examples []feature.Example,
) *assign.Model {
	m := r.set.Model(t.Name)
	if m != nil && slices.Contains(r.held, t.Name) {
		return m
	}
	return r.refit(ctx, t, users, examples)
}

// SameIDs is the Pairing under which every segment of a model keeps its id.
func SameIDs(m *assign.Model) Pairing {
	var ids []assign.ID
	for i := range m.Segments {
		ids = append(ids, m.Segments[i].ID)
	}
	return Pairing{Live: ids, Candidate: ids}
}
