package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// form is one way to call a function.
type form struct {
	takes []Type
	build func(c *compiler, args []term) term
}

func takes(types ...Type) []Type { return types }

var functions = map[string][]form{
	"abs":   {mathematical(math.Abs)},
	"ceil":  {mathematical(math.Ceil)},
	"floor": {mathematical(math.Floor)},
	"round": {mathematical(math.Round), {takes(Number, Number), roundTo}},
	"sqrt":  {mathematical(math.Sqrt)},
	"exp":   {mathematical(math.Exp)},
	"log":   {mathematical(math.Log)},
	"log10": {mathematical(math.Log10)},
	"log1p": {mathematical(math.Log1p)},
	"min":   {{takes(Number, Number), least}, {takes(Time, Time), least}},
	"max":   {{takes(Number, Number), greatest}, {takes(Time, Time), greatest}},

	"lower":  {recased(unicode.ToLower)},
	"upper":  {recased(unicode.ToUpper)},
	"trim":   {{takes(Text), trim}},
	"len":    {{takes(Text), length}},
	"text":   anyType(func(c *compiler, args []term) term { return c.toText(args[0]) }),
	"number": {{takes(Text), textToNumber}, {takes(Bool), retype}, {takes(Number), retype}},
	"before": {cutAt(false)},
	"bucket": {{takes(Text, Text), bucket}},
	"after":  {cutAt(true)},

	"missing": anyType(func(_ *compiler, args []term) term { return isMissing(args[0]) }),
	"present": anyType(func(_ *compiler, args []term) term { return not(isMissing(args[0])) }),

	"date": {
		{takes(Time), midnight},
		{takes(Number, Number, Number), dateFromParts},
		{takes(Number, Text, Number), dateFromParts},
	},
	"time":        {{takes(Time), func(_ *compiler, args []term) term { return args[0] }}, {takes(Text), textToTime}},
	"days":        {{takes(Time, Time), daysBetween}},
	"seconds":     {{takes(Time, Time), secondsBetween}},
	"add_days":    {{takes(Time, Number), addDays}},
	"add_seconds": {{takes(Time, Number), addSeconds}},
	"year":        {calendarPart(time.Time.Year)},
	"month":       {calendarPart(func(t time.Time) int { return int(t.Month()) })},
	"day":         {calendarPart(time.Time.Day)},
	"hour":        {calendarPart(time.Time.Hour)},
	"weekday":     {calendarPart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 })},
}

func (c *compiler) call(name string, nodes []ast.Node) (term, error) {
	if name == "in_cidr" {
		return c.inCIDR(nodes)
	}
	t, ok := c.memberCall(name, nodes)
	if ok {
		return t, nil
	}
	forms, ok := functions[name]
	if !ok {
		known := append(slices.Sorted(maps.Keys(functions)), "in_cidr")
		return term{}, fmt.Errorf("unknown function %q%s", name, spec.Hint(name, known))
	}
	if (name == "min" || name == "max") && len(nodes) > 2 {
		nodes = []ast.Node{nodes[0], &ast.BuiltinNode{Name: name, Arguments: nodes[1:]}}
	}
	args, err := c.compileAll(nodes...)
	if err != nil {
		return term{}, err
	}
	var accepted []string
	for _, f := range forms {
		if converted, ok := c.convertAll(args, f.takes); ok {
			return f.build(c, converted), nil
		}
		accepted = append(accepted, signature(f.takes))
	}
	given := make([]Type, len(args))
	for i, arg := range args {
		given[i] = arg.kind
	}
	return term{}, fmt.Errorf("%s takes %s, not %s", name, strings.Join(accepted, " or "), signature(given))
}

func signature(types []Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (c *compiler) convertAll(args []term, types []Type) ([]term, bool) {
	if len(args) != len(types) {
		return nil, false
	}
	converted := make([]term, len(args))
	for i, arg := range args {
		t, ok := c.convert(arg, types[i])
		if !ok {
			return nil, false
		}
		converted[i] = t
	}
	return converted, true
}

func anyType(build func(*compiler, []term) term) []form {
	return []form{{takes(Number), build}, {takes(Text), build}, {takes(Time), build}, {takes(Bool), build}}
}

func mathematical(f func(float64) float64) form {
	return form{takes(Number), func(_ *compiler, args []term) term {
		x := args[0].number
		return numberTerm(Number, func(e *Env) float64 { return finite(f(x(e))) })
	}}
}

func least(_ *compiler, args []term) term {
	x, y := args[0].number, args[1].number
	return numberTerm(args[0].kind, func(e *Env) float64 { return min(x(e), y(e)) })
}

func greatest(_ *compiler, args []term) term {
	x, y := args[0].number, args[1].number
	return numberTerm(args[0].kind, func(e *Env) float64 { return max(x(e), y(e)) })
}

func roundTo(_ *compiler, args []term) term {
	return numberTerm(Number, func(e *Env) float64 {
		scale := math.Pow(10, args[1].number(e))
		return finite(math.Round(args[0].number(e)*scale) / scale)
	})
}

func retype(_ *compiler, args []term) term { return numberTerm(Number, args[0].number) }

func textToNumber(_ *compiler, args []term) term {
	return numberTerm(Number, func(e *Env) float64 {
		text := scalar.Trim(args[0].text(e))
		if n, ok := scalar.Number(text); ok {
			return n
		}
		if n, ok := scalar.CutAmount(text).Value(0); ok {
			return n
		}
		return math.NaN()
	})
}

func trim(_ *compiler, args []term) term {
	return textTerm(func(e *Env) []byte { return scalar.Trim(args[0].text(e)) })
}

func length(_ *compiler, args []term) term {
	return numberTerm(Number, func(e *Env) float64 { return float64(utf8.RuneCount(args[0].text(e))) })
}

func recased(change func(rune) rune) form {
	return form{takes(Text), func(_ *compiler, args []term) term {
		return textTerm(func(e *Env) []byte {
			text := args[0].text(e)
			grown := e.scratch
			for _, r := range scalar.View(text) {
				grown = utf8.AppendRune(grown, change(r))
			}
			return e.keep(grown)
		})
	}}
}

// cutAt gives the text on one side of a separator. With no separator, both sides are the whole text,
// so that a range ("10-20") and a single figure can share an expression.
func cutAt(after bool) form {
	return form{takes(Text, Text), func(_ *compiler, args []term) term {
		return textTerm(func(e *Env) []byte {
			text, separator := args[0].text(e), args[1].text(e)
			i := strings.Index(scalar.View(text), scalar.View(separator))
			switch {
			case i < 0:
				return text
			case after:
				return text[i+len(separator):]
			default:
				return text[:i]
			}
		})
	}}
}

// inCIDR compiles in_cidr(address, "prefix", …), whose prefixes may also be one list.
func (c *compiler) inCIDR(nodes []ast.Node) (term, error) {
	if len(nodes) == 2 {
		if list, ok := nodes[1].(*ast.ArrayNode); ok {
			nodes = append([]ast.Node{nodes[0]}, list.Nodes...)
		}
	}
	args, err := c.compileAll(nodes...)
	if err != nil {
		return term{}, err
	}
	unquoted := func(t term) bool { return t.kind != Text || !t.literal }
	if len(args) < 2 || args[0].kind != Text || slices.ContainsFunc(args[1:], unquoted) {
		return term{}, errors.New(
			`in_cidr takes a text address and quoted prefixes, as in in_cidr(src, "10.0.0.0/8", "2001:db8::/32")`)
	}
	prefixes := make([]netip.Prefix, len(args)-1)
	for i, arg := range args[1:] {
		prefixes[i], err = netip.ParsePrefix(string(arg.text(nil)))
		if err != nil {
			return term{}, fmt.Errorf("%q is not a prefix such as 10.0.0.0/8", arg.text(nil))
		}
	}
	return numberTerm(Bool, func(e *Env) float64 {
		address, _ := netip.ParseAddr(scalar.View(args[0].text(e))) // no prefix contains the zero address of a failure
		address = address.Unmap()
		return truth(slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(address) }))
	}), nil
}
