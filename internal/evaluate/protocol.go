package evaluate

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/classify"
)

// maxSMOTE bounds the rows that SMOTE may bring a class up to.
const maxSMOTE = 1_000_000

// Protocol says how a table is trained and tested on.
type Protocol struct {
	classify.Options
	Folds int
	// Thin drops training rows until the classes are in these proportions.
	Thin map[string]float64
	// SMOTE adds synthetic training rows until each class named has this many.
	SMOTE map[string]float64
	// Step, if set, is called after each fold or day.
	Step func()
}

// TakeClasses sets the protocol's classes to the labels, unless it lists them,
// and returns a line for each kind of row that cannot be learned from.
func (p *Protocol) TakeClasses(e classify.Examples) ([]string, error) {
	labels := slices.Sorted(maps.Keys(rowsByLabel(e)))
	_, _, notes, err := classify.Usable(e, nil)
	switch {
	case err != nil:
		return nil, err
	case len(labels) > spec.MaxClasses:
		return nil, fmt.Errorf("there are %d different labels, and the limit is %d: merge or remove the rare ones",
			len(labels), spec.MaxClasses)
	case p.Classes == nil:
		p.Classes = labels
	}
	for _, label := range labels {
		if !slices.Contains(p.Classes, label) {
			return nil, fmt.Errorf("the label %q is not one of the spec's classes %q: correct it, or leave out the spec",
				label, p.Classes)
		}
	}
	return notes, nil
}

// Check validates a protocol that has its classes.
func (p Protocol) Check() error {
	if _, err := p.WithDefaults().Check(); err != nil {
		return err
	}
	for _, class := range slices.Sorted(maps.Keys(p.SMOTE)) {
		size := p.SMOTE[class]
		if !slices.Contains(p.Classes, class) || size < 1 || size > maxSMOTE || size != math.Trunc(size) {
			return OtherSMOTESizes.errorf("SMOTE takes one of the classes %q and a number of rows from 1 to %d, not %s=%g",
				p.Classes, maxSMOTE, class, size)
		}
	}
	unshared := func(class string) bool { return !(p.Thin[class] > 0) }
	if len(p.Thin) > 0 && (len(p.Thin) != len(p.Classes) || slices.ContainsFunc(p.Classes, unshared)) {
		return OtherThinShares.errorf("thinning takes a positive share for each of the classes %q, and no other", p.Classes)
	}
	return nil
}

func (p Protocol) step() {
	if p.Step != nil {
		p.Step()
	}
}
