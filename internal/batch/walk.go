package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"shoal/internal/results"
	"shoal/stages/describe"
)

// maxSteps bounds a walk, each step of which rescores every user.
const maxSteps = 10_000

const day = 24 * time.Hour

// stepsOf returns the times of a walk's steps. The last is at end, however short that makes it.
func stepsOf(job Job, first, end int64) ([]int64, error) {
	every := max(job.Every.Microseconds(), 1)
	zone := job.Spec.Location()
	after := func(at int64, steps int) int64 {
		if job.Every%day != 0 {
			return at + int64(steps)*every
		}
		// Whole days follow the zone's clocks, so that a walk from midnight stays at midnight in summer and winter.
		return time.UnixMicro(at).In(zone).AddDate(0, 0, steps*int(job.Every/day)).UnixMicro()
	}
	from := min(after(first, 1), end)
	if !job.From.IsZero() {
		from = job.From.UnixMicro()
	}
	switch {
	case from > end:
		return nil, fmt.Errorf("--from is after the end of the events, which is %s", timeText(end))
	case (end-from)/every >= maxSteps:
		return nil, fmt.Errorf("from %s to %s is over %d steps; give a longer --every or a later --from",
			timeText(from), timeText(end), maxSteps)
	}
	var steps []int64
	for at := from; at < end; at = after(from, len(steps)) {
		steps = append(steps, at)
	}
	return append(steps, end), nil
}

// walk replays history: at each step the learner follows the users, and then everyone is rescored.
func (r *Run) walk(ctx context.Context, job Job, s *store, first, end int64) error {
	steps, err := stepsOf(job, first, end)
	if err != nil {
		return err
	}
	r.Tally.Steps = len(steps)
	r.movement = describe.Movements{}
	changes, err := job.Out.File(results.ChangesFile)
	if err != nil {
		return err
	}
	lineage, err := job.Out.File(results.LineageFile)
	if err != nil {
		return err
	}
	announcer := json.NewEncoder(lineage)
	announcer.SetEscapeHTML(false)
	warmsUp := s.expectsMoreUsersThan(fewUsers)
	due, err := s.schedule(ctx, steps)
	if err != nil {
		return err
	}
	for step, at := range steps {
		for i := range s.subshards {
			s.subshards[i].waiting = due[i][step]
		}
		if r.learner != nil {
			// As in a live pipeline, a first model waits for enough users, but only while more may come.
			r.learner.WarmUp(warmsUp && at < end)
		}
		announcements, err := r.learn(ctx, s, at)
		if err != nil {
			return err
		}
		for _, a := range announcements {
			if err := announcer.Encode(a); err != nil {
				return err
			}
		}
		for i := range s.subshards {
			s.subshards[i].waiting = due[i][step]
			delete(due[i], step)
		}
		if err := r.move(ctx, s, changes, time.UnixMicro(at).In(job.Spec.Location())); err != nil {
			return err
		}
		if step >= len(steps)-2 {
			r.walked = true
			r.survey.Sample, err = s.Sample(ctx)
			if err != nil {
				return err
			}
		}
		if step == len(steps)-2 {
			// The last step's stability is measured against this one.
			r.survey.Previous = describe.Remember(r.survey.Input(r.Set, at, r.Notes))
		}
	}
	return nil
}

// move rescores everyone, and adds the step to the history of moves.
func (r *Run) move(ctx context.Context, s *store, changes io.Writer, at time.Time) error {
	moves := make([]describe.MoveCounts, len(r.slots))
	for slot := range moves {
		moves[slot] = describe.MoveCounts{}
	}
	if err := s.rescore(ctx, r.Set, changes, &r.Tally, moves); err != nil {
		return err
	}
	for slot, name := range r.slots {
		r.movement.AddCounted(r.Set.Model(name), at, moves[slot])
	}
	return nil
}

// fewUsers is the size of a population for which a walk has nothing to wait for.
const fewUsers = 40

func (s *store) expectsMoreUsersThan(limit int) bool {
	users, reader := map[string]bool{}, journalReader{spill: &s.spill} // an error will recur when the events are scheduled
	for i := range s.subshards {
		for user := range reader.all(&s.subshards[i].waiting) {
			users[string(user)] = true
			if len(users) > limit {
				return true
			}
		}
	}
	return false
}
