package batch

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/changelog"
	"shoal/stages/describe"
	"shoal/stages/fold"
	"shoal/stages/userdata"
)

// schedule divides each subshard's waiting events by the step of a walk in which they become known.
func (s *store) schedule(ctx context.Context, steps []int64) ([]map[int]journal, error) {
	due := make([]map[int]journal, len(s.subshards))
	return due, inPieces(ctx, len(s.subshards), func() (worker, error) {
		reader := &journalReader{spill: &s.spill}
		divide := func(i int) (err error) {
			due[i], err = divideBySteps(reader, &s.subshards[i].waiting, steps)
			s.subshards[i].waiting = journal{}
			return err
		}
		return worker{work: divide}, nil
	})
}

func divideBySteps(reader *journalReader, waiting *journal, steps []int64) (map[int]journal, error) {
	due := map[int]journal{}
	var entry userdata.Entries
	for user, dated := range reader.all(waiting) {
		event, known := dated[:len(dated)-8], int64(binary.LittleEndian.Uint64(dated[len(dated)-8:]))
		step, _ := slices.BinarySearch(steps[:len(steps)-1], known)
		entry = entry[:0]
		entry.Add(user, event)
		events := due[step]
		if err := events.add(reader.spill, entry); err != nil {
			return nil, err
		}
		due[step] = events
	}
	if len(waiting.blocks) == 0 {
		return due, reader.err
	}
	for step, events := range due {
		if err := events.flush(reader.spill); err != nil {
			return nil, err
		}
		due[step] = journal{blocks: events.blocks}
	}
	return due, reader.err
}

// rescore folds the waiting events for good, as a shard worker and its sweep would, and writes the changes.
// It counts them in the tally, and by slot in moves.
func (s *store) rescore(
	ctx context.Context, set *assign.Set, out io.Writer, tally *Tally, moves []describe.MoveCounts,
) error {
	subjects := make([][][]byte, len(s.subshards))
	for _, subject := range set.Subjects() {
		i := s.indexOf([]byte(subject))
		subjects[i] = append(subjects[i], []byte(subject))
	}
	return inPieces(ctx, len(s.subshards), func() (worker, error) {
		w := &rescorer{folder: s.newFolder(), reader: journalReader{spill: &s.spill}}
		rescore := func(i int) error { return w.rescore(&s.subshards[i], subjects[i]) }
		write := func() error {
			_, err := out.Write(w.lines)
			tally.Changes += int64(len(w.changes))
			for _, change := range w.changes {
				if change.Slot >= 0 && change.From != change.To {
					moves[change.Slot][describe.Move{From: change.From, To: change.To}]++
				}
			}
			return err
		}
		return worker{work: rescore, deliver: write}, w.folder.Use(set)
	})
}

// rescorer is one core's workspace.
type rescorer struct {
	folder  *fold.Folder
	reader  journalReader
	batch   fold.Batch
	lines   []byte
	changes []changelog.Change
}

func (w *rescorer) rescore(p *subshard, subjects [][]byte) error {
	w.batch.Reset()
	for user, event := range w.reader.all(&p.waiting) {
		w.batch.Add(user, event)
	}
	if w.reader.err != nil {
		return w.reader.err
	}
	p.drafts.Reset()
	for user := range p.rows.All() {
		w.batch.Touch(user)
	}
	for _, subject := range subjects {
		w.batch.Touch(subject)
	}
	// Versions follow the walk's clock, where live ones follow the wall's.
	w.folder.Version = max(p.version, w.folder.Clock)
	w.lines = w.lines[:0]
	w.changes = w.changes[:0]
	for user, events := range w.batch.All() {
		row, _ := p.rows.Get(user)
		result, err := w.folder.Apply(user, row, events)
		if err != nil {
			return err
		}
		for i := range result.Changes {
			w.lines = append(w.folder.AppendChange(w.lines, &result.Changes[i]), '\n')
		}
		w.changes = append(w.changes, result.Changes...)
		if result.Changed {
			p.rows.Put(user, result.Row)
		}
	}
	p.version = w.folder.Version
	return nil
}
