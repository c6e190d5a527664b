package decode

import (
	"cmp"
	"slices"
	"strings"

	"shoal/stages/formula"
)

// cellKind is what a format found at a path.
type cellKind uint8

// The kinds up to numeralCell have their value in cell.text, and the later ones in cell.bits.
const (
	absent      cellKind = iota
	asciiCell            // text that is known to be valid
	textCell             // text that may not be valid UTF-8
	bytesCell            // binary data
	nestedCell           // an object or a list, where one value was expected
	numeralCell          // a number as written in JSON
	integerCell
	unsignedCell
	floatCell
	boolCell
	instantCell // microseconds since the epoch
	wallCell    // the same, for a date or a time with no zone
)

type cell struct {
	text []byte
	bits uint64
	kind cellKind
}

const noInput = -1

// node is a place in a record that some path leads to, or through.
type node struct {
	index    int
	input    int    // the cell that its value fills, or noInput
	join     string // separates the items of a list that is read as one text
	isTime   bool   // so a zero that Protobuf leaves out is no value
	children map[string]*node
}

// child returns nil for a name that no path takes, as it does on a nil node.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.children[name]
}

func (n *node) isInput() bool { return n != nil && n.input != noInput }

// forget empties the cells at and under the node.
func (n *node) forget(cells []cell) {
	if n.isInput() {
		cells[n.input].kind = absent
	}
	for _, child := range n.children {
		child.forget(cells)
	}
}

var indexToStep = strings.NewReplacer("[", ".", "]", "")

// input returns the cell for a path, which several fields may share.
func (s *Source) input(path string) int {
	if i := slices.Index(s.paths, path); i >= 0 {
		return i
	}
	s.paths = append(s.paths, path)
	return len(s.paths) - 1
}

func (s *Source) newNode() *node {
	s.nodes++
	return &node{index: s.nodes - 1, input: noInput}
}

func (s *Source) descend(from *node, steps ...string) *node {
	for _, step := range steps {
		if from.children == nil {
			from.children = map[string]*node{}
		}
		if from.children[step] == nil {
			from.children[step] = s.newNode()
		}
		from = from.children[step]
	}
	return from
}

// graft makes a path fill a cell, both as steps through nested objects and as one key with dots in it.
func (s *Source) graft(from *node, path string, input int) {
	join, isTime := "", false
	for _, f := range s.fields {
		if f.input == input%len(s.paths) {
			join, isTime = cmp.Or(join, f.described.Split), isTime || f.kind == formula.Time && f.described.Since == ""
		}
	}
	steps := strings.Split(indexToStep.Replace(strings.TrimPrefix(path, "$.")), ".")
	for _, n := range []*node{s.descend(from, path), s.descend(from, steps[:min(len(steps), MaxDepth)]...)} {
		if n.input == noInput {
			n.input, n.join, n.isTime = input, join, isTime
		}
	}
}

func (s *Source) growTree() {
	s.root, s.inputs = s.newNode(), len(s.paths)
	if s.described.Envelope != "" {
		s.growEnvelope()
		return
	}
	for i, path := range s.paths {
		s.graft(s.root, path, i)
	}
}
