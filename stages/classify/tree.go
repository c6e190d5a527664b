package classify

import (
	"encoding/binary"
	"math/bits"

	"shoal/stages/boost"
)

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

	nodes []boost.Node
	// leaves holds the rows of each answer. They are views of the slices given to grow.
	leaves [][]int32
	spare  []int32
}

// grow appends a tree of at most the given depth and returns its root. It reorders rows.
func (g *grower) grow(rows []int32, depth int) int32 {
	root := len(g.nodes)
	g.nodes = append(g.nodes, boost.Node{})
	g.fill(root, rows, depth)
	return int32(root)
}

func (g *grower) fill(at int, rows []int32, depth int) {
	if depth > 0 {
		s, ok := g.best(rows)
		if ok {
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
	g.nodes = append(g.nodes, boost.Node{}, boost.Node{})
	g.nodes[at] = boost.Node{Column: int32(s.column), Cut: cuts.Between(int(s.low), int(s.high)), Next: int32(next)}
	return next
}

// finish makes a node the leaf of the given rows.
func (g *grower) finish(at int, rows []int32) {
	g.nodes[at] = boost.Node{Column: boost.Leaf, Next: int32(len(g.leaves))}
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
		for word := binary.LittleEndian.Uint64(s[base:]); word != 0; word &= word - 1 {
			dst = append(dst, uint8(base+bits.TrailingZeros64(word)/8))
		}
	}
	clear(s[:])
	return dst
}
