package formula

import (
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// compiler turns a syntax tree into a term, and notes the slots that it reads.
type compiler struct {
	variables []Variable
	zone      *time.Location
	uses      []int
	byEntry   []int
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
		return c.member(n)
	}
	return term{}, fmt.Errorf("%q is not supported in an expression", node.String())
}

func (c *compiler) compileAll(nodes ...ast.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		compiled, err := c.compile(node)
		if err != nil {
			return nil, err
		}
		terms[i] = compiled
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
	if v.Type == Vector && v.ByEntry {
		v.Type, c.byEntry = Number, append(c.byEntry, slot)
	}
	if v.Type == Vector {
		return term{}, fmt.Errorf(`%s is a vector; use %[1]s["KEY"], "KEY" in %[1]s, or len(%[1]s)`, name)
	}
	if v.Type == Segment {
		return term{}, fmt.Errorf(`%s is a segmentation; use %[1]s == "NAME", or %[1]s.FEATURE for a score`, name)
	}
	t := term{kind: v.Type, isVariable: true, slot: slot, split: v.Split}
	if v.Type == Text {
		t.text = func(e *Env) []byte { return e.Values[slot].Text }
	} else {
		t.number = func(e *Env) float64 { return e.Values[slot].Number }
	}
	return t, nil
}

func (c *compiler) unary(n *ast.UnaryNode) (term, error) {
	t, err := c.compile(n.Node)
	if err != nil {
		return t, err
	}
	sign := n.Operator == "-" || n.Operator == "+"
	switch {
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
