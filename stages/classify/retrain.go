package classify

import (
	"fmt"
	"slices"

	"shoal/internal/wire"
)

// maxTrusted bounds the training set of a refit.
const maxTrusted = 10_000

// Input is what one refit knows.
type Input struct {
	// Trusted holds each labelled user's latest label, with the features that they had then.
	Trusted Examples
	// Provisional says that the labels are a clustering's, standing in for trusted ones.
	Provisional bool
	// Population is a uniform sample of all users as they are now. Its columns may differ from Trusted's.
	Population Table
	// Users names the rows of Population.
	Users []string
	// At is the time of Population, in microseconds.
	At int64
}

// Outcome is the result of one refit.
type Outcome struct {
	// Model is the champion itself unless Decision.Adopted, and nil while there is none.
	Model    *Model   `json:"-"`
	Decision Decision `json:"decision"`
	Alarms   []Alarm  `json:"alarms,omitempty"`
	// ToLabel lists the users most worth labelling next: uncertain ones mixed with random ones.
	ToLabel []string `json:"to_label,omitempty"`
}

// Decision records whether the champion was replaced, and why.
type Decision struct {
	Adopted bool `json:"adopted"`
	// Reason is one line. With no model, it says what is lacking.
	Reason string `json:"reason"`
	// Training says what the challenger learned from.
	Training string `json:"training,omitempty"`
	// Classes indexes the scores.
	Classes []string `json:"classes,omitempty"`
	// Champion and Challenger are scored on the same held-out trusted labels. Either is nil where it was not tried.
	Champion   *Scores `json:"champion,omitempty"`
	Challenger *Scores `json:"challenger,omitempty"`
}

// memory is what a model keeps for the refits after it.
type memory struct {
	// Settings is a hash of the options.
	Settings uint32 `json:"settings"`
	// Seen holds, in order, a hash of each example that the model learned from. Any other is held out from it.
	// Its lowest bit says that newer labels have superseded the example.
	Seen wire.Packed[uint32] `json:"seen"`
	// Rescaled is true when the labels have shown that the classes move with the population.
	Rescaled bool `json:"rescaled,omitempty"`
	// Levels is the population's history, oldest first. Baseline is its state when the model was fitted.
	Levels   []levels `json:"levels,omitempty"`
	Baseline baseline `json:"baseline,omitzero"`
}

func (m memory) fits(s shape) bool {
	return m.Baseline.fits(s) && !slices.ContainsFunc(m.Levels, func(l levels) bool { return len(l.Columns) != s.columns })
}

// Retrain returns the champion, which may be nil, or its successor. The result depends on neither
// the order of the rows nor that of the columns, and input that has not changed keeps the champion.
func Retrain(champion *Model, in Input, o Options) Outcome {
	o.Classifier = o.WithDefaults()
	now := samplePopulation(in)
	out := Outcome{Model: champion}
	var standing [][]float64
	if champion != nil {
		standing = champion.ProbabilitiesOf(now.Table)
		out.Alarms = champion.alarms(now.Table, standing)
	}

	trusted, classes, notes, err := Usable(in.Trusted, o.Classes)
	switch {
	case err != nil:
		out.Decision.Reason = err.Error()
		if len(in.Trusted.Labels) > 0 {
			notes = append(notes, err.Error())
		}
	case champion != nil && in.Provisional && !champion.Provisional:
		out.Decision.Reason = "a model of trusted labels is never replaced by one of clusters"
	case champion != nil && champion.Provisional && !in.Provisional && champion.unlabelled(trusted) != nil:
		const text = "the classes stay those of the clusters until there are %d labels each of %s"
		out.Decision.Reason = fmt.Sprintf(text, minPerClass, some(champion.unlabelled(trusted)))
		notes = append(notes, out.Decision.Reason)
	default:
		r := newRefit(champion, trusted, classes, now, standing, o)
		var challenger *Model
		challenger, out.Decision = r.run(in.Provisional)
		if out.Decision.Adopted {
			standing = challenger.ProbabilitiesOf(now.Table)
			challenger.Provisional, challenger.Memory.Baseline = in.Provisional, newBaseline(challenger, now.Table, standing)
			out.Model = challenger
		}
	}
	if out.Model != nil {
		notes = append(notes, out.Model.unmet(o)...)
	}
	for _, note := range notes {
		out.Alarms = append(out.Alarms, Alarm{AlarmLabels, note})
	}
	out.ToLabel = worthLabelling(now, standing, in)
	return out
}

// unlabelled lists the classes that the model learned and the examples lack.
func (m *Model) unlabelled(e Examples) (classes []string) {
	for class, name := range m.Classes {
		if slices.Max(m.Scores.Confusion[class]) > 0 && !slices.Contains(e.Labels, name) {
			classes = append(classes, name)
		}
	}
	return classes
}

// unmet lists the options that the model cannot honour.
func (m *Model) unmet(o Options) (notes []string) {
	o.Classes = m.Classes
	if _, err := o.Check(); err != nil {
		notes = append(notes, err.Error())
	}
	for class, name := range m.Classes {
		floor := o.RecallFloor[name]
		if m.Scores.Recall[class] < floor {
			const text = "no costs give %q a recall of %g (it has %.3f): label more such users, or lower the floor"
			notes = append(notes, fmt.Sprintf(text, name, floor, m.Scores.Recall[class]))
		}
	}
	return notes
}
