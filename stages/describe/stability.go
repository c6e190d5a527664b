package describe

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/matrix"
	"shoal/stages/prepare"
)

// Snapshot remembers the sample's segments for the next report. It holds hashes of the users' ids, not the ids.
type Snapshot struct {
	users    map[uint64]int32
	segments map[string][]assign.ID
	shows    map[string]*affinity.Model
}

// Move counts the users, sampled both times, who went from one segment to another or stayed. Either may be none.
type Move struct {
	From  assign.ID `json:"from"`
	To    assign.ID `json:"to"`
	Users int       `json:"users"`
}

// snapshot also finds the sample's users in the previous one.
func (d *describer) snapshot() *Snapshot {
	s := &Snapshot{users: make(map[uint64]int32, len(d.Users)), segments: map[string][]assign.ID{}, shows: map[string]*affinity.Model{}}
	d.earlier = slices.Repeat([]int32{-1}, len(d.Users))
	for i := range d.Users {
		hash := xxhash.Sum64String(d.Users[i].ID)
		if s.users[hash] = int32(i); d.Previous != nil {
			if at, ok := d.Previous.users[hash]; ok {
				d.earlier[i] = at
			}
		}
	}
	for slot, name := range d.Slots {
		switch model := d.Set.Model(name); {
		case model == nil:
		case model.Method == spec.MethodAffinity:
			s.shows[name] = model.Parts[0].Affinity
		default:
			ids := make([]assign.ID, len(d.Users))
			for i := range ids {
				ids[i] = d.Segments[i][slot]
			}
			s.segments[name] = ids
		}
	}
	return s
}

// stability compares the sample's segments with the previous report's, and fills in the moves.
func (d *describer) stability(s *Segmentation, v *division, segments []*Segment) Stability {
	out := Stability{Previous: undefined, Moved: undefined, Resample: undefined}
	if d.Previous == nil || d.Previous.segments[s.Name] == nil {
		return out
	}
	previous, slot := d.Previous.segments[s.Name], slices.Index(d.Slots, s.Name)
	counts := map[Move]int{}
	var before, now []int32
	for i, at := range d.earlier {
		if at < 0 {
			continue
		}
		from, to := previous[at], d.Segments[i][slot]
		if from != 0 || to != 0 {
			counts[Move{From: from, To: to}]++
		}
		if from != 0 && to != 0 {
			before, now = append(before, int32(from)), append(now, int32(to))
		}
	}
	left, moved := map[assign.ID]int{}, 0
	for _, move := range slices.SortedFunc(maps.Keys(counts), func(a, b Move) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }) {
		move.Users = counts[move]
		left[move.From] += move.Users
		if s.Moves = append(s.Moves, move); move.From != move.To && move.From != 0 && move.To != 0 {
			moved += move.Users
		}
	}
	s.Moves = largest(s.Moves, maxMoves, func(m Move) int { return m.Users })
	for label, id := range v.ids {
		if detail := segments[label].Detail; detail != nil {
			detail.Stayed = ratio(counts[Move{From: id, To: id}], left[id])
		}
	}
	if out.Compared = len(now); len(now) > 1 {
		out.Previous, out.Moved = Number(cluster.AdjustedRand(before, now)), ratio(moved, len(now))
	}
	return out
}

// resampleRows bounds the bootstrap resample.
const resampleRows = 10_000

// againstResample fits the method again on a bootstrap resample, and compares how the two divide the
// judged rows. A classifier has no such fit, because the report does not have its labelled examples.
func (g *geometry) againstResample(rows *matrix.Matrix, labels []int32, judged []int) Number {
	rng := rand.New(rand.NewPCG(g.Spec.Seed, 1))
	resample := make([]int, min(g.rows.Rows, resampleRows))
	for i := range resample {
		resample[i] = rng.IntN(g.rows.Rows)
	}
	var refitted []int32
	switch part := g.part; {
	case part.Classifier != nil || len(labels) < 2:
		return undefined
	case part.Bands != nil && (len(g.settings.Edges) > 0 || part.Bands.Rules != nil):
		refitted = labels // nothing was learnt from the sample
	case part.Bands != nil:
		refitted = g.recut(pick(g.userOf, resample), pick(g.userOf, judged))
	case part.Density != nil:
		refitted = g.redense(g.rows.Select(resample), rows)
	default:
		fit := cluster.Fit(g.rows.Select(resample), len(part.IDs), cluster.Options{Spherical: part.Space.Unit, Seed: rng.Uint64()})
		refitted, _ = cluster.NewFinder(fit.Centroids).Assign(rows)
	}

	sizes, refittedSizes, shared := make([]int, len(g.segments)), map[int32]int{}, map[[2]int32]int{}
	for i, label := range labels {
		sizes[label]++
		refittedSizes[refitted[i]]++
		shared[[2]int32{label, refitted[i]}]++
	}
	for pair, both := range shared {
		if detail := g.segments[pair[0]].Detail; detail != nil {
			detail.Resample = greater(detail.Resample, ratio(both, sizes[pair[0]]+refittedSizes[pair[1]]-both))
		}
	}
	return Number(cluster.AdjustedRand(labels, refitted))
}

// recut puts users in the cells of quantile bands that are cut on a resample.
func (g *geometry) recut(resample, users []int) []int32 {
	cells := make([]int32, len(users))
	for _, c := range g.columns {
		if c.profile {
			continue
		}
		edges := prepare.EqualFrequency(slices.Sorted(slices.Values(pick(c.values, resample))), g.settings.Bins)
		for i, user := range users {
			cells[i] = cells[i]*int32(len(edges)+1) + int32(prepare.Bin(edges, c.values[user]))
		}
	}
	return cells
}

// redense labels rows by DBSCAN on a resample, choosing anew whatever the spec leaves to be chosen.
func (g *geometry) redense(resample, rows *matrix.Matrix) []int32 {
	o := cluster.DensityOptions{MinPoints: g.settings.MinPoints, Seed: g.Spec.Seed}
	if g.settings.Eps != 0 {
		o.Epsilon = g.part.Density.Epsilon
	}
	fit := cluster.DBSCAN(resample, o)
	labels := slices.Repeat([]int32{cluster.Noise}, rows.Rows)
	if fit.Cores.Rows > 0 {
		cores, distances := cluster.NewFinder(fit.Cores).Assign(rows)
		for i, core := range cores {
			if float64(distances[i]) <= fit.Epsilon*fit.Epsilon {
				labels[i] = fit.CoreLabels[core]
			}
		}
	}
	return labels
}
