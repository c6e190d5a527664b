package decode

import (
	"fmt"
	"slices"
)

const noInput = -1

// node is a place in a record that some path leads to, or through.
type node struct {
	index  int
	input  int  // the cell that its value fills, or noInput
	isLeaf bool // it has no children and no list
	// takesList says that a list here fills the input with its items, for a field with `split`.
	takesList bool
	isTime    bool // so a zero that Protobuf leaves out is no value
	children  map[string]*node
	list      *list
	filled    []int // the cells that a value here can fill
}

// child returns nil for a name that no path takes, as it does on a nil node.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.children[name]
}

func (n *node) isInput() bool { return n != nil && n.input != noInput }

// item returns the node for each entry of a list here, or nil if no path takes entries.
func (n *node) item() *node {
	if n == nil || n.list == nil {
		return nil
	}
	return n.list.item
}

// tree numbers the nodes and the cells of a source. Cell i is for the source's i-th path, and the rest follow.
type tree struct {
	nodes, cells int
	copies       []cellCopy
}

// cellCopy serves a second path that ends at a node, such as $.total beside total.
type cellCopy struct{ from, to int }

// target is the cell that a path fills, and what its fields need of it.
type target struct {
	cell      int
	takesList bool
	isTime    bool
}

func (t *tree) newNode() *node {
	t.nodes++
	return &node{index: t.nodes - 1, input: noInput, isLeaf: true}
}

func (t *tree) newCell() int {
	t.cells++
	return t.cells - 1
}

func (t *tree) descend(from *node, name string) *node {
	if from.children == nil {
		from.children = map[string]*node{}
		from.isLeaf = false
	}
	if from.children[name] == nil {
		from.children[name] = t.newNode()
	}
	return from.children[name]
}

// graftPath makes a path fill a cell, both as steps through nested objects and as one key with dots in it.
func (t *tree) graftPath(from *node, path string, to target) {
	t.graft(t.descend(from, path), nil, to)
	steps := parsePath(path)
	if len(steps) > 0 {
		t.graft(from, steps, to)
	}
	if last := len(steps) - 1; to.takesList && last > 0 { // with `split`, items.sku may mean items[*].sku
		t.graft(from, slices.Insert(steps, last, step{selector: allEntries}), to)
	}
}

// cellAt returns a new cell that a key of an object fills.
func (t *tree) cellAt(from *node, name string) int {
	to := target{cell: t.newCell()}
	t.graft(t.descend(from, name), nil, to)
	return to.cell
}

func (t *tree) graft(n *node, steps []step, to target) {
	if len(steps) == 0 {
		t.end(n, to)
		return
	}
	first, rest := steps[0], steps[1:]
	if first.name != "" {
		t.graft(t.descend(n, first.name), rest, to)
	}
	if first.selector != noEntry {
		t.addPick(n, first, rest, to)
	}
}

func (t *tree) end(n *node, to target) {
	if n.input == noInput {
		n.input = to.cell
	}
	if shared := (cellCopy{n.input, to.cell}); n.input != to.cell && !slices.Contains(t.copies, shared) {
		t.copies = append(t.copies, shared)
	}
	n.isTime = n.isTime || to.isTime
	if to.takesList && !n.takesList {
		n.takesList = true
		t.addPick(n, step{selector: allEntries}, nil, target{cell: n.input})
	}
}

func (t *tree) addPick(n *node, s step, rest []step, to target) {
	if n.list == nil {
		n.list = &list{item: t.newNode(), counter: t.newCell(), cellOf: map[string]int{}}
		n.isLeaf = false
	}
	p := pick{step: s, from: t.itemCell(n.list, rest, to), to: to.cell}
	if s.selector == matchingEntry {
		p.keyCell = t.itemCell(n.list, parsePath(s.key), target{})
	}
	if !slices.Contains(n.list.picks, p) {
		n.list.picks = append(n.list.picks, p)
	}
}

// itemCell returns the cell that some steps fill within each entry of a list.
func (t *tree) itemCell(l *list, steps []step, to target) int {
	key := fmt.Sprintf("%#v", steps)
	if _, exists := l.cellOf[key]; !exists {
		l.cellOf[key] = t.newCell()
	}
	to.cell = l.cellOf[key]
	t.graft(l.item, steps, to)
	return to.cell
}

// seal lists the cells that each node can fill, once all paths are grafted.
func (n *node) seal() []int {
	if n.isInput() {
		n.filled = append(n.filled, n.input)
	}
	for _, child := range n.children {
		n.filled = append(n.filled, child.seal()...)
	}
	if n.list != nil {
		n.list.item.seal()
		n.filled = append(n.filled, n.list.counter)
		for _, p := range n.list.picks {
			n.filled = append(n.filled, p.to)
		}
	}
	slices.Sort(n.filled)
	n.filled = slices.Compact(n.filled)
	return n.filled
}
