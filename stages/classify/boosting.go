package classify

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
)

// Gradient boosting of the softmax loss (Friedman, Annals of Statistics 29(5), 2001). The steps are
// long and few, because averaging the bags smooths them as a small learning rate would.
const (
	boostingRounds = 30
	boostingRate   = 0.4
	boostingBins   = 64
	// boostingColumns is the least number of columns that a tree may test; it gets a third of a wider table.
	boostingColumns = 8
	// settled is the gradient below which a row is left out of a tree (Friedman's influence trimming).
	settled = 0.003
)

// boosted holds a sum of regression trees for each bag.
type boosted []treeSum

type treeSum struct {
	Nodes packed[node] `json:"nodes"`
	// Roots take turns over the classes. With two classes all belong to the second.
	Roots packed[int32]   `json:"roots"`
	Steps packed[float32] `json:"steps"`
	Depth int             `json:"depth"`
}

// firstScored returns the first class that has trees: of two classes, one's score says it all.
func firstScored(classes int) int {
	if classes == 2 {
		return 1
	}
	return 0
}

func fitBoosting(d *dataset, depth int) boosted {
	b, data := make(boosted, len(d.bags)), binTable(d.Table, boostingBins)
	num.Parallel(len(b), func(bag int) { b[bag] = boost(d, data, bag, depth) })
	return b
}

func boost(d *dataset, data *binned, bag, depth int) treeSum {
	rows, random := d.drawn(bag), rand.New(rand.NewPCG(d.seed, uint64(bag)))
	c := &squaredError{binned: data, targets: make([]moment, d.Len()), minWeight: 0.5, ridge: 1}
	g := grower{binned: data, best: c.best}
	varying := slices.DeleteFunc(num.Sequence[int](len(d.Columns)), func(j int) bool { return len(data.cuts[j]) == 0 })
	c.candidates = varying[:min(len(varying), max(boostingColumns, len(varying)/3))]

	sum := treeSum{Depth: depth}
	scores, probabilities := make([]float64, len(rows)*d.classes), make([]float64, len(rows)*d.classes)
	var unsettled []int32
	for range boostingRounds {
		copy(probabilities, scores)
		for row := range slices.Chunk(probabilities, d.classes) {
			softmax(row)
		}
		for class := firstScored(d.classes); class < d.classes; class++ {
			unsettled = unsettled[:0]
			for i, row := range rows {
				p, draws := probabilities[i*d.classes+class], float64(d.bags[bag][row])
				if gradient := num.Indicator(int(d.classOf[row]) == class) - p; math.Abs(gradient) > settled {
					c.targets[row] = moment{draws * gradient, draws * p * (1 - p)}
					unsettled = append(unsettled, row)
				}
			}
			random.Shuffle(len(varying), func(a, b int) { varying[a], varying[b] = varying[b], varying[a] })
			root := g.grow(unsettled, depth)
			sum.Roots = append(sum.Roots, root)
			for _, reached := range g.leaves[len(sum.Steps):] {
				sum.Steps = append(sum.Steps, float32(boostingRate*c.answer(reached)))
			}
			for i, row := range rows {
				scores[i*d.classes+class] += float64(sum.Steps[descend(g.nodes, root, d.Row(int(row)))])
			}
		}
	}
	sum.Nodes = g.nodes
	return sum
}

func (b boosted) newVoter(shape) voter { return &boostedVoter{boosted: b} }

func (b boosted) nanoseconds(s shape) (sum float64) {
	for _, trees := range b {
		// A tree of n nodes is about log2(n) tests deep.
		tests := min(float64(trees.Depth), math.Log2(float64(len(trees.Nodes))/float64(len(trees.Roots))))
		sum += float64(len(trees.Roots))*(tests+1)*testNanoseconds + float64(s.classes)*logNanoseconds
	}
	return sum
}

func (b boosted) check(s shape) error {
	if len(b) != s.bags {
		return errShape
	}
	for _, trees := range b {
		if len(trees.Roots) == 0 || slices.Min(trees.Roots) < 0 || int(slices.Max(trees.Roots)) >= len(trees.Nodes) {
			return errShape
		}
		if err := checkNodes(trees.Nodes, s.columns, len(trees.Steps)); err != nil {
			return err
		}
	}
	return nil
}

type boostedVoter struct {
	boosted
	row []float32
}

func (v *boostedVoter) read(row []float32) { v.row = row }

func (v *boostedVoter) vote(bag int, probabilities []float64) {
	trees, first := &v.boosted[bag], firstScored(len(probabilities))
	clear(probabilities)
	class := first
	for _, root := range trees.Roots {
		probabilities[class] += float64(trees.Steps[descend(trees.Nodes, root, v.row)])
		if class++; class == len(probabilities) {
			class = first
		}
	}
	softmax(probabilities)
}
