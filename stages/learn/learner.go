// Package learn fits a spec's segmentations and keeps them current, as calmly as the users allow.
//
// Update follows slow drift with mini-batches. Refit starts over on a larger sample, and adopts what it
// finds only if that is clearly better. Both return a new immutable assign.Set when anything changed.
// Ids pass from one Set to the next by the rules in succession.go, and are never given a new meaning.
package learn

import (
	"context"
	"maps"
	"slices"
	"time"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/predict"
)

// Learner learns all of a spec's segmentations. It is not safe for concurrent use.
type Learner struct {
	schema   feature.Schema
	interval time.Duration
	seed     uint64
	// tracks and names are in the order of the spec's segmentations.
	tracks    []*track
	names     []string
	warmingUp bool
	// held names the segmentations whose models are not to be learnt.
	held []string

	set     *assign.Set
	lastIDs map[string]assign.ID
	// predictions go into every Set.
	predictions []*predict.Model
	// sampled is the number of users that the last Refit saw, and updates counts the Updates since.
	sampled, updates int
	// inheriting says that set is another pipeline's, and so not to be handed out.
	inheriting bool
}

// Outcome is the result of one call to a Learner.
type Outcome struct {
	// Set is nil while there is no model at all.
	Set *assign.Set
	// Changed says that Set is new, with a higher Number.
	Changed bool
	// Adopted says that a model is new or was replaced, so everyone should be rescored at once.
	Adopted bool
	// RefitDue asks for a Refit now rather than at the next interval: the population has multiplied,
	// a cluster has starved or jumped, or the spec was edited. Only Update sets it.
	RefitDue bool
	// Announcements must reach the models topic before Set is used.
	Announcements []Announcement
	// Notes say, a line each, why a segmentation waits, is skipped, leaves out a feature, has fewer
	// segments or raised an alarm. Each Refit gives all that hold; other calls give none.
	Notes []string
}

// New checks the segmentations against the schema.
func New(s *spec.Spec, schema feature.Schema) (*Learner, error) {
	l := &Learner{schema: schema, interval: s.Interval, seed: s.Seed, lastIDs: map[string]assign.ID{}}
	for _, g := range s.Segmentations {
		t, err := newTrack(s, g, schema)
		if err != nil {
			return nil, err
		}
		l.tracks, l.names = append(l.tracks, t), append(l.names, g.Name)
	}
	return l, nil
}

// WarmUp says whether more users are to be expected, as they are in a live pipeline. While they are, a part waits
// for its first model until it has enough users for one to mean something.
func (l *Learner) WarmUp(on bool) { l.warmingUp = on }

// Resume continues from a Set, which may be nil or from an edited spec. New ids go above lastIDs.
func (l *Learner) Resume(set *assign.Set, lastIDs map[string]assign.ID) {
	l.set, l.sampled, l.updates, l.inheriting = set, 0, 0, false
	l.predictions = set.Predictors()
	for name, id := range lastIDs {
		l.lastIDs[name] = max(l.lastIDs[name], id)
	}
	for _, t := range l.tracks {
		clear(t.followers)
		t.refitted = false
	}
	if set == nil {
		return
	}
	for name, id := range set.LastIDs {
		l.lastIDs[name] = max(l.lastIDs[name], id)
	}
	for _, m := range set.Models {
		users := 0
		for _, p := range m.Parts {
			users += p.Users
		}
		l.sampled = max(l.sampled, users)
		for i := range m.Segments {
			l.lastIDs[m.Segmentation] = max(l.lastIDs[m.Segmentation], m.Segments[i].ID)
		}
	}
}

// UsePredictions gives the next Set these models. The users of the next Refit must have been scored by them.
func (l *Learner) UsePredictions(models []*predict.Model) { l.predictions = models }

// Refit makes the first models, and reconsiders them every interval. users is a uniform sample, sorted by id.
// A part whose sample has not changed since its last refit stays exactly as it is.
func (l *Learner) Refit(users []feature.User, examples []feature.Example, at int64) Outcome {
	out, _ := l.RefitContext(context.Background(), users, examples, at) // Only a context can fail it.
	return out
}

// RefitContext is Refit for a caller who may stop wanting the result. If ctx ends first, it returns ctx's error
// and leaves the Learner as it was.
func (l *Learner) RefitContext(
	ctx context.Context, users []feature.User, examples []feature.Example, at int64,
) (Outcome, error) {
	users = active(users)
	if l.inheriting && len(users) == 0 {
		return Outcome{}, nil
	}
	lastIDs := maps.Clone(l.lastIDs)
	r := l.revise(at)
	for _, t := range l.tracks {
		r.keep(r.refitUnlessHeld(ctx, t, users, examples))
		if err := ctx.Err(); err != nil {
			l.lastIDs = lastIDs
			return Outcome{}, err
		}
	}
	for _, t := range l.tracks {
		t.refitted = true
	}
	l.sampled, l.updates = len(users), 0
	r.retireTheRest()
	if l.inheriting {
		r.announceInherited()
	}
	return r.finish(), nil
}

// batchesInStep stands for the mini-batches of one interval. More would change little, since the learner forgets.
const batchesInStep = 6

// Step does for one interval of a walk through history what the live trainer does: Updates, then a Refit.
// users is as for Refit.
func (l *Learner) Step(users []feature.User, examples []feature.Example, at int64) Outcome {
	var announcements []Announcement
	before := l.set
	for i := 0; i < batchesInStep && before != nil; i++ {
		out := l.Update(num.Pick(users, num.Sample(len(users), BatchSize, l.seed+uint64(at)+uint64(i))), at)
		announcements = append(announcements, out.Announcements...)
		if out.RefitDue {
			break
		}
	}
	out := l.Refit(users, examples, at)
	out.Changed, out.Announcements = out.Set != before, append(announcements, out.Announcements...)
	return out
}

func active(users []feature.User) []feature.User {
	inactive := func(u feature.User) bool { return !u.Active }
	if !slices.ContainsFunc(users, inactive) {
		return users
	}
	return slices.DeleteFunc(slices.Clone(users), inactive)
}

// revision is the next Set while it is being made.
type revision struct {
	*Learner
	next *assign.Set
	out  Outcome
}

func (l *Learner) revise(at int64) *revision {
	r := &revision{Learner: l, next: &assign.Set{Number: 1, At: at, Predictions: l.predictions}}
	if l.set != nil {
		r.next.Number = l.set.Number + 1
	}
	return r
}

// keep adds a model, if there is one, to the next Set.
func (r *revision) keep(m *assign.Model) {
	if m != nil {
		r.next.Models = append(r.next.Models, m)
	}
}

// retireTheRest ends the segments of every model that the next Set lacks.
func (r *revision) retireTheRest() {
	if r.set == nil {
		return
	}
	for _, old := range r.set.Models {
		if r.next.Model(old.Segmentation) == nil {
			s := succession{old: old, next: &assign.Model{Segmentation: old.Segmentation}}
			r.conclude(&s)
			r.out.Adopted = true
		}
	}
}

func (r *revision) finish() Outcome {
	var before []*assign.Model
	if r.set != nil {
		before = r.set.Models
	}
	predictionsChanged := !slices.Equal(r.set.Predictors(), r.next.Predictions)
	r.out.Adopted = r.out.Adopted || predictionsChanged
	r.out.Changed = r.inheriting || predictionsChanged || !slices.Equal(before, r.next.Models)
	if r.out.Changed {
		r.next.LastIDs = maps.Clone(r.lastIDs)
		r.set, r.inheriting = r.next, false
	}
	r.out.Set = r.set
	return r.out
}
