package classify

import (
	"slices"

	"shoal/stages/boost"
)

// PART (Frank and Witten, ICML 1998) grows a C4.5 tree only until one subtree is stable under pruning,
// keeps its largest leaf as a rule, removes the rows that the rule covers, and starts again.

// maxRules keeps the time linear in the rows: a branch must hold at least 1/maxRules of them.
const maxRules = 1500

// rule covers the rows that pass all of its conditions.
type rule struct {
	conditions []condition
	rows       []int32
}

type condition struct {
	split
	above bool
}

func fitRules(d *dataset) forest {
	return fitForest(d, func(c *gainRatio, g *grower, rows []int32) {
		_, total := c.count(rows)
		c.minRows = max(minBranch, total/maxRules)
		var rules []rule
		covered := make([]bool, d.Len())
		for len(rows) > 0 {
			r, _ := partialTree(c, g, rows, nil)
			r.rows = slices.Clone(r.rows)
			for _, row := range r.rows {
				covered[row] = true
			}
			rules = append(rules, r)
			rows = slices.DeleteFunc(rows, func(row int32) bool { return covered[row] })
			slices.Sort(rows)
		}
		g.chain(rules)
	})
}

// partialTree returns the largest leaf that it explored, and whether all the rows make one leaf.
func partialTree(c *gainRatio, g *grower, rows []int32, path []condition) (largest rule, isLeaf bool) {
	whole := rule{path, rows}
	if len(path) == maxTreeDepth {
		return whole, true
	}
	s, ok := c.best(rows)
	if !ok {
		return whole, true
	}
	low, high := g.partition(rows, s)
	purer, other, above := low, high, false
	if c.entropy(high) < c.entropy(low) {
		purer, other, above = high, low, true
	}
	first, isLeaf := partialTree(c, g, purer, append(slices.Clip(path), condition{s, above}))
	if !isLeaf {
		return first, false
	}
	second, isLeaf := partialTree(c, g, other, append(slices.Clip(path), condition{s, !above}))
	if isLeaf && c.prunes(rows, [][]int32{low, high}) {
		return whole, true
	}
	_, firstDraws := c.count(first.rows)
	_, secondDraws := c.count(second.rows)
	if secondDraws > firstDraws {
		return second, false
	}
	return first, false
}

func (c *gainRatio) entropy(rows []int32) float64 {
	counts, total := c.count(rows)
	return c.information(counts, total) / float64(total)
}

// chain lays out a rule list, whose last rule has no conditions, as nodes that descend can follow:
// the branch on which a condition fails is a copy of the next rule's first node.
func (g *grower) chain(rules []rule) {
	var failed []int
	for _, r := range rules {
		first := len(g.nodes)
		g.nodes = append(g.nodes, boost.Node{})
		at, fails := first, []int(nil)
		for _, c := range r.conditions {
			pass := g.branch(at, c.split)
			fail := pass + 1
			if c.above {
				pass, fail = fail, pass
			}
			at, fails = pass, append(fails, fail)
		}
		g.finish(at, r.rows)
		for _, fail := range failed {
			g.nodes[fail] = g.nodes[first]
		}
		failed = fails
	}
}
