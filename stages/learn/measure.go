package learn

import (
	"shoal/stages/method"
)

// measure fills in the shares and typical values of a new draft's segments. A method that prepares rows but gives
// no view of them, as the classifier does, has its own.
func (r *revision) measure(t *track, d *draft) {
	switch {
	case d.View != nil:
		d.profile = newProfile(d.View, d.Labels, len(d.Segments))
		sides := leanings(d.Draft)
		for c := range d.Segments {
			d.Segments[c].Leanings = sides[c]
			d.Segments[c].Share = method.Round(float64(d.profile.sizes[c]) / float64(max(len(d.Labels), 1)))
			d.Segments[c].Typical = d.profile.typical[c]
		}
	case d.Part.Space == nil && d.Part.Subjects() == nil:
		r.measureMembers(t, d)
	}
}

// measureMembers finds the members by applying the draft.
func (r *revision) measureMembers(t *track, d *draft) {
	binding := method.Binding{Model: t.assemble([]*draft{d}), Part: &d.Part, Schema: t.Schema}
	for _, name := range t.Inputs {
		binding.Inputs = append(binding.Inputs, r.next.Model(name))
	}
	chooser, err := t.method.Bind(binding)
	if err != nil {
		return
	}
	users, columns := d.job.Users, d.Part.Columns()
	means := newAverages(len(d.Segments), len(columns))
	var id []byte
	for i := range users {
		id = append(id[:0], users[i].ID...)
		c := chooser.Choose(id, &users[i].Values, method.None)
		if c == method.None {
			continue
		}
		means.sizes[c]++
		for column := range columns {
			means.add(c, column, chooser.Original(&users[i].Values, column))
		}
	}
	for c := range d.Segments {
		d.Segments[c].Share = method.Round(float64(means.sizes[c]) / float64(len(users)))
		d.Segments[c].Typical = means.of(c)
	}
}
