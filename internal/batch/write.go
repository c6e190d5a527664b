package batch

import (
	"cmp"
	"context"
	"errors"

	"shoal/internal/results"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/wire"
)

// Write assigns every user, adds the results to out, and returns the report. It ends the run.
func (r *Run) Write(ctx context.Context, out *results.Directory) (*describe.Report, error) {
	in, err := r.describeSample()
	if err != nil {
		return nil, err
	}
	in.Sizes = r.emptySizes()
	if err := r.writeUsers(ctx, out, describe.FindOffers(in), &in); err != nil {
		return nil, err
	}
	report, _ := describe.Describe(in)
	r.Tally.total()
	report.Input = r.Tally
	return report, errors.Join(out.Report(report), out.JSON(results.ModelFile, cmp.Or(r.Set, &assign.Set{Models: []*assign.Model{}})))
}

// remember keeps the sample's segments, against which the next step's stability is measured.
func (r *Run) remember() error {
	in, err := r.describeSample()
	if err == nil {
		r.previous = describe.Remember(in)
	}
	return err
}

// describeSample assigns the sample. The input has no sizes yet.
func (r *Run) describeSample() (describe.Input, error) {
	in := describe.Input{Spec: r.Spec, Schema: r.Schema, Set: r.Set, Users: r.sample, Slots: r.slots, At: r.at, Notes: r.Notes, Previous: r.previous}
	assigner, err := r.Set.Bind(r.Schema, r.slots)
	if err != nil {
		return in, err
	}
	for i := range r.sample {
		segments := make([]assign.ID, len(r.slots))
		if r.walked {
			copy(segments, r.held[i])
		} else {
			assigner.Assign(wire.View(r.sample[i].ID), &r.sample[i].Values, segments, segments)
		}
		in.Segments = append(in.Segments, segments)
	}
	return in, nil
}

func (r *Run) emptySizes() map[string]map[assign.ID]int64 {
	sizes := map[string]map[assign.ID]int64{}
	for _, slot := range r.slots {
		sizes[slot] = map[assign.ID]int64{}
	}
	return sizes
}

// writeUsers also counts the users into the report's input.
func (r *Run) writeUsers(ctx context.Context, out *results.Directory, offers *describe.Offers, in *describe.Input) error {
	tables, err := out.Users(r.Schema, r.slots, r.Set)
	if err == nil && offers != nil {
		err = out.Offers(tables, offers)
	}
	if err != nil {
		return err
	}
	users, err := r.users.arrange(ctx)
	if err != nil {
		return err
	}
	return inPieces(ctx, piecesFor(users), func() (worker, error) {
		assigner, err := r.Set.Bind(r.Schema, r.slots)
		w := &userWriter{read: r.users.newReader(), assigner: assigner, block: tables.NewBlock(), segments: make([]assign.ID, len(r.slots))}
		w.walked = r.walked
		for range r.slots {
			w.sizes = append(w.sizes, map[assign.ID]int64{})
		}
		return worker{func(piece int) error { return w.write(usersOf(piece, users)) }, func() error {
			for slot, sizes := range w.sizes {
				for id, size := range sizes {
					in.Sizes[r.slots[slot]][id] += size
				}
				clear(sizes)
			}
			in.Population, r.Tally.Inactive = in.Population+w.active, r.Tally.Inactive+w.inactive
			return w.block.Flush()
		}}, err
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
	} else if m.values = nil; !placed {
		w.inactive++
	}
	w.block.Add(wire.String(m.id), m.values, w.segments)
}
