package classify

// node is a test or a leaf of a tree. A tree is a slice of them, with the root first.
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
		next := at.Next
		if row[at.Column] > at.Cut {
			next++
		}
		at = &nodes[next]
	}
	return at.Next
}

// split sends the rows whose bin in a column is at most bin one way, and the others the other.
type split struct {
	column int
	bin    uint8
}

// criterion is what differs between trees: how to choose a split, and what a leaf answers.
type criterion interface {
	// best returns false when the rows should stay together.
	best(rows []int32) (split, bool)
	// answer records a leaf's prediction for the rows, and returns its number.
	answer(rows []int32) int32
}

// grower builds trees from the top down.
type grower struct {
	*binned
	criterion
	nodes []node
	spare []int32
}

// grow appends a tree of at most the given depth and returns its root. It reorders rows.
func (g *grower) grow(rows []int32, depth int) int32 {
	root := int32(len(g.nodes))
	g.nodes = append(g.nodes, node{})
	g.fill(root, rows, depth)
	return root
}

func (g *grower) fill(at int32, rows []int32, depth int) {
	if depth > 0 {
		if s, ok := g.best(rows); ok {
			next := int32(len(g.nodes))
			g.nodes = append(g.nodes, node{}, node{})
			g.nodes[at] = node{int32(s.column), g.cuts[s.column][s.bin], next}
			low, high := g.partition(rows, s)
			g.fill(next, low, depth-1)
			g.fill(next+1, high, depth-1)
			return
		}
	}
	g.nodes[at] = node{Column: leaf, Next: g.answer(rows)}
}

// partition keeps each side in order, so that later passes read the columns forwards.
func (g *grower) partition(rows []int32, s split) (low, high []int32) {
	column, lows := g.columns[s.column], 0
	g.spare = g.spare[:0]
	for _, row := range rows {
		if column[row] <= s.bin {
			rows[lows] = row
			lows++
		} else {
			g.spare = append(g.spare, row)
		}
	}
	copy(rows[lows:], g.spare)
	return rows[:lows], rows[lows:]
}

func allRows(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
