package classify

import "math/bits"

// RegressionTree predicts a number by the mean of the most alike training rows (Breiman et al., CART, 1984).
type RegressionTree struct {
	nodes []node
	means []float64
}

// FitRegressionTree fits target, a finite number for each row of t, with at least minLeaf rows in a leaf.
func FitRegressionTree(t Table, target []float64, minLeaf int) *RegressionTree {
	const maxDepth = 24
	mean := 0.0
	for _, y := range target {
		mean += y / float64(len(target))
	}
	data := binTable(t, maxBins)
	c := &squaredError{binned: data, targets: make([]moment, len(target)), minWeight: float64(max(minLeaf, 1))}
	for i, y := range target {
		c.targets[i] = moment{y - mean, 1} // centred, so that a large mean does not drown the differences
	}
	for j := range t.Columns {
		c.candidates = append(c.candidates, j)
	}
	g := grower{binned: data, criterion: c}
	g.grow(allRows(len(target)), maxDepth)
	for i := range c.answers {
		c.answers[i] += mean
	}
	return &RegressionTree{g.nodes, c.answers}
}

// Predict takes a row with the columns of the training table.
func (r *RegressionTree) Predict(row []float32) float64 { return r.means[descend(r.nodes, 0, row)] }

// moment is a weighted sum of targets, and the sum of the weights.
type moment struct{ sum, weight float64 }

func (m *moment) add(other moment) { m.sum += other.sum; m.weight += other.weight }

// squaredError is the criterion of weighted least squares. With gradients for sums and second
// derivatives for weights, it is also boosting's Newton step (Chen and Guestrin, KDD 2016, eq. 5 and 7).
type squaredError struct {
	*binned
	targets    []moment
	candidates []int // the columns that may be tested
	minWeight  float64
	ridge      float64
	answers    []float64
	histogram  [maxBins]moment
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
	bestScore := total.sum * total.sum / (total.weight + c.ridge) * (1 + 1e-9)
	for _, j := range c.candidates {
		var used binSet
		column := c.columns[j]
		for _, row := range rows {
			c.histogram[column[row]].add(c.targets[row])
			used.add(column[row])
		}
		var low moment
		previous := -1
		for bin := range used.all {
			if high := (moment{total.sum - low.sum, total.weight - low.weight}); min(low.weight, high.weight) >= c.minWeight {
				if score := low.sum*low.sum/(low.weight+c.ridge) + high.sum*high.sum/(high.weight+c.ridge); score > bestScore {
					best, bestScore, found = split{j, midway(previous, bin)}, score, true
				}
			}
			low.add(c.histogram[bin])
			c.histogram[bin], previous = moment{}, bin
		}
	}
	return best, found
}

func (c *squaredError) answer(rows []int32) int32 {
	total, mean := c.total(rows), 0.0
	if total.weight > 0 {
		mean = total.sum / (total.weight + c.ridge)
	}
	c.answers = append(c.answers, mean)
	return int32(len(c.answers) - 1)
}

// binSet holds the bins that a node's rows use, so that a small node does not pay for all of them.
type binSet [maxBins / 64]uint64

func (s *binSet) add(bin uint8) { s[bin/64] |= 1 << (bin % 64) }

func (s *binSet) all(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// midway returns the cut in the middle of the empty bins between two used ones.
func midway(low, high int) uint8 { return uint8((low + high - 1) / 2) }
