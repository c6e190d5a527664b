package batch

import (
	"context"
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/fold"
)

// draft folds the waiting events into drafts, and keeps the examples that labels make.
func (s *store) draft(ctx context.Context) error {
	if err := s.weighWaiting(); err != nil {
		return err
	}
	return inPieces(ctx, len(s.subshards), func() (worker, error) {
		d := &drafter{folder: s.newFolder(), reader: journalReader{spill: &s.spill}, most: s.mostAtOnce()}
		return worker{work: func(i int) error { return d.draft(&s.subshards[i]) }}, nil
	})
}

// mostAtOnce is how many bytes of events a core holds. An example is made of all that came before its label,
// wherever that is in the files, so with labels a user's events are folded together.
func (s *store) mostAtOnce() int {
	labelled := func(g *spec.Segmentation) bool { return g.Label != "" }
	if slices.ContainsFunc(s.plan.Spec().Segmentations, labelled) {
		return math.MaxInt
	}
	return 8 << 20
}

// drafter is one core's workspace.
type drafter struct {
	folder *fold.Folder
	reader journalReader
	batch  fold.Batch
	most   int
}

func (d *drafter) draft(p *subshard) error {
	held := 0
	for user, event := range d.reader.all(&p.waiting) {
		d.batch.Add(user, event)
		held += len(event)
		// Each fold packs its users' rows again, so it waits for more events than those have bytes.
		if held > d.most && held > p.drafts.Size() {
			if err := d.fold(p); err != nil {
				return err
			}
			held = 0
		}
	}
	if d.reader.err != nil {
		return d.reader.err
	}
	p.waiting = journal{}
	return d.fold(p)
}

func (d *drafter) fold(p *subshard) error {
	defer d.batch.Reset()
	anyRows := p.drafts.Len()+p.rows.Len() > 0
	for user, events := range d.batch.All() {
		var row []byte
		if anyRows {
			row = p.latest(user)
		}
		result, err := d.folder.Apply(user, row, events)
		if err != nil {
			return err
		}
		if result.Changed {
			p.drafts.Put(user, result.Row)
		}
		if len(result.Example) > 0 {
			p.examples.Put(user, result.Example)
		}
	}
	return nil
}
