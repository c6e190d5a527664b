package boost

import (
	"math"
	"math/rand/v2"

	"shoal/internal/num"
)

// grower builds one tree at a time, always splitting the leaf that gains most (Ke et al., LightGBM, NeurIPS 2017).
type grower struct {
	data    *Data
	options Options
	random  *rand.Rand
	trees   *Trees

	// sums holds each row's slope. The units say what 1 stands for in each half of a sum.
	sums                      []sum
	gradientUnit, hessianUnit float64
	histograms                histograms
	leaves                    []leaf
	candidates                []int
	spare                     []int32
}

// leaf is a node that has not been split.
type leaf struct {
	node  int
	depth int
	// The tree is fitted to rows. The others only follow it, to have their scores kept up.
	rows, others []int32
	total        sum
	histogram    histogram
	best         split
}

// split parts a leaf's rows between two bins of a column. None of them is in the bins between.
type split struct {
	gain      float64
	column    int
	low, high int
	below     sum
}

func newGrower(data *Data, o Options) *grower {
	return &grower{
		data:       data,
		options:    o,
		random:     rand.New(rand.NewPCG(o.Seed, 0)),
		trees:      &Trees{},
		sums:       make([]sum, data.Len()),
		histograms: histograms{size: data.histogramSize},
		candidates: num.Sequence[int](len(data.columns)),
		spare:      make([]int32, data.Len()),
	}
}

// grow appends a tree that fits the slopes of rows, and adds it to the scores of rows and others. It reorders both.
func (g *grower) grow(rows, others []int32, slopes []slope, scores []float64) {
	root := leaf{node: len(g.trees.Nodes), rows: rows, others: others, histogram: g.histograms.take()}
	root.total = g.quantize(rows, slopes)
	g.trees.Roots = append(g.trees.Roots, int32(root.node))
	g.trees.Nodes = append(g.trees.Nodes, Node{})
	root.histogram.add(g.data, rows, g.sums)
	root.best = g.bestSplit(&root)
	g.leaves = append(g.leaves[:0], root)
	for len(g.leaves) < g.options.Leaves {
		best := 0
		for i := range g.leaves {
			if g.leaves[i].best.gain > g.leaves[best].best.gain {
				best = i
			}
		}
		if g.leaves[best].best.gain == 0 {
			break
		}
		g.divide(best)
	}
	for i := range g.leaves {
		g.finish(&g.leaves[i], scores)
	}
}

// quantize fills in the rows' sums, as finely as lets their total fit, and returns that total.
func (g *grower) quantize(rows []int32, slopes []slope) (total sum) {
	const room = 1 << 30
	gradients, hessians := 1e-30, 1e-30
	for _, row := range rows {
		gradients += math.Abs(float64(slopes[row].gradient))
		hessians += float64(slopes[row].hessian)
	}
	g.gradientUnit, g.hessianUnit = gradients/room, hessians/room
	perGradient, perHessian := room/gradients, room/hessians
	for _, row := range rows {
		s := slopes[row]
		// The hessian is rounded up, so that a bin is empty only if it has no rows.
		g.sums[row] = sum(float64(s.gradient)*perGradient)<<32 + sum(float64(s.hessian)*perHessian) + 1
		total += g.sums[row]
	}
	return total
}

// divide replaces a leaf by its two children. Only the smaller child's rows are counted again.
func (g *grower) divide(index int) {
	parent := g.leaves[index]
	c, next := &g.data.columns[parent.best.column], len(g.trees.Nodes)
	last := (parent.best.low + parent.best.high - 1) / 2 // of the bins that go to the first child
	g.trees.Nodes[parent.node] = Node{Column: int32(c.index), Cut: c.cuts[last], Next: int32(next)}
	g.trees.Nodes = append(g.trees.Nodes, Node{}, Node{})

	low := leaf{node: next, depth: parent.depth + 1, total: parent.best.below}
	high := leaf{node: next + 1, depth: parent.depth + 1, total: parent.total - low.total}
	low.rows, high.rows = g.partition(parent.rows, c.bins, uint8(last))
	low.others, high.others = g.partition(parent.others, c.bins, uint8(last))
	if low.depth < g.options.Depth && len(g.leaves)+1 < g.options.Leaves {
		small, large := &low, &high
		if len(small.rows) > len(large.rows) {
			small, large = large, small
		}
		small.histogram, large.histogram = g.histograms.take(), parent.histogram
		small.histogram.add(g.data, small.rows, g.sums)
		large.histogram.subtract(small.histogram)
		low.best, high.best = g.bestSplit(&low), g.bestSplit(&high)
	} else {
		g.histograms.giveBack(parent.histogram)
	}
	g.leaves[index] = low
	g.leaves = append(g.leaves, high)
}

// partition parts the rows whose bin is at most last from the rest. It keeps each side
// in order, so that later passes read the table forwards, and has no branch to mispredict.
func (g *grower) partition(rows []int32, bins []uint8, last uint8) (low, high []int32) {
	spare, lows := g.spare[:len(rows)], 0
	for i, row := range rows {
		rows[lows] = row
		spare[i-lows] = row
		lows += num.OneIf(bins[row] <= last)
	}
	copy(rows[lows:], spare)
	return rows[:lows], rows[lows:]
}

// bestSplit finds the split whose Newton steps lower the loss most (Chen and Guestrin, KDD 2016, equation 7).
func (g *grower) bestSplit(l *leaf) (best split) {
	least, ridge := max(g.options.MinHessian/g.hessianUnit, 1), g.options.Ridge/g.hessianUnit
	if l.total.hessian() < 2*least {
		return best
	}
	unsplit := l.total.gradient() * l.total.gradient() / (l.total.hessian() + ridge)
	bestScore := unsplit * (1 + 1e-9)
	for _, j := range g.drawCandidates() {
		c := &g.data.columns[j]
		below, previous := sum(0), 0
		for bin, s := range l.histogram[c.first:][:len(c.cuts)+1] {
			if s == 0 {
				continue
			}
			above := l.total - below
			if above.hessian() < least {
				break
			}
			lowWeight, highWeight := below.hessian()+ridge, above.hessian()+ridge
			// The score is this over the product of the weights. Most bins lose, and need no division.
			scaled := below.gradient()*below.gradient()*highWeight + above.gradient()*above.gradient()*lowWeight
			if scaled > bestScore*lowWeight*highWeight && below.hessian() >= least {
				bestScore = scaled / (lowWeight * highWeight)
				best = split{gain: bestScore - unsplit, column: j, low: previous, high: bin, below: below}
			}
			below += s
			previous = bin
		}
	}
	return best
}

// drawCandidates picks the columns that one split may test.
func (g *grower) drawCandidates() []int {
	wanted := g.options.Columns
	if wanted == 0 || wanted >= len(g.candidates) {
		return g.candidates
	}
	for i := range wanted {
		other := i + g.random.IntN(len(g.candidates)-i)
		g.candidates[i], g.candidates[other] = g.candidates[other], g.candidates[i]
	}
	return g.candidates[:wanted]
}

// finish gives a leaf its step.
func (g *grower) finish(l *leaf, scores []float64) {
	g.histograms.giveBack(l.histogram)
	var step float32
	if l.total != 0 {
		newton := -l.total.gradient() * g.gradientUnit / (l.total.hessian()*g.hessianUnit + g.options.Ridge)
		step = float32(g.options.Rate * newton)
	}
	g.trees.Nodes[l.node] = Node{Column: Leaf, Next: int32(len(g.trees.Steps))}
	g.trees.Steps = append(g.trees.Steps, step)
	for _, row := range l.rows {
		scores[row] += float64(step)
	}
	for _, row := range l.others {
		scores[row] += float64(step)
	}
}
