package learn

import (
	"fmt"
	"slices"
	"strings"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// MaxParts is how many values of split_by get a model.
const MaxParts = 32

// job is the refit of one part.
type job struct {
	*track
	revision *revision
	value    string
	users    []feature.User
	examples []feature.Example
	// sample is a digest of users, and of whatever else the method learns from.
	sample string
	// old is the part so far, or nil if there is none that was fitted with the same settings.
	old *draft
}

// draft is a part whose segments have no ids yet: its IDs count its own segments from 1.
type draft struct {
	part     assign.Part
	segments []assign.Segment
	// profile is there when the segments need generated names.
	profile *profile
	// adopted says that it replaces the old part rather than adjusts it.
	adopted bool
}

func newDraft(part assign.Part, segments []assign.Segment) *draft {
	part.IDs = make([]assign.ID, len(segments))
	for i := range part.IDs {
		part.IDs[i] = assign.ID(i + 1)
	}
	return &draft{part: part, segments: segments, adopted: true}
}

func draftOf(m *assign.Model, p *assign.Part) *draft {
	d := &draft{part: *p}
	d.part.IDs = make([]assign.ID, len(p.IDs))
	for i, id := range p.IDs {
		if id != 0 {
			d.segments = append(d.segments, *m.Segment(id))
			d.part.IDs[i] = assign.ID(len(d.segments))
		}
	}
	return d
}

// adjusted returns a copy to change.
func (d *draft) adjusted() *draft {
	return &draft{part: d.part, segments: slices.Clone(d.segments)}
}

// assemble makes a model with provisional ids. The drafts' segments become views of the model's.
func (t *track) assemble(drafts []*draft) *assign.Model {
	m := &assign.Model{Segmentation: t.Name, Method: t.Method, Recipe: t.recipe, Margin: t.margin(), SplitBy: t.SplitBy, Inputs: t.inputs}
	for _, d := range drafts {
		part, offset := d.part, assign.ID(len(m.Segments))
		part.IDs = slices.Clone(part.IDs)
		for i, id := range part.IDs {
			if id != 0 {
				part.IDs[i] += offset
			}
		}
		m.Parts = append(m.Parts, &part)
		for i, segment := range d.segments {
			segment.ID, segment.Split = offset+assign.ID(i+1), part.Value
			m.Segments = append(m.Segments, segment)
		}
	}
	rest := m.Segments
	for _, d := range drafts {
		d.segments, rest = rest[:len(d.segments)], rest[len(d.segments):]
	}
	return m
}

// refit returns the segmentation's next model: the old one itself if nothing changed, or nil if it has none.
func (r *revision) refit(t *track, users []feature.User, examples []feature.Example) *assign.Model {
	old := r.set.Model(t.Name)
	widened, err := r.next.WidenUsers(r.schema, t.inputs, users)
	if err != nil || len(users) == 0 {
		r.note(t.Name, "", "waits for users")
		return old
	}
	same := old != nil && old.Recipe == t.recipe
	changed := !same || old.Margin != t.margin()
	var drafts []*draft
	for _, j := range r.split(t, widened, old) {
		if j.examples = examples; same && old.Part(j.value) != nil {
			j.old = draftOf(old, old.Part(j.value))
		}
		d := j.run()
		if changed = changed || d != j.old; d != nil {
			drafts = append(drafts, d)
			r.out.Adopted = r.out.Adopted || d.adopted
		}
	}
	switch {
	case len(drafts) == 0:
		return nil
	case !changed && len(drafts) == len(old.Parts):
		return old
	}
	s := succession{old: old, next: t.assemble(drafts)}
	s.matchKeys()
	r.matchSample(&s, users)
	for _, d := range drafts {
		t.nameSegments(d, r.next)
	}
	return r.conclude(&s)
}

// split makes a job for each part. A value that has a model keeps it, even while it has no users, until there are too many.
func (r *revision) split(t *track, users []feature.User, old *assign.Model) []*job {
	splitter, _ := assign.NewSplitter(t.schema, t.SplitBy, nil) // New has checked the feature.
	if splitter == nil {
		return []*job{{track: t, revision: r, users: users}}
	}
	members, weights := map[string][]feature.User{}, map[string]int{}
	for i := range users {
		value := string(splitter.Value(&users[i].Values))
		members[value] = append(members[value], users[i])
		weights[value]++
	}
	if old != nil && old.Recipe == t.recipe {
		for _, p := range old.Parts {
			weights[p.Value] *= 2
		}
	}
	if len(members) > MaxParts {
		r.note(t.Name, "", "%s has %d values, but only the %d most common get a model; users with the others have no segment", t.SplitBy, len(members), MaxParts)
	}
	var jobs []*job
	for _, value := range prepare.MostCommon(weights, MaxParts) {
		jobs = append(jobs, &job{track: t, revision: r, value: value, users: members[value]})
	}
	return jobs
}

// run returns j.old itself if the sample is as it was, or allows no model.
func (j *job) run() *draft {
	seen := newDigest()
	for i := range j.users {
		seen.values(&j.users[i].Values, j.columns)
	}
	// An input's ids say nothing of what they mean, but its keys do.
	for _, name := range j.inputs {
		for i, m := 0, j.revision.next.Model(name); m != nil && i < len(m.Segments); i++ {
			seen.text(m.Segments[i].Key)
		}
	}
	j.digestLabels(seen)
	j.sample = seen.String()

	d := j.old
	if len(j.users) > 0 && (d == nil || d.part.Sample != j.sample) {
		if fitted := j.fit(j); fitted != nil {
			d = fitted
			d.part.Value, d.part.Users, d.part.Sample = j.value, len(j.users), j.sample
		}
	}
	if d != nil {
		j.remark(&d.part)
	}
	return d
}

// remark notes what a reader should know about a part.
func (j *job) remark(p *assign.Part) {
	if p.Space != nil {
		for _, left := range p.Space.LeftOut {
			j.note("left out %s, which is %s", left.Feature, left.Reason)
		}
	}
	if p.Centres != nil && len(p.IDs) < int(j.K) {
		j.note("has %d segments rather than %d, because it has no more distinct users", len(p.IDs), j.K)
	}
	if p.Affinity != nil && p.Affinity.LeftOut > 0 {
		j.note("left out the %d rarest keys of %s", p.Affinity.LeftOut, j.Features[0])
	}
	if c := p.Classifier; c != nil {
		if c.Model.Provisional {
			j.note("has too few labels, so its classes come from %s, and its scores only measure agreement with that", j.StartFrom)
		}
		for _, alarm := range c.Alarms {
			j.note("%s alarm: %s", alarm.Kind, alarm.Message)
		}
	}
}

// fitSpace returns nil, with a note, if no feature is of any use.
func (j *job) fitSpace(users []feature.User) (*prepare.Space, *prepare.Encoder) {
	var previous *prepare.Space
	if j.old != nil {
		previous = j.old.part.Space
	}
	space := prepare.Fit(j.columns, users, j.options, previous)
	if len(space.Fields) > 0 {
		return space, j.encoder(space)
	}
	if len(users) == 1 {
		j.note("waits for more than one user")
		return nil, nil
	}
	var reasons []string
	for _, left := range space.LeftOut[:min(len(space.LeftOut), 3)] {
		reasons = append(reasons, left.Feature+" is "+left.Reason)
	}
	j.note("skipped until a feature tells its %d users apart: %s", len(users), strings.Join(reasons, "; "))
	return nil, nil
}

// encoder binds a space that was fitted with the track's settings. It is nil if the features have since changed kind.
func (t *track) encoder(space *prepare.Space) *prepare.Encoder {
	encoder, _ := space.Bind(t.schema)
	return encoder
}

func (j *job) note(format string, args ...any) {
	part := ""
	if j.SplitBy != "" {
		part = " for " + j.partName(j.value)
	}
	j.revision.note(j.Name, part, format, args...)
}

func (r *revision) note(segmentation, part, format string, args ...any) {
	r.out.Notes = append(r.out.Notes, segmentation+part+": "+fmt.Sprintf(format, args...))
}

// partName returns "prepaid", "no plan" or, since a bare number says nothing, "rooms 2".
func (t *track) partName(value string) string {
	switch column, _ := t.schema.Find(t.SplitBy); {
	case value == "":
		return "no " + t.SplitBy
	case column.Kind == feature.Number:
		return t.SplitBy + " " + value
	}
	return value
}

// prefixed puts the part's name before a segment's, so that names differ across parts.
func (t *track) prefixed(value, name string) string {
	if t.SplitBy == "" {
		return name
	}
	return t.partName(value) + ": " + name
}
