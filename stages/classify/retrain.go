package classify

import "slices"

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
	// Champion and Challenger are scored on the same held-out trusted labels, and nil where there was no contest.
	Champion   *Scores `json:"champion,omitempty"`
	Challenger *Scores `json:"challenger,omitempty"`
}

// Alarm is something that an operator should look at.
type Alarm struct {
	// Kind is one of AlarmKinds.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// The kinds of alarm.
const (
	AlarmDrift      = "drift"
	AlarmClassShare = "class_share"
	AlarmLabels     = "labels"
)

// AlarmKinds lists the kinds of alarm, for metrics.
var AlarmKinds = []string{AlarmDrift, AlarmClassShare, AlarmLabels}

// Retrain returns the champion, which may be nil, or its successor.
func Retrain(champion *Model, in Input, o Options) Outcome {
	challenger, err := Fit(in.Trusted, o)
	if err != nil {
		return Outcome{Model: champion, Decision: Decision{Reason: err.Error()}}
	}
	if champion != nil && slices.Equal(champion.Means, challenger.Means) {
		return Outcome{Model: champion, Decision: Decision{Reason: "nothing has changed"}}
	}
	challenger.Provisional = in.Provisional
	return Outcome{Model: challenger, Decision: Decision{Adopted: true, Reason: "the labels have changed"}}
}
