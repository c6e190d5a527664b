package boost

import (
	"errors"

	"shoal/internal/num"
)

// Node is a test or a leaf of a decision tree. Children always come after their parent.
type Node struct {
	// Column is the one tested, or Leaf.
	Column int32
	// Cut is the test: a greater value goes to node Next+1, any other or a missing one to node Next.
	Cut float32
	// Next is, in a leaf, the number of its answer.
	Next int32
}

// Leaf is the Column of a node that tests nothing.
const Leaf = -1

var errDamaged = errors.New("a tree points outside itself")

// Descend returns the answer of the leaf that row reaches from the given root.
func Descend(nodes []Node, root int32, row []float32) int32 {
	at := &nodes[root]
	for at.Column != Leaf {
		at = &nodes[at.child(row)]
	}
	return at.Next
}

func (n *Node) child(row []float32) int32 { return n.Next + int32(num.OneIf(row[n.Column] > n.Cut)) }

// CheckNodes makes sure that Descend ends, and stays in bounds.
func CheckNodes(nodes []Node, columns, answers int) error {
	for i, n := range nodes {
		column, next := int(n.Column), int(n.Next)
		isLeaf := column == Leaf && next >= 0 && next < answers
		isTest := column >= 0 && column < columns && next > i && next+1 < len(nodes)
		if !isLeaf && !isTest {
			return errDamaged
		}
	}
	return nil
}
