package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/expr-lang/expr/ast"

	"shoal/internal/scalar"
	"shoal/stages/feature"
)

// This file compiles the uses of variables that are not plain values: vectors and segmentations.

// named returns the slot of the variable that a node names, if it passes the test, and counts it as used.
func (c *compiler) named(node ast.Node, test func(Variable) bool) (slot int, ok bool) {
	name, isName := node.(*ast.IdentifierNode)
	if !isName {
		return 0, false
	}
	slot = slices.IndexFunc(c.variables, func(v Variable) bool { return v.Name == name.Value })
	if slot < 0 || !test(c.variables[slot]) {
		return 0, false
	}
	c.uses = append(c.uses, slot)
	return slot, true
}

func isVector(v Variable) bool { return v.Type == Vector }

func isSegmentation(v Variable) bool { return v.Resolve != nil }

// member compiles vector["key"], and a variable with a dot in its name, such as the score rfm.recency.
func (c *compiler) member(n *ast.MemberNode) (term, error) {
	if slot, ok := c.named(n.Node, isVector); ok {
		key, err := c.key(n.Property)
		return numberTerm(Number, func(e *Env) float64 {
			value, _ := lookUp(e.Values[slot].Vector, key(e))
			return value
		}), err
	}
	owner := n.Node.String()
	var scores []string
	for _, v := range c.variables {
		if strings.HasPrefix(v.Name, owner+".") {
			scores = append(scores, v.Name)
		}
	}
	property, isName := n.Property.(*ast.StringNode)
	if isName && slices.Contains(scores, owner+"."+property.Value) {
		return c.variable(owner + "." + property.Value)
	}
	if scores != nil {
		return term{}, fmt.Errorf("there is no score %s; the scores of %s are %s", n, owner, strings.Join(scores, ", "))
	}
	if _, ok := c.named(n.Node, isSegmentation); ok {
		return term{}, fmt.Errorf("%s has no scores, as only bands with `bins` do; compare it with a name", owner)
	}
	const hint = "declare a field with `from: %[1]s` and use its name"
	return term{}, fmt.Errorf("an expression cannot read the path %s; "+hint, n)
}

// key compiles the key of a vector. A number stands for its text, as it does under `by`.
func (c *compiler) key(node ast.Node) (func(*Env) []byte, error) {
	t, err := c.compile(node)
	if err != nil {
		return nil, err
	}
	return c.toText(t).text, nil
}

// lookUp gives 0 for a key that the vector lacks, since a vector leaves out its zeros.
func lookUp(vector []feature.Entry, key []byte) (value float64, found bool) {
	i, found := slices.BinarySearchFunc(vector, scalar.View(key), func(entry feature.Entry, key string) int {
		return strings.Compare(entry.Key, key)
	})
	if !found {
		return 0, false
	}
	return vector[i].Value, true
}

// memberCall compiles len(vector), and missing or present of a segmentation. ok is false for any other call.
func (c *compiler) memberCall(name string, nodes []ast.Node) (t term, ok bool) {
	if len(nodes) != 1 {
		return term{}, false
	}
	switch name {
	case "len":
		slot, ok := c.named(nodes[0], isVector)
		return numberTerm(Number, func(e *Env) float64 { return float64(len(e.Values[slot].Vector)) }), ok
	case "missing", "present":
		slot, ok := c.named(nodes[0], isSegmentation)
		return among(slot, []string{""}, name == "missing"), ok
	}
	return term{}, false
}

// memberTest compiles `"key" in vector`, and a comparison of a segmentation with names.
// ok is false for any other operation.
func (c *compiler) memberTest(n *ast.BinaryNode) (t term, ok bool, err error) {
	subject, choices := n.Left, []ast.Node{n.Right}
	list, isList := n.Right.(*ast.ArrayNode)
	switch {
	case n.Operator == "in" && isList:
		choices = list.Nodes
	case n.Operator == "in":
		return c.hasKey(n)
	case n.Operator != "==" && n.Operator != "!=":
		return term{}, false, nil
	case isName(n.Left):
		subject, choices = n.Right, []ast.Node{n.Left}
	}
	if slices.ContainsFunc(choices, func(choice ast.Node) bool { return !isName(choice) }) {
		return term{}, false, nil
	}
	slot, ok := c.named(subject, isSegmentation)
	if !ok {
		return term{}, false, nil
	}
	var ids []string
	for _, choice := range choices {
		resolved := []string{""}
		if name, quoted := choice.(*ast.StringNode); quoted {
			resolved, err = c.variables[slot].Resolve(name.Value)
		}
		if err != nil {
			return term{}, true, err
		}
		ids = append(ids, resolved...)
	}
	return among(slot, ids, n.Operator != "!="), true, nil
}

// isName reports whether a node could stand for a segment: quoted text, or nil for none.
func isName(node ast.Node) bool {
	_, quoted := node.(*ast.StringNode)
	return quoted || node.String() == "nil" || node.String() == "null"
}

func among(slot int, ids []string, wanted bool) term {
	return numberTerm(Bool, func(e *Env) float64 {
		return truth(slices.Contains(ids, scalar.View(e.Values[slot].Text)) == wanted)
	})
}

func (c *compiler) hasKey(n *ast.BinaryNode) (t term, ok bool, err error) {
	slot, ok := c.named(n.Right, isVector)
	if !ok {
		return term{}, false, nil
	}
	key, err := c.key(n.Left)
	return numberTerm(Bool, func(e *Env) float64 {
		_, found := lookUp(e.Values[slot].Vector, key(e))
		return truth(found)
	}), true, err
}

// bucket draws a number from 0 to under 1 that depends only on a text and a salt. Holdouts rest on it,
// so it must never change.
func bucket(_ *compiler, args []term) term {
	subject, salt := args[0].text, args[1].text
	return numberTerm(Number, func(e *Env) float64 {
		text := subject(e)
		if len(text) == 0 {
			return math.NaN()
		}
		var hash xxhash.Digest
		hash.ResetWithSeed(xxhash.Sum64(salt(e)))
		_, _ = hash.Write(text) // A hash never fails to write.
		const bits = 53
		return float64(hash.Sum64()>>(64-bits)) / (1 << bits)
	})
}
