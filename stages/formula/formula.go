// Package formula owns the language of a spec's expressions: its types, operators and functions. It parses with
// expr-lang, checks types, and compiles to closures that neither allocate nor reflect.
package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"shoal/internal/num"
	"shoal/internal/scalar"
	"shoal/stages/feature"
)

// maxLength bounds the parser's recursion.
const maxLength = 10_000

// Type is the type of a variable or an expression.
type Type uint8

// The types.
const (
	Number Type = iota
	Text
	Time
	Bool
	// Vector and Segment are types of variables only. An expression reads a part of one, or tests it.
	Vector
	Segment
	untyped // nil, until its neighbour gives it a type
)

func (t Type) String() string {
	return [...]string{"number", "text", "time", "bool", "vector", "segment", "nil"}[t]
}

// Value is a variable's value. A Time is microseconds in Number, and a Bool is 0 or 1.
// A missing value is NaN, or empty Text.
type Value struct {
	Number float64
	Text   []byte
	Vector []feature.Entry
}

// Variable is a name that expressions may use. Its slot is its index among the variables.
type Variable struct {
	Name string
	Type Type
	// Split separates the several values of a Text, if it has several.
	Split string
	// Alias is a second name, or empty.
	Alias string
	// ByEntry lets a Vector stand by itself, for the Number of one entry: the caller runs the program for each.
	ByEntry bool
	// Resolve is for a segmentation, whose Text is a segment's id. It returns the ids that a name stands for.
	Resolve func(name string) (ids []string, err error)
}

// Env holds the variables' values, by slot. It is for one goroutine.
type Env struct {
	Values  []Value
	scratch []byte
}

// Reset frees the text that programs have built.
func (e *Env) Reset() { e.scratch = e.scratch[:0] }

// keep adopts the scratch buffer after something was appended to it, and returns what was appended.
func (e *Env) keep(grown []byte) []byte {
	start := len(e.scratch)
	e.scratch = grown
	return grown[start:len(grown):len(grown)]
}

// Program is a compiled expression. Goroutines may share it.
type Program struct {
	term
	asText  func(*Env) []byte
	uses    []int
	byEntry []int
}

// UnknownNameError reports a name that is not among the variables.
type UnknownNameError struct{ Name, hint string }

func (e *UnknownNameError) Error() string { return fmt.Sprintf("unknown name %q%s", e.Name, e.hint) }

// Compile parses and type-checks an expression. Calendar functions work in zone.
func Compile(source string, variables []Variable, zone *time.Location) (*Program, error) {
	node, err := parse(source)
	if err != nil {
		return nil, err
	}
	return compileProgram(node, variables, zone)
}

// CompileTerms is Compile for each of the conditions that an expression joins with `and`.
func CompileTerms(source string, variables []Variable, zone *time.Location) (terms []*Program, err error) {
	whole, err := parse(source)
	if err != nil {
		return nil, err
	}
	for _, node := range conjuncts(whole) {
		term, err := compileProgram(node, variables, zone)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return terms, nil
}

func conjuncts(node ast.Node) []ast.Node {
	joined, ok := node.(*ast.BinaryNode)
	if !ok || joined.Operator != "and" && joined.Operator != "&&" {
		return []ast.Node{node}
	}
	return append(conjuncts(joined.Left), conjuncts(joined.Right)...)
}

func parse(source string) (ast.Node, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the expression is longer than %d characters", maxLength)
	}
	tree, err := parser.Parse(source)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s at column %d of %q", syntax.Message, syntax.Column+1, source)
	}
	if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

func compileProgram(node ast.Node, variables []Variable, zone *time.Location) (*Program, error) {
	c := compiler{variables: variables, zone: zone}
	root, err := c.compile(node)
	if err != nil {
		return nil, err
	}
	if root.kind == untyped {
		root = missing(Number)
	}
	slices.Sort(c.uses)
	p := &Program{term: root, asText: c.toText(root).text, uses: slices.Compact(c.uses)}
	p.byEntry = slices.Compact(slices.Sorted(slices.Values(c.byEntry)))
	if root.kind == Text {
		p.number = missing(Number).number
	}
	return p, nil
}

// Type returns the type of the program's result.
func (p *Program) Type() Type { return p.kind }

// Uses returns the slots that the program reads, in order.
func (p *Program) Uses() []int { return p.uses }

// ByEntry returns the slots of the vectors that the program reads an entry at a time, in order.
func (p *Program) ByEntry() []int { return p.byEntry }

// Number runs the program. The result is NaN when it is missing or not finite.
func (p *Program) Number(e *Env) float64 {
	if p.isVariable && p.kind != Text {
		return finite(e.Values[p.slot].Number)
	}
	return finite(p.number(e))
}

// Bool runs the program. A missing result is false.
func (p *Program) Bool(e *Env) bool {
	if p.tests != nil {
		return allHold(p.tests, e)
	}
	return p.number(e) == 1
}

// Text runs the program, and writes its result as text if it is of another type. The text is valid until e.Reset.
func (p *Program) Text(e *Env) []byte { return p.asText(e) }

// finite turns an infinity into NaN.
func finite(n float64) float64 {
	if math.Abs(n) > math.MaxFloat64 {
		return math.NaN()
	}
	return n
}

// truth is a condition's value as a Bool.
func truth(holds bool) float64 { return num.Indicator(holds) }

var falseAndTrue = [2][]byte{[]byte("false"), []byte("true")}

// toText writes a number in full, and a time as a date if it is midnight, or else in RFC 3339.
func (c *compiler) toText(t term) term {
	if t.kind == Text {
		return t
	}
	zone := c.zone
	return textTerm(func(e *Env) []byte {
		n := finite(t.number(e))
		switch {
		case math.IsNaN(n):
			return nil
		case t.kind == Bool:
			return falseAndTrue[int(truth(n == 1))]
		case t.kind == Number:
			return e.keep(scalar.AppendNumber(e.scratch, n+0)) // -0 + 0 is 0
		case scalar.Wall(int64(n), zone)%scalar.Day == 0:
			return e.keep(time.UnixMicro(int64(n)).In(zone).AppendFormat(e.scratch, time.DateOnly))
		default:
			return e.keep(time.UnixMicro(int64(n)).In(zone).AppendFormat(e.scratch, time.RFC3339Nano))
		}
	})
}
