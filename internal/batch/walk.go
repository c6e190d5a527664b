package batch

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"shoal/internal/results"
	"shoal/stages/assign"
	"shoal/stages/fold"
)

// maxSteps bounds a walk, each step of which rescores every user.
const maxSteps = 10_000

// stepsOf returns the times of a walk's steps. The last is at end, however short that makes it.
func stepsOf(job Job, first, end int64) ([]int64, error) {
	every := max(job.Every.Microseconds(), 1)
	from := min(first+every, end)
	if !job.From.IsZero() {
		from = job.From.UnixMicro()
	}
	switch {
	case from > end:
		return nil, fmt.Errorf("--from is after the end of the events, which is %s", timeText(end))
	case (end-from)/every >= maxSteps:
		return nil, fmt.Errorf("from %s to %s is over %d steps; give a longer --every or a later --from", timeText(from), timeText(end), maxSteps)
	}
	var steps []int64
	for at := from; at < end; at += every {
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
		for i := range s.parts {
			s.parts[i].waiting = due[i][step]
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
		for i := range s.parts {
			s.parts[i].waiting = due[i][step]
			delete(due[i], step)
		}
		if err := s.rescore(ctx, r.Set, changes, &r.Tally); err != nil {
			return err
		}
		if step >= len(steps)-2 {
			r.walked = true
			r.sample, r.held, err = s.sample(ctx)
			if err != nil {
				return err
			}
		}
		if step == len(steps)-2 {
			if err := r.remember(); err != nil {
				return err
			}
		}
	}
	return nil
}

// fewUsers is the size of a population for which a walk has nothing to wait for.
const fewUsers = 40

func (s *store) expectsMoreUsersThan(limit int) bool {
	users := map[string]bool{}
	for i := range s.parts {
		for user := range s.parts[i].waiting.all {
			users[string(user)] = true
			if len(users) > limit {
				return true
			}
		}
	}
	return false
}

// schedule divides each part's waiting events by the step in which they become known.
func (s *store) schedule(ctx context.Context, steps []int64) ([]map[int]journal, error) {
	due := make([]map[int]journal, len(s.parts))
	return due, inPieces(ctx, len(s.parts), func() (worker, error) {
		var packed fold.Entries
		return worker{work: func(i int) error {
			due[i] = map[int]journal{}
			for user, dated := range s.parts[i].waiting.all {
				event, known := dated[:len(dated)-8], int64(binary.LittleEndian.Uint64(dated[len(dated)-8:]))
				step, _ := slices.BinarySearch(steps[:len(steps)-1], known)
				events := due[i][step]
				packed = packed[:0]
				packed.Add(user, event)
				events.add(packed)
				due[i][step] = events
			}
			s.parts[i].waiting = nil
			return nil
		}}, nil
	})
}

// rescore folds the waiting events for good, as a shard worker and its sweep would, and writes the changes.
func (s *store) rescore(ctx context.Context, set *assign.Set, out io.Writer, tally *Tally) error {
	subjects := make([][][]byte, len(s.parts))
	for _, subject := range set.Subjects() {
		i := s.indexOf([]byte(subject))
		subjects[i] = append(subjects[i], []byte(subject))
	}
	return inPieces(ctx, len(s.parts), func() (worker, error) {
		w := &rescorer{folder: s.newFolder()}
		return worker{func(i int) error { return w.rescore(&s.parts[i], subjects[i]) }, func() error {
			_, err := out.Write(w.lines)
			tally.Changes += w.changes
			return err
		}}, w.folder.Use(set)
	})
}

type rescorer struct {
	folder  *fold.Folder
	batch   fold.Batch
	lines   []byte
	changes int64
}

func (w *rescorer) rescore(p *part, subjects [][]byte) error {
	p.group(&w.batch)
	p.drafts.Reset()
	for user := range p.rows.All() {
		w.batch.Touch(user)
	}
	for _, subject := range subjects {
		w.batch.Touch(subject)
	}
	// Versions follow the walk's clock, where live ones follow the wall's.
	w.folder.Version, w.lines, w.changes = max(p.version, w.folder.Clock), w.lines[:0], 0
	for user, events := range w.batch.All() {
		row, _ := p.rows.Get(user)
		result, err := w.folder.Apply(user, row, events)
		if err != nil {
			return err
		}
		for i := range result.Changes {
			w.lines = append(w.folder.AppendChange(w.lines, &result.Changes[i]), '\n')
			w.changes++
		}
		if result.Changed {
			p.rows.Put(user, result.Row)
		}
	}
	p.version = w.folder.Version
	return nil
}
