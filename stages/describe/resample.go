package describe

import (
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/assign"
	"shoal/stages/cluster"
)

// resampleRows bounds the bootstrap resample.
const resampleRows = 10_000

// againstResample fits the method again on a bootstrap resample, and compares how the two divide the judged rows.
func (g *geometry) againstResample(labels []int32, judged []int) Number {
	rng := rand.New(rand.NewPCG(g.Spec.Seed, 1))
	resample := make([]int, min(g.rows.Rows, resampleRows))
	for i := range resample {
		resample[i] = rng.IntN(g.rows.Rows)
	}
	var refitted []int32
	switch part := g.part; {
	case len(labels) < 2:
		return undefined
	case part.Classifier != nil:
		refitted = g.reclassify(num.Pick(g.userOf, judged))
		if refitted == nil {
			return undefined
		}
	case part.Bands != nil && (len(g.settings.Edges) > 0 || part.Bands.Rules != nil):
		refitted = labels // nothing was learnt from the sample
	case part.Bands != nil:
		users := num.Pick(g.userOf, judged)
		labels = g.exactLabels(labels, users)
		refitted = g.cells(g.recut(num.Pick(g.userOf, resample)), users)
	case part.Density != nil:
		refitted = g.redense(g.completed.Select(resample), g.completed.Select(judged))
	case part.Centres != nil:
		o := cluster.Options{Spherical: part.Space.Unit, Seed: rng.Uint64(), Quick: true}
		fit := cluster.Fit(g.completed.Select(resample), len(part.IDs), o)
		refitted, _ = cluster.NewFinder(fit.Centroids).Assign(g.completed.Select(judged))
	default:
		return undefined
	}

	sizes := make([]int, len(g.segments))
	refittedSizes := map[int32]int{}
	shared := map[[2]int32]int{}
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

// reclassify needs no new fit: each of a classifier's bags is one on a resample of its examples.
func (g *geometry) reclassify(users []int) (classes []int32) {
	encoder, err := g.part.Space.Bind(g.schema)
	if err != nil {
		return nil
	}
	model := g.part.Classifier.Model
	bag := model.NewBagPredictor(0)
	sources := g.part.Space.Find(model.Columns)
	for _, user := range users {
		classes = append(classes, int32(bag.Classify(num.Pick(encoder.Columns(&g.users[user].Values).Value, sources), -1, 0)))
	}
	return classes
}

// exactLabels gives users the scores that the model's edges do, since a move that is settling is not instability.
func (g *geometry) exactLabels(held []int32, users []int) []int32 {
	labelOf := map[assign.ID]int32{}
	for label, segment := range g.segments {
		labelOf[segment.ID] = int32(label)
	}
	labels := slices.Clone(held)
	for i, cell := range g.cells(g.part.Bands.Edges, users) {
		if label, hasMembers := labelOf[g.part.IDs[cell]]; hasMembers {
			labels[i] = label
		}
	}
	return labels
}

// recut returns the edges that quantile scores would have on a resample.
func (g *geometry) recut(resample []int) (edges [][]float64) {
	for _, name := range g.part.Bands.Features {
		sorted := slices.Sorted(slices.Values(g.valuesOf(name, resample)))
		edges = append(edges, num.EqualFrequency(sorted, g.settings.Bins))
	}
	return edges
}

// cells puts users in the grid that each feature's edges make.
func (g *geometry) cells(edges [][]float64, users []int) []int32 {
	cells := make([]int32, len(users))
	for j, name := range g.part.Bands.Features {
		for i, value := range g.valuesOf(name, users) {
			cells[i] = cells[i]*int32(len(edges[j])+1) + int32(num.Bin(edges[j], value))
		}
	}
	return cells
}

func (g *geometry) valuesOf(name string, users []int) []float64 {
	column, _ := g.schema.Find(name) // the model is bound to this schema
	values := make([]float64, len(users))
	for i, user := range users {
		values[i] = g.users[user].Numbers[column.Index]
	}
	return values
}

// redense labels rows by DBSCAN on a resample, choosing anew whatever the spec leaves to be chosen.
func (g *geometry) redense(resample, rows *matrix.Matrix) []int32 {
	o := cluster.DensityOptions{
		Eps:       g.settings.Eps,
		Cosine:    g.part.Space.Unit,
		MinPoints: g.settings.MinPoints,
		Seed:      g.Spec.Seed,
	}
	return cluster.DBSCAN(resample, o).Assign(rows)
}
