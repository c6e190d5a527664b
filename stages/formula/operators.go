package formula

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"

	"shoal/internal/scalar"
)

func (c *compiler) binary(n *ast.BinaryNode) (term, error) {
	test, ok, err := c.memberTest(n)
	if ok {
		return test, err
	}
	if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
		return c.inList(n, list)
	}
	terms, err := c.compileAll(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	if test, ok := missingTest(n.Operator, terms[0], terms[1]); ok {
		return test, nil
	}
	if (terms[0].kind == Time || terms[1].kind == Time) && (n.Operator == "+" || n.Operator == "-") {
		return term{}, fmt.Errorf("%q does arithmetic on a time; "+
			"use days(from, to), seconds(from, to), add_days(time, n) or add_seconds(time, n)", n.String())
	}
	if err := c.unify(n, terms); err != nil {
		return term{}, err
	}
	a, b := terms[0], terms[1]
	var result term
	switch {
	case n.Operator == "??":
		return choose(isMissing(a), b, a), nil
	case n.Operator == "+" && a.kind == Text:
		return concatenate(a, b), nil
	case n.Operator == "matches" && a.kind == Text:
		return matches(a, b)
	case (n.Operator == "==" || n.Operator == "!=") && a.kind == Text && a.isVariable && b.literal:
		return conjunction([]textEquality{{a.slot, string(b.text(nil)), n.Operator == "=="}}), nil
	case (n.Operator == "and" || n.Operator == "&&") && a.tests != nil && b.tests != nil:
		return conjunction(slices.Concat(a.tests, b.tests)), nil
	case a.kind == Text:
		result = numberTerm(Bool, textTest(n.Operator, a, b))
	default:
		result = numberOperation(n.Operator, a, b)
	}
	if result.number == nil {
		return term{}, fmt.Errorf("%s does not apply to %s in %q", n.Operator, a.kind, n.String())
	}
	return result, nil
}

// missingTest compiles x == nil and x != nil.
func missingTest(operator string, a, b term) (term, bool) {
	if a.kind == untyped {
		a, b = b, a
	}
	if operator == "!=" {
		return not(isMissing(a)), b.kind == untyped
	}
	return isMissing(a), b.kind == untyped && operator == "=="
}

func numberOperation(operator string, a, b term) term {
	if f := comparison(operator, a.number, b.number); f != nil {
		return numberTerm(Bool, f)
	}
	x, y := a.number, b.number
	switch {
	case a.kind == Number:
		return numberTerm(Number, arithmetic(operator, x, y))
	case a.kind == Bool && (operator == "and" || operator == "&&"):
		return numberTerm(Bool, func(e *Env) float64 { return truth(x(e) == 1 && y(e) == 1) })
	case a.kind == Bool && (operator == "or" || operator == "||"):
		return numberTerm(Bool, func(e *Env) float64 { return truth(x(e) == 1 || y(e) == 1) })
	}
	return term{}
}

func arithmetic(operator string, x, y func(*Env) float64) func(*Env) float64 {
	switch operator {
	case "+":
		return func(e *Env) float64 { return x(e) + y(e) }
	case "-":
		return func(e *Env) float64 { return x(e) - y(e) }
	case "*":
		return func(e *Env) float64 { return x(e) * y(e) }
	case "/":
		return func(e *Env) float64 { return finite(x(e) / y(e)) }
	case "%":
		return func(e *Env) float64 { return math.Mod(x(e), y(e)) }
	case "**", "^":
		return func(e *Env) float64 {
			base, power := x(e), y(e)
			if math.IsNaN(finite(base)) || math.IsNaN(finite(power)) {
				return math.NaN() // Pow makes 1 of a missing value to the power 0
			}
			return finite(math.Pow(base, power))
		}
	}
	return nil
}

// comparison is false when a side is missing, except for !=.
func comparison(operator string, x, y func(*Env) float64) func(*Env) float64 {
	switch operator {
	case "==":
		return func(e *Env) float64 { return truth(x(e) == y(e)) }
	case "!=":
		return func(e *Env) float64 { return truth(x(e) != y(e)) }
	case "<":
		return func(e *Env) float64 { return truth(x(e) < y(e)) }
	case "<=":
		return func(e *Env) float64 { return truth(x(e) <= y(e)) }
	case ">":
		return func(e *Env) float64 { return truth(x(e) > y(e)) }
	case ">=":
		return func(e *Env) float64 { return truth(x(e) >= y(e)) }
	}
	return nil
}

func textTest(operator string, a, b term) func(*Env) float64 {
	x, y := a.text, b.text
	switch operator {
	case "==":
		return func(e *Env) float64 { return truth(bytes.Equal(x(e), y(e))) }
	case "!=":
		return func(e *Env) float64 { return truth(!bytes.Equal(x(e), y(e))) }
	case "contains":
		return func(e *Env) float64 { return truth(bytes.Contains(x(e), y(e))) }
	case "startsWith":
		return func(e *Env) float64 { return truth(bytes.HasPrefix(x(e), y(e))) }
	case "endsWith":
		return func(e *Env) float64 { return truth(bytes.HasSuffix(x(e), y(e))) }
	case "in":
		return amongParts(x, y, []byte(b.split))
	}
	order := func(e *Env) float64 {
		left, right := x(e), y(e)
		if len(left) == 0 || len(right) == 0 {
			return math.NaN()
		}
		return float64(bytes.Compare(left, right))
	}
	return comparison(operator, order, constant(Number, 0).number)
}

// amongParts compiles `"Drama" in genre`, for a field with `split`.
func amongParts(x, y func(*Env) []byte, separator []byte) func(*Env) float64 {
	if len(separator) == 0 {
		return nil
	}
	return func(e *Env) float64 {
		wanted := x(e)
		for rest := y(e); len(rest) > 0; {
			var part []byte
			part, rest, _ = bytes.Cut(rest, separator)
			if bytes.Equal(scalar.Trim(part), wanted) {
				return 1
			}
		}
		return 0
	}
}

// concatenate is missing when either part is.
func concatenate(a, b term) term {
	x, y := a.text, b.text
	return textTerm(func(e *Env) []byte {
		left, right := x(e), y(e)
		if len(left) == 0 && !a.literal || len(right) == 0 && !b.literal {
			return nil
		}
		return e.keep(append(append(e.scratch, left...), right...))
	})
}

func matches(a, pattern term) (term, error) {
	if !pattern.literal {
		return term{}, errors.New("matches needs a regular expression in quotes")
	}
	expression, err := regexp.Compile(string(pattern.text(nil)))
	return numberTerm(Bool, func(e *Env) float64 { return truth(expression.Match(a.text(e))) }), err
}

func (c *compiler) inList(n *ast.BinaryNode, list *ast.ArrayNode) (term, error) {
	terms, err := c.compileAll(append([]ast.Node{n.Left}, list.Nodes...)...)
	if err != nil {
		return term{}, err
	}
	if err := c.unify(n, terms); err != nil {
		return term{}, err
	}
	subject, choices := terms[0], terms[1:]
	if subject.kind == Text {
		return numberTerm(Bool, func(e *Env) float64 {
			value := subject.text(e)
			for i := range choices {
				if bytes.Equal(value, choices[i].text(e)) {
					return 1
				}
			}
			return 0
		}), nil
	}
	return numberTerm(Bool, func(e *Env) float64 {
		value := subject.number(e)
		for i := range choices {
			if value == choices[i].number(e) {
				return 1
			}
		}
		return 0
	}), nil
}
