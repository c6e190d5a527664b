package formula

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"shoal/internal/spec"
	"shoal/stages/scalar"
)

// term is a compiled part of an expression. A Text has text, and every other type has number.
type term struct {
	kind    Type
	number  func(*Env) float64
	text    func(*Env) []byte
	literal bool   // it can be run with no Env
	split   string // of a variable with several values

	// The commonest terms are also kept as data, to be run with no calls: a variable's slot, and a condition that only tests texts.
	isVariable bool
	slot       int
	tests      []textEquality
}

// textEquality tests a text variable against a literal.
type textEquality struct {
	slot  int
	text  string
	equal bool
}

func allHold(tests []textEquality, e *Env) bool {
	for i := range tests {
		if t := &tests[i]; (string(e.Values[t.slot].Text) == t.text) != t.equal {
			return false
		}
	}
	return true
}

func conjunction(tests []textEquality) term {
	return term{kind: Bool, tests: tests, number: func(e *Env) float64 { return truth(allHold(tests, e)) }}
}

func numberTerm(kind Type, f func(*Env) float64) term { return term{kind: kind, number: f} }
func textTerm(f func(*Env) []byte) term               { return term{kind: Text, text: f} }

func constant(kind Type, n float64) term {
	return term{kind: kind, literal: true, number: func(*Env) float64 { return n }}
}

func missing(kind Type) term {
	t := constant(kind, math.NaN())
	t.text = func(*Env) []byte { return nil }
	return t
}

func isMissing(t term) term {
	if t.kind == Text {
		return numberTerm(Bool, func(e *Env) float64 { return truth(len(t.text(e)) == 0) })
	}
	return numberTerm(Bool, func(e *Env) float64 { return truth(math.IsNaN(finite(t.number(e)))) })
}

func not(t term) term {
	return numberTerm(Bool, func(e *Env) float64 { return truth(t.number(e) != 1) })
}

type compiler struct {
	variables []Variable
	zone      *time.Location
	uses      []int
}

func (c *compiler) compile(node ast.Node) (term, error) {
	switch n := node.(type) {
	case *ast.NilNode:
		return missing(untyped), nil
	case *ast.IntegerNode:
		return constant(Number, float64(n.Value)), nil
	case *ast.FloatNode:
		return constant(Number, n.Value), nil
	case *ast.BoolNode:
		return constant(Bool, truth(n.Value)), nil
	case *ast.StringNode:
		text := []byte(n.Value)
		return term{kind: Text, literal: true, text: func(*Env) []byte { return text }}, nil
	case *ast.IdentifierNode:
		return c.variable(n.Value)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n.Callee.String(), n.Arguments)
	case *ast.MemberNode:
		return term{}, fmt.Errorf("an expression cannot read the path %s; declare a field with `from: %[1]s` and use its name", n)
	}
	return term{}, fmt.Errorf("%q is not supported in an expression", node.String())
}

func (c *compiler) compileAll(nodes ...ast.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		var err error
		if terms[i], err = c.compile(node); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func (c *compiler) variable(name string) (term, error) {
	slot := slices.IndexFunc(c.variables, func(v Variable) bool { return v.Name == name })
	if slot < 0 {
		slot = slices.IndexFunc(c.variables, func(v Variable) bool { return v.Alias == name })
	}
	if slot < 0 && name == "null" {
		return missing(untyped), nil
	}
	if slot < 0 {
		var names []string
		for _, v := range c.variables {
			if v.Name != "" {
				names = append(names, v.Name)
			}
		}
		return term{}, &UnknownNameError{Name: name, hint: spec.Hint(name, names)}
	}
	c.uses = append(c.uses, slot)
	v := c.variables[slot]
	if v.Type == Text {
		return term{kind: Text, isVariable: true, slot: slot, split: v.Split, text: func(e *Env) []byte { return e.Values[slot].Text }}, nil
	}
	return term{kind: v.Type, isVariable: true, slot: slot, number: func(e *Env) float64 { return e.Values[slot].Number }}, nil
}

func (c *compiler) unary(n *ast.UnaryNode) (term, error) {
	t, err := c.compile(n.Node)
	switch sign := n.Operator == "-" || n.Operator == "+"; {
	case err != nil:
		return t, err
	case sign && t.kind != Number:
		return t, fmt.Errorf("%q needs a number, not %s", n.String(), t.kind)
	case n.Operator == "-":
		return term{kind: Number, literal: t.literal, number: func(e *Env) float64 { return -t.number(e) }}, nil
	case sign:
		return t, nil
	case t.kind != Bool:
		return t, fmt.Errorf("%q needs a condition, not %s; put a comparison in brackets", n.String(), t.kind)
	}
	return not(t), nil
}

func (c *compiler) conditional(n *ast.ConditionalNode) (term, error) {
	terms, err := c.compileAll(n.Cond, n.Exp1, n.Exp2)
	if err != nil {
		return term{}, err
	}
	if terms[0].kind != Bool {
		return term{}, fmt.Errorf("%q must be a condition, not %s", n.Cond.String(), terms[0].kind)
	}
	if err := c.unify(n, terms[1:]); err != nil {
		return term{}, err
	}
	return choose(terms[0], terms[1], terms[2]), nil
}

func choose(condition, yes, no term) term {
	if yes.kind == Text {
		return textTerm(either(condition.number, yes.text, no.text))
	}
	return numberTerm(yes.kind, either(condition.number, yes.number, no.number))
}

func either[T any](condition func(*Env) float64, yes, no func(*Env) T) func(*Env) T {
	return func(e *Env) T {
		if condition(e) == 1 {
			return yes(e)
		}
		return no(e)
	}
}

// unify gives terms one type. nil takes any type, and quoted text may stand for a time.
func (c *compiler) unify(whole ast.Node, terms []term) error {
	kind := untyped
	for _, t := range terms {
		if kind == untyped || t.kind == Time {
			kind = t.kind
		}
	}
	for i := range terms {
		converted, ok := c.convert(terms[i], kind)
		if !ok {
			return fmt.Errorf("%q mixes %s and %s", whole.String(), kind, terms[i].kind)
		}
		terms[i] = converted
	}
	return nil
}

func (c *compiler) convert(t term, kind Type) (term, bool) {
	switch {
	case t.kind == untyped:
		return missing(kind), true
	case t.kind == Text && t.literal && kind == Time:
		at, ok := scalar.Time(t.text(nil), c.zone)
		return constant(Time, float64(at)), ok
	}
	return t, t.kind == kind
}
