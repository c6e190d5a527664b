package files

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"shoal/stages/decode"
)

// leafValues holds what is left of one row's values, for each leaf column.
type leafValues [][]parquet.Value

// set relies on a row's values being in column order. It returns their size, roughly.
func (l leafValues) set(row parquet.Row) (size int) {
	for column := range l {
		n := 0
		for ; n < len(row) && row[n].Column() == column; n++ {
			if row[n].Kind() == parquet.ByteArray {
				size += len(row[n].ByteArray())
			}
		}
		l[column], row = row[:n], row[n:]
		size += n
	}
	return size
}

type parquetShape uint8

const (
	parquetLeaf parquetShape = iota
	parquetStruct
	parquetWrapper // a group that only holds a list, a map's entries or a list's element
	parquetPair    // a map's entry
)

// parquetNode is a field of a Parquet schema. A list or a map is put together again as JSON, from the repetition and
// definition levels of its leaves (Melnik et al., "Dremel", 2010), so that paths lead into it as in any format.
type parquetNode struct {
	name                   string
	shape                  parquetShape
	repeated               bool
	definition, repetition int
	first, last            int // its leaf columns
	children               []*parquetNode
	write                  parquetWriter
}

// flattenParquet names the cells of a row: each leaf that is in no list or map, and each outermost list or map.
func flattenParquet(group *parquet.Column, halves map[int]bool) (names []string, cells []*parquetNode) {
	for _, column := range group.Columns() {
		if n := newParquetNode(column, halves); n != nil && (n.shape != parquetStruct || n.repeated) {
			names, cells = append(names, strings.Join(column.Path(), ".")), append(cells, n)
			continue
		}
		innerNames, innerCells := flattenParquet(column, halves)
		names, cells = append(names, innerNames...), append(cells, innerCells...)
	}
	return names, cells
}

// newParquetNode returns nil for a group with no leaves.
func newParquetNode(column *parquet.Column, halves map[int]bool) *parquetNode {
	n := &parquetNode{
		name:       column.Name(),
		repeated:   column.Repeated(),
		definition: column.MaxDefinitionLevel(),
		repetition: column.MaxRepetitionLevel(),
	}
	if column.Leaf() {
		n.first, n.last = column.Index(), column.Index()
		n.write = writerFor(column.Type())
		if halves[column.Index()] {
			n.write = appendFloat16
		}
		return n
	}
	for _, inner := range column.Columns() {
		if child := newParquetNode(inner, halves); child != nil {
			n.children = append(n.children, child)
		}
	}
	if len(n.children) == 0 {
		return nil
	}
	n.shape, n.first, n.last = parquetStruct, n.children[0].first, n.children[len(n.children)-1].last
	n.unwrap(column.Type().LogicalType())
	return n
}

// unwrap applies the format's rules for the groups that stand for a list or a map, old writers' included.
func (n *parquetNode) unwrap(logical *format.LogicalType) {
	entries := n.children[0]
	if logical == nil || len(n.children) != 1 || !entries.repeated {
		return
	}
	switch logical.Value.(type) {
	case *format.MapType:
		n.shape = parquetWrapper
		if len(entries.children) == 2 && entries.children[0].shape == parquetLeaf {
			entries.shape = parquetPair
		}
	case *format.ListType:
		n.shape = parquetWrapper
		if len(entries.children) == 1 && entries.name != "array" && !strings.HasSuffix(entries.name, "_tuple") {
			entries.shape = parquetWrapper
		}
	}
}

func (n *parquetNode) appendCell(dst []byte, leaves leafValues) []byte {
	switch first := leaves[n.first][0]; {
	case n.shape == parquetLeaf && !n.repeated && !first.IsNull():
		return n.write(dst, first)
	case n.shape == parquetLeaf && !n.repeated || first.DefinitionLevel() < n.definition:
		return dst
	}
	return n.appendJSON(dst, leaves)
}

func (n *parquetNode) appendJSON(dst []byte, leaves leafValues) []byte {
	isDefined := leaves[n.first][0].DefinitionLevel() >= n.definition
	if !isDefined {
		for column := n.first; column <= n.last; column++ {
			leaves[column] = leaves[column][1:]
		}
	}
	switch {
	case !n.repeated && !isDefined:
		return append(dst, "null"...)
	case !n.repeated:
		return n.appendOne(dst, leaves)
	}
	brackets := "[]"
	if n.shape == parquetPair {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for more := isDefined; more; {
		dst = n.appendOne(dst, leaves)
		more = len(leaves[n.first]) > 0 && leaves[n.first][0].RepetitionLevel() == n.repetition
		if more {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1])
}

func (n *parquetNode) appendOne(dst []byte, leaves leafValues) []byte {
	switch n.shape {
	case parquetLeaf:
		return n.appendLeaf(dst, leaves)
	case parquetWrapper:
		return n.children[0].appendJSON(dst, leaves)
	case parquetPair:
		dst = append(n.children[0].appendLeaf(dst, leaves), ':')
		return n.children[1].appendJSON(dst, leaves)
	default:
		separator := byte('{')
		for _, child := range n.children {
			dst = append(decode.AppendJSONText(append(dst, separator), []byte(child.name)), ':')
			dst = child.appendJSON(dst, leaves)
			separator = ','
		}
		return append(dst, '}')
	}
}

func (n *parquetNode) appendLeaf(dst []byte, leaves leafValues) []byte {
	value := leaves[n.first][0]
	leaves[n.first] = leaves[n.first][1:]
	return decode.AppendJSONText(dst, n.write(nil, value))
}
