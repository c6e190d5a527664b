package classify

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"shoal/internal/num"
	"shoal/internal/spec"
)

// The fewest examples from which anything can be both learned and held out.
const (
	minPerClass = 3
	minExamples = 10
)

// Options are a spec's classifier settings, whose zero values mean the defaults, and a seed.
type Options struct {
	spec.Classifier
	Seed uint64
}

// Fit trains a model. It leaves out examples whose label is not a listed class, or is too rare to learn.
func Fit(e Examples, o Options) (*Model, error) {
	o.Classifier = o.WithDefaults()
	e, classes, _, err := Usable(e, o.Classes)
	if err != nil {
		return nil, err
	}
	d := newDataset(e.Table, label(e, classes, o.halfLife()), o.Bags, o.Seed)
	m, _ := d.model(d.choose(o), classes, o)
	return m, nil
}

func (o Options) halfLife() int64 { return max(1, o.Fade.Microseconds()) }

// model completes a model, and also returns its held-out decision for each row.
func (d *dataset) model(b blend, classes []string, o Options) (*Model, []int) {
	m := &Model{
		Columns: slices.Clone(d.Columns), Classes: slices.Clone(classes), Costs: d.chooseCosts(b.probabilities, classes, o),
		Nanoseconds: b.nanoseconds, Bags: len(d.bags), Members: b.members,
	}
	var names []string
	for _, member := range b.members {
		names = append(names, member.Learner)
	}
	m.Learner = strings.Join(names, "+")

	decisions := make([]int, d.Len())
	for i, p := range b.probabilities {
		decisions[i] = LeastRisk(p, m.Costs)
	}
	m.Scores = d.score(decisions, num.Sequence[int](d.Len()), m.Costs)

	explained := d.sample(choiceRows)
	m.Importance = explained.relevance(explained.scaled(compressed).Table)
	normalize(m.Importance)
	m.Typical = grid[float64](d.classes, len(d.Columns))
	for class, columns := range explained.byClass(explained.Table) {
		for j, column := range columns {
			m.Typical[class][j] = column.Mean
		}
	}
	return m, decisions
}

// Usable returns the examples that can be learned from, their classes, and a line for each kind left out.
func Usable(e Examples, listed []string) (_ Examples, classes, notes []string, err error) {
	counts := map[string]int{}
	for _, name := range e.Labels {
		counts[name]++
	}
	var unknown, rare []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		switch {
		case name == "" || len(listed) > 0 && !slices.Contains(listed, name):
			unknown = append(unknown, name)
		case counts[name] < minPerClass:
			rare = append(rare, name)
		default:
			classes, total = append(classes, name), total+counts[name]
			continue
		}
		delete(counts, name)
	}
	if len(unknown) > 0 {
		const text = "unknown labels are left out (%s): correct them, or add them to classes"
		notes = append(notes, fmt.Sprintf(text, some(unknown)))
	}
	if len(rare) > 0 {
		const text = "labels with under %d examples are left out (%s): label more such users"
		notes = append(notes, fmt.Sprintf(text, minPerClass, some(rare)))
	}
	switch {
	case len(e.Labels) > 0 && len(e.Columns) == 0:
		err = errors.New("the labelled users have no features to learn from")
	case len(classes) > spec.MaxClasses:
		const text = "there are %d different labels, and the limit is %d: " +
			"check that the label is a class, not an id or an amount"
		err = fmt.Errorf(text, len(classes), spec.MaxClasses)
	case total < minExamples:
		const text = "too few usable labels (%d of %d): a classifier needs %d, with %d each of two classes"
		err = fmt.Errorf(text, total, len(e.Labels), minExamples, minPerClass)
	case len(classes) == 1:
		const text = "the usable labels are all of one class, %q: label at least %d users of another"
		err = fmt.Errorf(text, classes[0], minPerClass)
	case total < len(e.Labels):
		e = e.Pick(slices.DeleteFunc(num.Sequence[int](len(e.Labels)), func(i int) bool { return counts[e.Labels[i]] == 0 }))
	}
	if len(listed) > 0 {
		classes = listed
	}
	return e, classes, notes, err
}

// some quotes the first few names.
func some(names []string) string {
	const shown = 3
	var quoted []string
	for _, name := range names[:min(shown, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}
