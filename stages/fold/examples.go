package fold

import (
	"errors"
	"fmt"

	"shoal/stages/aggregate"
	"shoal/stages/feature"
)

// A labelled user's example is their features at the time of their latest label. It comes from the panel's log where
// there is one. For other users it comes from a copy of the row, which can be taken only if the label is on time.

// labelGrace is how far past its label an example may reach.
const labelGrace = aggregate.Day

// noCopy stands in for a copy that could not be taken.
var noCopy = []byte{rowFormat}

// undated is true of a label that gave no time, and so speaks of the user as they are.
func undated(labelled int64) bool { return labelled == 0 }

// labelTime is the time of the user's latest label, stored or among the events, and says whether it is among them.
func (f *Folder) labelTime(events Events, erased int64) (labelled int64, arrived bool) {
	// A carried row has its label, but no example until that is read again.
	carried := f.record.Log.Base != nil && f.record.Log.Base.Owed > 0
	labelled = f.row.LabelTime()
	for e := range events.all {
		if f.plan.IsLabel(e) && e.Time() > erased && e.Time() >= labelled {
			arrived = arrived || e.Time() > labelled || e.Masked() || carried
			labelled = e.Time()
		}
	}
	return labelled, arrived
}

// takeExample copies a row that has all of the events at hand up to its label.
func (f *Folder) takeExample(labelled int64, arrived bool) (err error) {
	last := f.row.LastActivity()
	usable := last != aggregate.NoTime && last <= labelled+labelGrace
	// A late label is refused even for a user who has done nothing since. To keep only those would bias the classifier.
	if arrived && len(f.head.state) > 0 && !f.InOrder && max(f.Clock, f.Timeline.Latest()) > labelled+labelGrace {
		usable = false
	}
	switch {
	case usable:
		f.example, err = f.appendCopy(append(f.example[:0], rowFormat))
		f.result.Example = f.example
	case arrived:
		f.result.Example = noCopy
	}
	return err
}

// Examples derives the training examples of labelled users. stored holds what Result.Example gave for each of the
// members. An example that cannot be made is not Active.
func (f *Folder) Examples(members, stored []Member) ([]feature.Example, error) {
	defer func(shard *Shard) { f.Shard = shard }(f.Shard)
	var examples []feature.Example
	for i, m := range members {
		example, err := f.exampleOf(m, stored[i].Row)
		if err != nil {
			return nil, fmt.Errorf("the example of user %q: %w", m.User, err)
		}
		if example.At != aggregate.NoTime { // or else the label has been removed
			example.ID = string(m.User)
			examples = append(examples, example)
		}
	}
	return examples, nil
}

func (f *Folder) exampleOf(m Member, stored []byte) (feature.Example, error) {
	if len(stored) == 0 || stored[0] != rowFormat {
		return feature.Example{}, errors.New("it has a format that this Shoal cannot read")
	}
	logged, err := f.rewind(m)
	if err != nil {
		return feature.Example{}, err
	}
	labelled := f.row.LabelTime()
	switch {
	case labelled == aggregate.NoTime && len(stored) == len(noCopy):
		return feature.Example{At: labelled}, nil
	case undated(labelled):
		return exampleFrom(f.row, labelled, f.Clock)
	case labelled != aggregate.NoTime && logged && f.past.Reaches(labelled):
		return f.exampleFromLog(labelled)
	case len(stored) == len(noCopy):
		example, err := exampleFrom(f.row, labelled, f.Clock)
		example.Active = false
		return example, err
	}
	if err := f.earlier.Open(nil, m.User, stored[1:]); err != nil {
		return feature.Example{}, err
	}
	labelled = f.earlier.LabelTime()
	example, err := exampleFrom(f.earlier, labelled, labelled)
	if err == nil && !example.Active && f.earlier.LastActivity() == aggregate.NoTime {
		// Shoal 1 stored such a copy for a label that came before any activity, and paired it with the current features.
		return exampleFrom(f.row, labelled, max(f.Clock, labelled))
	}
	return example, err
}

func (f *Folder) exampleFromLog(labelled int64) (feature.Example, error) {
	f.past.Row.Predict = f.row.Predict
	err := f.past.FoldUntil(labelled)
	if err == nil && f.past.Row.LastActivity() == aggregate.NoTime {
		err = f.past.FoldUntil(labelled + labelGrace)
	}
	if err != nil {
		return feature.Example{}, err
	}
	return exampleFrom(f.past.Row, labelled, labelled)
}

func exampleFrom(row *aggregate.Row, labelled, at int64) (feature.Example, error) {
	values, _, err := row.Derive(at)
	if err != nil {
		return feature.Example{}, err
	}
	return feature.Example{User: feature.User{Values: values.Clone()}, At: labelled}, nil
}
