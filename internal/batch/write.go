package batch

import (
	"cmp"
	"context"
	"errors"

	"shoal/internal/results"
	"shoal/internal/wire"
	"shoal/stages/assign"
	"shoal/stages/describe"
)

// Write assigns every user, adds the results to out, and returns the report. It ends the run.
func (r *Run) Write(ctx context.Context, out *results.Directory) (*describe.Report, error) {
	if !r.walked {
		if err := r.survey.Assign(r.Set, r.at); err != nil {
			return nil, err
		}
	}
	in := r.survey.Input(r.Set, r.at, r.Notes)
	if err := r.writeUsers(ctx, out, &in); err != nil {
		return nil, err
	}
	report := r.survey.Report(in)
	r.Tally.total()
	report.Input = r.Tally
	report.Movement = r.movement
	set := cmp.Or(r.Set, &assign.Set{Models: []*assign.Model{}})
	return report, errors.Join(out.Report(report), out.JSON(results.ModelFile, set))
}

// writeUsers also counts the users into the report's input.
func (r *Run) writeUsers(ctx context.Context, out *results.Directory, in *describe.Input) error {
	tables, err := out.Users(r.Schema, r.slots, r.Set)
	if err != nil {
		return err
	}
	if offers := describe.FindOffers(*in); offers != nil {
		if err := out.Offers(tables, offers); err != nil {
			return err
		}
	}
	users, err := r.users.arrange(ctx)
	if err != nil {
		return err
	}
	return inPieces(ctx, piecesFor(users), func() (worker, error) {
		w, err := r.newUserWriter(tables)
		write := func(piece int) error { return w.write(usersOf(piece, users)) }
		deliver := func() error {
			w.countInto(in, &r.Tally)
			return w.block.Flush()
		}
		return worker{work: write, deliver: deliver}, err
	})
}

// userWriter assigns, encodes and counts one piece of the users at a time.
type userWriter struct {
	read     reader
	assigner *assign.Assigner
	block    *results.Block
	segments []assign.ID
	walked   bool

	sizes            []map[assign.ID]int64
	active, inactive int64
}

func (r *Run) newUserWriter(tables *results.Users) (*userWriter, error) {
	assigner, err := r.Set.Bind(r.Schema, r.slots)
	w := &userWriter{
		read:     r.users.newReader(),
		assigner: assigner,
		block:    tables.NewBlock(),
		segments: make([]assign.ID, len(r.slots)),
		walked:   r.walked,
	}
	for range r.slots {
		w.sizes = append(w.sizes, map[assign.ID]int64{})
	}
	return w, err
}

func (w *userWriter) countInto(in *describe.Input, tally *Tally) {
	for slot, sizes := range w.sizes {
		for id, size := range sizes {
			in.Sizes[in.Slots[slot]][id] += size
		}
		clear(sizes)
	}
	in.Population += w.active
	tally.Inactive += w.inactive
}

func (w *userWriter) write(from, to int) error {
	w.active, w.inactive = 0, 0
	return w.read(from, to, w.add)
}

func (w *userWriter) add(m member) {
	clear(w.segments)
	if !w.walked || w.block.HasProbabilities() {
		w.assigner.Assign(m.id, m.values, w.segments, w.segments)
		w.block.AddProbabilities(wire.String(m.id), w.assigner)
	}
	if w.walked {
		clear(w.segments)
		copy(w.segments, m.held)
	}
	placed := false
	for slot, id := range w.segments {
		if id != 0 {
			w.sizes[slot][id]++
			placed = true
		}
	}
	if m.values.Active {
		w.active++
		w.block.Add(wire.String(m.id), m.values, w.segments)
		return
	}
	if !placed {
		w.inactive++
	}
	w.block.Add(wire.String(m.id), nil, w.segments)
}
