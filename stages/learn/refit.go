package learn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
	"shoal/stages/prepare"
)

// MaxParts is how many values of split_by get a model.
const MaxParts = 32

// draft is a fitted part, with the job that it came from.
type draft struct {
	*method.Draft
	job *method.Job
	// profile is there when the segments need generated names.
	profile *profile
}

// refit returns the segmentation's next model: the old one itself if nothing changed, or nil if it has none.
func (r *revision) refit(
	ctx context.Context, t *track, users []feature.User, examples []feature.Example,
) *assign.Model {
	old := r.set.Model(t.Name)
	widened, err := r.next.WidenUsers(r.schema, t.Inputs, users)
	if err != nil || len(users) == 0 {
		r.note(t.Name, "waits for users")
		return old
	}
	if t.SplitsByInput() && r.next.Model(t.SplitBy) == nil {
		r.note(t.Name, "waits for %s to have a model", t.SplitBy)
		return nil
	}
	same := old != nil && old.Recipe == t.Recipe
	var waited time.Duration
	if same {
		waited = old.Settle
	}
	settle := t.Wait(widened, waited)
	changed := !same || old.Margin != t.ModelMargin() || settle != waited
	var drafts []*draft
	for _, j := range r.split(t, widened, old) {
		j.Context, j.At, j.Examples, j.Earlier = ctx, r.next.At, examples, r.next
		if same && old.Part(j.Value) != nil {
			j.Old = method.DraftOf(old, old.Part(j.Value))
		}
		d := r.run(t, j)
		if j.Cancelled() {
			return old
		}
		changed = changed || d.Draft != j.Old
		if d.Draft != nil {
			drafts = append(drafts, d)
			r.out.Adopted = r.out.Adopted || d.Adopted
		}
	}
	switch {
	case len(drafts) == 0:
		return nil
	case !changed && len(drafts) == len(old.Parts):
		return old
	}
	s := succession{old: old, next: t.assemble(drafts)}
	s.next.Settle = settle
	r.renewInverted(&s)
	s.matchKeys()
	r.matchSample(&s, users)
	for _, d := range drafts {
		t.nameSegments(d, r.next)
	}
	return r.conclude(&s)
}

// split makes a job for each part. A value that has a model keeps it, even while it has no users, until there
// are too many.
func (r *revision) split(t *track, users []feature.User, old *assign.Model) []*method.Job {
	splitter, _ := assign.NewSplitter(t.Schema, t.SplitBy, nil) // New has checked the feature.
	if splitter == nil {
		return []*method.Job{{Plan: t.Plan, Users: users}}
	}
	members, weights := map[string][]feature.User{}, map[string]int{}
	for i := range users {
		value := string(splitter.Value(&users[i].Values))
		members[value] = append(members[value], users[i])
		weights[value]++
	}
	if old != nil && old.Recipe == t.Recipe {
		for _, p := range old.Parts {
			if !t.SplitsByInput() || p.Value == "" || r.inputSegment(t, p.Value) != nil {
				weights[p.Value] *= 2
			}
		}
	}
	if len(members) > MaxParts {
		r.note(t.Name, "%s has %d values, but only the %d most common get a model; users with the others have no segment",
			t.SplitBy, len(members), MaxParts)
	}
	var jobs []*method.Job
	for _, value := range prepare.MostCommon(weights, MaxParts) {
		jobs = append(jobs, &method.Job{Plan: t.Plan, Value: value, PartName: r.partName(t, value), Users: members[value]})
	}
	return jobs
}

// partName returns "prepaid", "no plan" or, since a bare number says nothing, "rooms 2".
func (r *revision) partName(t *track, value string) string {
	column, _ := t.Schema.Find(t.SplitBy)
	switch {
	case value == "":
		return "no " + t.SplitBy
	case t.SplitsByInput():
		return r.inputSegment(t, value).Name
	case column.Kind == feature.Number:
		return t.SplitBy + " " + value
	}
	return value
}

// inputSegment returns the segment that a value of split_by is the id of, or nil.
func (r *revision) inputSegment(t *track, value string) *assign.Segment {
	id, _ := assign.ParseID(value)
	return r.next.Model(t.SplitBy).Segment(id)
}

// run fits one part. The result holds j.Old itself if the sample is as it was, or allows no model.
func (r *revision) run(t *track, j *method.Job) *draft {
	j.Sample = t.digest(j)
	d := &draft{Draft: j.Old, job: j}
	stale := j.Old == nil || j.Old.Part.Sample != j.Sample
	switch {
	case r.warmingUp && j.Old == nil && len(j.Users) < t.LeastUsers:
		j.Notef("waits until it has %d users; it has %d", t.LeastUsers, len(j.Users))
	case stale && len(j.Users) > 0 && !j.Cancelled():
		fitted := t.method.Fit(j)
		if fitted != nil {
			fitted.Part.Value, fitted.Part.Users, fitted.Part.Sample = j.Value, len(j.Users), j.Sample
			d.Draft = fitted
			r.measure(t, d)
		}
	}
	if d.Draft != nil {
		t.remark(j, &d.Part)
	}
	subject := t.Name
	if j.PartName != "" {
		subject += " for " + j.PartName
	}
	for _, note := range j.Notes {
		r.note(subject, "%s", note)
	}
	return d
}

func (t *track) digest(j *method.Job) string {
	seen := method.NewDigest()
	for i := range j.Users {
		seen.Values(&j.Users[i].Values, t.Columns)
	}
	// A new title must reach the names even if no user has changed.
	for _, name := range t.Features {
		title := t.Titles[name]
		if title != "" {
			seen.Text(name + " " + title)
		}
	}
	// An input's ids say nothing of what they mean, but its keys do.
	for _, name := range t.Inputs {
		input := j.Earlier.Model(name)
		for i := 0; input != nil && i < len(input.Segments); i++ {
			seen.Text(input.Segments[i].Key)
		}
	}
	if t.SplitsByInput() {
		seen.Text(j.PartName)
	}
	if digester, ok := t.method.(method.Digester); ok {
		digester.Digest(j, seen)
	}
	return seen.String()
}

// remark notes what a reader should know about a part.
func (t *track) remark(j *method.Job, p *assign.Part) {
	if p.Space != nil {
		for _, left := range p.Space.LeftOut {
			j.Notef("left out %s, which is %s", left.Feature, left.Reason)
		}
	}
	if remarker, ok := t.method.(method.Remarker); ok {
		remarker.Remark(j, p)
	}
}

// assemble makes a model with provisional ids. The drafts' segments become views of the model's.
func (t *track) assemble(drafts []*draft) *assign.Model {
	m := &assign.Model{
		Segmentation: t.Name,
		Method:       t.Method,
		Recipe:       t.Recipe,
		Margin:       t.ModelMargin(),
		SplitBy:      t.SplitBy,
		Inputs:       t.Inputs,
	}
	for _, d := range drafts {
		part, offset := d.Part, assign.ID(len(m.Segments))
		part.IDs = slices.Clone(part.IDs)
		for i, id := range part.IDs {
			if id != 0 {
				part.IDs[i] += offset
			}
		}
		m.Parts = append(m.Parts, &part)
		for i, segment := range d.Segments {
			segment.ID, segment.Split = offset+assign.ID(i+1), part.Value
			m.Segments = append(m.Segments, segment)
		}
	}
	rest := m.Segments
	for _, d := range drafts {
		d.Segments, rest = rest[:len(d.Segments)], rest[len(d.Segments):]
	}
	return m
}

func (r *revision) note(subject, format string, args ...any) {
	r.out.Notes = append(r.out.Notes, subject+": "+fmt.Sprintf(format, args...))
}
