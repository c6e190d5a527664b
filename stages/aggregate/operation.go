package aggregate

import (
	"slices"

	"shoal/internal/spec"
	"shoal/stages/feature"
)

// operations lists every value of a feature's `op`. A new one is a file that declares it, and a line here.
var operations = []*Operation{
	countOperation,
	sumOperation,
	meanOperation,
	minOperation,
	maxOperation,
	firstOperation,
	lastOperation,
	daysSinceFirstOperation,
	daysSinceLastOperation,
	periodsActiveOperation,
	perPeriodOperation,
	distinctOperation,
	medianOperation,
	quantileOperation,
	stddevOperation,
	topOperation,
}

// Operation says how a feature combines events. The plan adds `where`, `window`, `by` and amendments to any of them.
//
// An operation keeps its state in one of three ways: in a Summary of its own, as counts of the values of `of`
// that Reduce reads, or in the fixed cells of this package, as those in builtin.go do.
type Operation struct {
	Name spec.Op
	// Of says what the feature's `of` may be.
	Of Operand
	// NeedsWindow refuses a feature with no `window`, and Decays allows `half_life`.
	NeedsWindow, Decays bool
	// Total says that the feature is 0, not missing, when no event feeds it. A vector leaves such entries out.
	Total bool
	// Check, if set, validates the keys that only this operation has.
	Check func(*spec.Feature) error

	// State makes the workspace for the operation's state. Features that have the same State, `of` and `where` share
	// what is stored.
	State *State
	// Read gives the feature from a Summary that has merged the periods of its window, of which there may be none.
	Read func(Summary, *spec.Feature) float64

	// Reduce gives a text feature from the number of events that have each value of `of`, sorted by value.
	Reduce func(counts []feature.Entry) string

	cell, textCell cellKind
	divisor        divisor
}

// Operand is what an operation accepts as `of`.
type Operand uint8

// The kinds of operand.
const (
	NoOperand Operand = iota
	OptionalNumber
	Number
	Text
	NumberOrText
)

// State is one kind of variable-size state.
type State struct {
	// New returns a workspace for one goroutine.
	New func() Summary
}

// Input is one event's value of `of`. Events that lack it are not passed on, and a field with `split` gives an Input
// for each of its values.
type Input struct {
	// Time is the event time.
	Time int64
	// Number is set if Text is empty.
	Number float64
	// Text is valid only during the call.
	Text string
}

// Summary works on the bytes that an operation stores for each period. Empty bytes stand for no events.
// What Read gives must not depend on the order of the calls to Add, nor of those to Merge.
type Summary interface {
	// Add returns the state with one more input. It may edit and append to state.
	Add(state []byte, in Input) []byte
	// Reset begins a window, and Merge adds a period's state to it. Merge must neither change nor keep the bytes.
	Reset()
	Merge(state []byte)
}

// Remover is a Summary that can take an input back when its event is amended or cancelled.
type Remover interface {
	// Remove undoes an Add. If it reports false, the state is built again from all the user's remaining events.
	Remove(state []byte, in Input) (after []byte, ok bool)
}

// Appender is a Summary that can store what it has merged as one state. A long window then need not merge every
// period at each event.
type Appender interface {
	Append(dst []byte) []byte
}

// findOperation returns the feature's operation, once it has checked that the feature's other keys suit it.
func findOperation(f *spec.Feature) (*Operation, error) {
	i := slices.IndexFunc(operations, func(op *Operation) bool { return op.Name == f.Op })
	if i < 0 {
		return nil, f.Errorf("op", "unknown op %q%s", f.Op, spec.Hint(string(f.Op), OperationNames()))
	}
	return operations[i], operations[i].check(f)
}

// OperationNames lists the values that a feature's `op` may have.
func OperationNames() []string {
	names := make([]string, len(operations))
	for i, op := range operations {
		names[i] = string(op.Name)
	}
	return names
}

func (op *Operation) check(f *spec.Feature) error {
	switch {
	case f.Of == "" && op.Of != NoOperand && op.Of != OptionalNumber:
		return f.Errorf("op", "feature %s: %s needs `of`, the field to read", f.Name, f.Op)
	case f.Of != "" && op.Of == NoOperand:
		return f.Errorf("of", "feature %s: %s reads the event's time and takes no `of`; use `where` to choose events",
			f.Name, f.Op)
	case f.Window.Periods == 0 && op.NeedsWindow:
		return f.Errorf("op", "feature %s: %s needs a window, such as `window: 6 months`", f.Name, f.Op)
	case f.HalfLife > 0 && !op.Decays:
		return f.Errorf("half_life", "feature %s: half_life goes with count, sum or mean, not %s", f.Name, f.Op)
	case f.By != "" && op.Reduce != nil:
		return f.Errorf("by", "feature %s: `by` needs an operation that gives a number, and %s gives text", f.Name, f.Op)
	case op.Check != nil:
		return op.Check(f)
	}
	return nil
}
