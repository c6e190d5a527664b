// Package batch runs a pipeline on files, in memory, with the stages that the live one uses.
// Work is cut into pieces that do not depend on the number of cores, and neither do the results.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"shoal/internal/files"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/predict"
	"shoal/stages/survey"
)

// Job is a spec, the files that feed it, and how to run it.
type Job struct {
	files.Job
	// Model, if there is one, is applied as it is and nothing is learnt.
	Model *assign.Set
	// AsOf ignores later events. The zero time stands for the last event.
	AsOf time.Time
	// Every, unless zero, walks through history in steps of that length. The first is at From,
	// or else one step after the first event. A walk needs Out.
	Every time.Duration
	From  time.Time
	// Out, which may be nil, is given the rejected records and a walk's changes.
	Out *results.Directory
}

// Run is the users and the models at the end of a job.
type Run struct {
	Spec   *spec.Spec
	Schema feature.Schema
	// Set is nil if no segmentation could be fitted; Notes say why.
	Set   *assign.Set
	Notes []string
	Tally Tally

	at      int64
	slots   []string
	learner *learn.Learner // nil when the model was given
	users   population
	survey  survey.Survey
	// walked says that the rows hold the users' segments, which a move that is still settling has not changed.
	walked   bool
	movement describe.Movements
}

// population is everyone who may have a row in the results.
type population interface {
	// arrange puts the users in the order of the results, and counts them.
	arrange(ctx context.Context) (int, error)
	newReader() reader
}

// reader visits a range of the users. Each goroutine needs its own, and a member lasts only for its visit.
type reader func(from, to int, visit func(member)) error

type member struct {
	id     []byte
	values *feature.Values
	// held is the user's segments so far, or nil.
	held []assign.ID
}

func newRun(s *spec.Spec, schema feature.Schema, model *assign.Set) (*Run, error) {
	r := &Run{Spec: s, Schema: schema, Set: model}
	for _, g := range s.Segmentations {
		r.slots = append(r.slots, g.Name)
	}
	r.survey = survey.Survey{Spec: s, Schema: schema, Slots: r.slots}
	var err error
	if model == nil {
		r.learner, err = learn.New(s, schema)
		return r, err
	}
	lacking := slices.DeleteFunc(slices.Clone(r.slots), func(name string) bool { return model.Model(name) != nil })
	for _, p := range s.Predictions {
		if predict.Find(model.Predictions, p) == nil {
			lacking = append(lacking, p.Name)
		}
	}
	if len(lacking) == len(r.slots)+len(s.Predictions) {
		names := strings.Join(lacking, " or ")
		return nil, fmt.Errorf("the model file has no model of %s; use the spec that it was fitted with", names)
	}
	for _, name := range lacking {
		r.Notes = append(r.Notes, name+" is skipped: the model file has no model of it")
	}
	_, err = model.Bind(schema, r.slots)
	return r, err
}

// Events reads the job's files, folds their events into users, and fits the segmentations.
func Events(ctx context.Context, job Job) (*Run, error) {
	plan, err := aggregate.Compile(job.Spec)
	if err != nil {
		return nil, err
	}
	r, err := newRun(job.Spec, plan.Schema(), job.Model)
	if err != nil {
		return nil, err
	}
	s := newStore(plan, r.slots)
	s.predictions, s.pinned = job.Model.Predictors(), job.Model != nil
	if err := fold.New(plan, r.slots).UsePredictions(s.predictions); err != nil {
		return nil, err
	}
	if job.Out != nil {
		s.spill.file, err = job.Out.Scratch()
		if err != nil {
			return nil, err
		}
	}
	seen, err := s.read(ctx, job, &r.Tally)
	if err != nil {
		return nil, err
	}
	end, err := seen.end(job.AsOf, r.Tally)
	if err != nil {
		return nil, err
	}
	r.users = s
	if job.Every > 0 {
		err = r.walk(ctx, job, s, seen.first, end)
	} else {
		err = r.fitOnce(ctx, s, end)
	}
	if seen.last > end {
		const note = "the clock is %s: later events, up to %s, count but look like stray dates; --as-of sets the clock"
		r.Notes = append(r.Notes, fmt.Sprintf(note, timeText(end), timeText(seen.last)))
	}
	return r, err
}

func (r *Run) fitOnce(ctx context.Context, s *store, at int64) error {
	if _, err := r.learn(ctx, s, at); err != nil {
		return err
	}
	s.keepDrafts(r.Set.Subjects())
	return nil
}

// learn moves the clock, and shows the learner the users as the waiting events will leave them.
func (r *Run) learn(ctx context.Context, s *store, at int64) ([]learn.Announcement, error) {
	r.at, s.clock = at, at
	if err := s.draft(ctx); err != nil {
		return nil, err
	}
	if r.learner == nil {
		_, err := r.survey.Refit(ctx, s, nil)
		return nil, err
	}
	step := func(ctx context.Context, users []feature.User, examples []feature.Example) (learn.Outcome, error) {
		r.learner.UsePredictions(s.predictions)
		return r.learner.Step(users, examples, at), ctx.Err()
	}
	outcome, err := r.survey.Refit(ctx, s, step)
	r.Set, r.Notes = outcome.Set, outcome.Notes
	return outcome.Announcements, err
}

// User returns one user's features, or nil if they have no events that count. It is for a run of Events, before Write.
func (r *Run) User(id string) (*feature.Values, error) {
	s, ok := r.users.(*store)
	if !ok {
		return nil, errors.New("a table's users cannot be looked up")
	}
	user := []byte(id)
	row, _ := s.subshardOf(user).rows.Get(user)
	_, values, err := s.newFolder().Read(user, row)
	if err != nil || !values.Active {
		return nil, err
	}
	return values, nil
}

func timeText(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }
