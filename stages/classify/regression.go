package classify

import (
	"shoal/internal/num"
	"shoal/stages/boost"
)

// RegressionTree predicts a number by the mean of the most alike training rows (Breiman et al., CART, 1984).
type RegressionTree struct {
	nodes []boost.Node
	means []float64
}

// FitRegressionTree fits target, a finite number for each row of t, with at least minLeaf rows in a leaf.
func FitRegressionTree(t Table, target []float64, minLeaf int) *RegressionTree {
	const maxDepth = 24
	mean := 0.0
	for _, y := range target {
		mean += y / float64(len(target))
	}
	c := &squaredError{
		binned:     binTable(t),
		targets:    make([]moment, len(target)),
		candidates: num.Sequence[int](len(t.Columns)),
		minWeight:  float64(max(minLeaf, 1)),
	}
	for i, y := range target {
		c.targets[i] = moment{y - mean, 1} // centred, so that a large mean does not drown the differences
	}
	g := grower{binned: c.binned, best: c.best}
	g.grow(num.Sequence[int32](len(target)), maxDepth)
	tree := &RegressionTree{nodes: g.nodes}
	for _, rows := range g.leaves {
		tree.means = append(tree.means, mean+c.answer(rows))
	}
	return tree
}

// Predict takes a row with the columns of the training table.
func (r *RegressionTree) Predict(row []float32) float64 {
	return r.means[boost.Descend(r.nodes, 0, row)]
}

// moment is a weighted sum of targets, and the sum of the weights.
type moment struct{ sum, weight float64 }

func (m *moment) add(other moment) {
	m.sum += other.sum
	m.weight += other.weight
}

// squaredError is the criterion of weighted least squares.
type squaredError struct {
	*binned
	targets    []moment
	candidates []int // the columns that may be tested
	minWeight  float64

	histogram [maxBins]moment
	used      binSet
	bins      [maxBins]uint8
}

func (c *squaredError) total(rows []int32) (total moment) {
	for _, row := range rows {
		total.add(c.targets[row])
	}
	return total
}

func (c *squaredError) best(rows []int32) (best split, found bool) {
	total := c.total(rows)
	if total.weight < 2*c.minWeight {
		return best, false
	}
	bestScore := total.sum * total.sum / total.weight * (1 + 1e-9)
	for _, j := range c.candidates {
		column, targets := c.columns[j], c.targets
		for _, row := range rows {
			bin := column[row]
			c.histogram[bin].add(targets[row])
			c.used[bin] = 1
		}
		var low moment
		var previous uint8
		for _, bin := range c.used.drain(c.bins[:0]) {
			high := moment{total.sum - low.sum, total.weight - low.weight}
			if low.weight >= c.minWeight && high.weight >= c.minWeight {
				score := low.sum*low.sum/low.weight + high.sum*high.sum/high.weight
				if score > bestScore {
					best, bestScore, found = split{j, previous, bin}, score, true
				}
			}
			low.add(c.histogram[bin])
			c.histogram[bin], previous = moment{}, bin
		}
	}
	return best, found
}

// answer returns the best constant for the rows.
func (c *squaredError) answer(rows []int32) float64 {
	total := c.total(rows)
	if total.weight > 0 {
		return total.sum / total.weight
	}
	return 0
}
