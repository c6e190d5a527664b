package classify

import (
	"errors"
	"math/bits"
)

// node is a test or a leaf of a tree. Children always come after their parent.
type node struct {
	// Column is the one tested, or leaf.
	Column int32
	// Cut is the test: a greater value goes to node Next+1, any other or a missing one to node Next.
	Cut float32
	// Next is, in a leaf, the number of its answer.
	Next int32
}

const leaf = -1

// descend returns the answer of the leaf that row reaches from the given root.
func descend(nodes []node, root int32, row []float32) int32 {
	at := &nodes[root]
	for at.Column != leaf {
		var above int32 // a form that compiles to no branch
		if row[at.Column] > at.Cut {
			above = 1
		}
		at = &nodes[at.Next+above]
	}
	return at.Next
}

// checkNodes makes sure that descend ends, and stays in bounds.
func checkNodes(nodes []node, columns, answers int) error {
	for i, n := range nodes {
		column, next := int(n.Column), int(n.Next)
		isLeaf := column == leaf && next >= 0 && next < answers
		isTest := column >= 0 && column < columns && next > i && next+1 < len(nodes)
		if !isLeaf && !isTest {
			return errors.New("a tree points outside itself")
		}
	}
	return nil
}

// split parts a node's rows between two bins of a column. None of them is in the bins between.
type split struct {
	column    int
	low, high uint8
}

// grower builds trees from the top down, for any criterion.
type grower struct {
	*binned
	// best returns false when the rows should stay together.
	best func(rows []int32) (split, bool)
	// prunes, if set, says whether one leaf would do as well as the given leaves that share its rows.
	prunes func(rows []int32, leaves [][]int32) bool

	nodes []node
	// leaves holds the rows of each answer. They are views of the slices given to grow.
	leaves [][]int32
	spare  []int32
}

// grow appends a tree of at most the given depth and returns its root. It reorders rows.
func (g *grower) grow(rows []int32, depth int) int32 {
	root := len(g.nodes)
	g.nodes = append(g.nodes, node{})
	g.fill(root, rows, depth)
	return int32(root)
}

func (g *grower) fill(at int, rows []int32, depth int) {
	if depth > 0 {
		if s, ok := g.best(rows); ok {
			next, firstLeaf := g.branch(at, s), len(g.leaves)
			low, high := g.partition(rows, s)
			g.fill(next, low, depth-1)
			g.fill(next+1, high, depth-1)
			if g.prunes == nil || !g.prunes(rows, g.leaves[firstLeaf:]) {
				return
			}
			g.nodes, g.leaves = g.nodes[:next], g.leaves[:firstLeaf]
		}
	}
	g.finish(at, rows)
}

// branch makes a node a test, and returns the first of its two new children.
func (g *grower) branch(at int, s split) int {
	next, cuts := len(g.nodes), g.cuts[s.column]
	g.nodes = append(g.nodes, node{}, node{})
	g.nodes[at] = node{int32(s.column), between(cuts[s.low], cuts[s.high-1]), int32(next)}
	return next
}

// finish makes a node the leaf of the given rows.
func (g *grower) finish(at int, rows []int32) {
	g.nodes[at] = node{Column: leaf, Next: int32(len(g.leaves))}
	g.leaves = append(g.leaves, rows)
}

// partition keeps each side in order, so that later passes read the columns forwards.
func (g *grower) partition(rows []int32, s split) (low, high []int32) {
	column, lows := g.columns[s.column], 0
	g.spare = g.spare[:0]
	for _, row := range rows {
		if column[row] <= s.low {
			rows[lows] = row
			lows++
		} else {
			g.spare = append(g.spare, row)
		}
	}
	copy(rows[lows:], g.spare)
	return rows[:lows], rows[lows:]
}

// binSet marks the bins that a node's rows use, so that a small node does not pay for all of them.
type binSet [maxBins]uint8

// drain empties the set into dst, in ascending order.
func (s *binSet) drain(dst []uint8) []uint8 {
	for base := 0; base < maxBins; base += 8 {
		for word := littleEndian.Uint64(s[base:]); word != 0; word &= word - 1 {
			dst = append(dst, uint8(base+bits.TrailingZeros64(word)/8))
		}
	}
	clear(s[:])
	return dst
}
