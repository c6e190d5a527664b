package classify

import (
	"slices"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/stages/boost"
)

// forest holds the same number of decision trees or rule lists for each bag, one bag after another.
type forest []decider

type decider struct {
	Nodes wire.Packed[boost.Node] `json:"nodes"`
	// Shares holds each answer's class probabilities, one answer after another.
	Shares wire.Packed[float32] `json:"shares"`
	// Tests is the mean number of tests that a row meets.
	Tests float64 `json:"tests"`
}

func fitForest(d *dataset, build func(*gainRatio, *grower, []int32)) forest {
	f, data := make(forest, len(d.bags)), d.fineBins()
	num.Parallel(len(f), func(bag int) {
		c := newGainRatio(d, data, d.bags[bag])
		g := grower{binned: data, best: c.best, prunes: c.prunes}
		rows := d.drawn(bag)
		build(c, &g, rows)
		f[bag] = newDecider(c, &g)
	})
	return f
}

// newDecider gives the grown nodes their answers. The pure leaves of a class share one, which keeps deep trees small.
func newDecider(c *gainRatio, g *grower) decider {
	tree := decider{Nodes: g.nodes, Tests: meanTests(g.nodes, g.leaves)}
	classes := len(c.counts)
	tree.Shares = make([]float32, classes*classes)
	for class := range classes {
		tree.Shares[class*classes+class] = 1
	}
	answers := make([]int, len(g.leaves))
	for i, reached := range g.leaves {
		counts, total := c.count(reached)
		answers[i] = slices.Index(counts, total)
		if answers[i] >= 0 {
			continue
		}
		answers[i] = len(tree.Shares) / classes
		for _, count := range counts {
			tree.Shares = append(tree.Shares, float32(count)/float32(total))
		}
	}
	for i, n := range tree.Nodes {
		if n.Column == boost.Leaf {
			tree.Nodes[i].Next = int32(answers[n.Next])
		}
	}
	return tree
}

// meanTests averages, over the training rows, the longest way to their leaf.
func meanTests(nodes []boost.Node, leaves [][]int32) float64 {
	depths, deepest := make([]int, len(nodes)), make([]int, len(leaves))
	for i, n := range nodes {
		if n.Column == boost.Leaf {
			deepest[n.Next] = max(deepest[n.Next], depths[i])
			continue
		}
		depths[n.Next] = max(depths[n.Next], depths[i]+1)
		depths[n.Next+1] = depths[n.Next]
	}
	tests, rows := 0, 0
	for answer, reached := range leaves {
		tests += deepest[answer] * len(reached)
		rows += len(reached)
	}
	return float64(tests) / float64(rows)
}

func (f forest) newVoter(s shape) voter { return &forestVoter{trees: f, perBag: len(f) / s.bags} }

func (f forest) nanoseconds(shape) (sum float64) {
	for _, tree := range f {
		sum += tree.Tests*testNanoseconds + voteNanoseconds
	}
	return sum
}

func (f forest) check(s shape) error {
	if len(f) == 0 || len(f)%s.bags != 0 {
		return errShape
	}
	for _, tree := range f {
		if len(tree.Nodes) == 0 {
			return errShape
		}
		if err := boost.CheckNodes(tree.Nodes, s.columns, len(tree.Shares)/s.classes); err != nil {
			return err
		}
	}
	return nil
}

type forestVoter struct {
	trees  forest
	perBag int
	row    []float32
}

func (v *forestVoter) read(row []float32) { v.row = row }

func (v *forestVoter) vote(bag int, probabilities []float64) {
	clear(probabilities)
	weight := 1 / float64(v.perBag)
	for _, tree := range v.trees[bag*v.perBag:][:v.perBag] {
		shares := tree.Shares[int(boost.Descend(tree.Nodes, 0, v.row))*len(probabilities):]
		for class := range probabilities {
			probabilities[class] += weight * float64(shares[class])
		}
	}
}
