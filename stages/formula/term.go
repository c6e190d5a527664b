package formula

import "math"

// term is a compiled part of an expression. A Text has text, and every other type has number.
type term struct {
	kind    Type
	number  func(*Env) float64
	text    func(*Env) []byte
	literal bool   // it can be run with no Env
	split   string // of a variable with several values

	// The commonest terms are also kept as data, to be run with no calls:
	// a variable's slot, and a condition that only tests texts.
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
		test := &tests[i]
		equal := string(e.Values[test.slot].Text) == test.text
		if equal != test.equal {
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
