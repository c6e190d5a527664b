package learn

import (
	"slices"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// BatchSize is the number of users in a mini-batch.
const BatchSize = method.BatchSize

// patience is the least number of Updates between a Refit and a call for another that drift prompts.
const patience = 5

// Update learns from one uniform mini-batch of users.
func (l *Learner) Update(users []feature.User, at int64) Outcome {
	users = active(users)
	if l.inheriting {
		return Outcome{RefitDue: len(users) > 0}
	}
	l.updates++
	r := l.revise(at)
	outgrown := len(users) >= 2*l.sampled && len(users) > 0
	if l.set == nil || outgrown {
		return Outcome{Set: l.set, RefitDue: outgrown}
	}
	due := false
	for _, m := range l.set.Models {
		if slices.Contains(l.held, m.Segmentation) {
			r.keep(m)
			continue
		}
		t := l.track(m.Segmentation)
		if t == nil || t.Recipe != m.Recipe {
			due = due || t == nil || !t.refitted
			r.keep(m)
			continue
		}
		next, lost := r.update(t, m, users)
		due = due || lost && l.updates >= patience
		r.keep(next)
	}
	out := r.finish()
	out.RefitDue = due
	return out
}

func (l *Learner) track(segmentation string) *track {
	for _, t := range l.tracks {
		if t.Name == segmentation {
			return t
		}
	}
	return nil
}

// update returns m itself unless some part has moved enough to matter. lost says that one can no longer be followed.
func (r *revision) update(t *track, m *assign.Model, users []feature.User) (next *assign.Model, lost bool) {
	online, ok := t.method.(method.Online)
	if !ok {
		return m, false
	}
	prepared, err := r.set.Prepare(r.schema, t.Name, users)
	if err != nil {
		return m, true
	}
	parts := slices.Clone(m.Parts)
	for i, batch := range prepared {
		value := batch.Part.Value
		if t.followers[value] == nil {
			t.followers[value] = online.NewFollower()
		}
		part, partLost := t.followers[value].Follow(m, batch.Part, batch.Rows)
		parts[i], lost = part, lost || partLost
	}
	if slices.Equal(parts, m.Parts) {
		return m, lost
	}
	next = new(*m)
	next.Parts = parts
	return next, lost
}
