package fold

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/aggregate"
	"shoal/stages/feature"
	"shoal/stages/predict"
)

// SamplePanel is the most members of the panel that a prediction learns from.
const SamplePanel = 50_000

// PanelShare is the share of users who are in the panel, given the Volume of the fullest shard.
func (f *Folder) PanelShare(volume int64) float64 {
	if f.panel == nil {
		return 0
	}
	return f.panel.Share(volume)
}

// FitPredictions learns the plan's predictions from members of the panel, up to the last whole day before the clock.
// A prediction that has too little to learn from keeps its model from before, if it has one, and gets a note.
func (f *Folder) FitPredictions(
	ctx context.Context, members []Member, before []*predict.Model,
) (models []*predict.Model, notes []string, err error) {
	defer func(shard *Shard) { f.Shard = shard }(f.Shard)
	// In an order unrelated to their ids, any first few thousand stand for all.
	rank := func(m Member) uint64 { return xxhash.Sum64(m.User) }
	members = slices.Clone(members)
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), bytes.Compare(a.User, b.User))
	})
	for _, p := range f.plan.Predictions() {
		examples, err := f.predictionExamples(ctx, p, members)
		if err != nil {
			return nil, nil, err
		}
		m, lack := predict.Fit(ctx, examples, f.plan.Spec().Seed)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		m = predict.Succeed(predict.Find(before, p.Spec), m)
		if lack != nil {
			notes = append(notes, p.Spec.Name+": waits, because "+lack.Error())
		}
		if m == nil {
			continue
		}
		models = append(models, m)
		for _, alarm := range m.Report.Alarms {
			notes = append(notes, p.Spec.Name+": "+alarm.Message)
		}
	}
	return models, notes, nil
}

// predictionExamples takes each member through the cut-offs of a prediction.
func (f *Folder) predictionExamples(
	ctx context.Context, p aggregate.Prediction, members []Member,
) (*predict.Examples, error) {
	examples := predict.NewExamples(p.Spec, f.plan.Predictors(), f.plan.LocalDay(f.Clock)-1)
	var ends []int64
	for _, day := range examples.Days() {
		ends = append(ends, f.plan.EndOfDay(day))
	}
	// A cut-off is of no use if an event after it came before the panel or the outcome was known.
	unaware := aggregate.NoTime
	for _, m := range members {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		logged, err := f.rewindFor(p, m)
		if err == nil && logged {
			unaware = max(unaware, f.unaware(p))
			err = f.addExamples(examples, p, ends)
		}
		if err != nil {
			return nil, userError(m.User, err)
		}
	}
	examples.DropBefore(f.plan.LocalDay(unaware))
	return examples, nil
}

// PastExample is a user as they were at a cut-off, and their outcome in the horizon that followed.
type PastExample struct {
	User   []byte
	At     int64
	Values *feature.Values
	// Summary describes their outcome up to then, under predict.SummaryNames.
	Summary [predict.SummaryWidth]float64
	Outcome float64
}

// EachPastExample visits what the plan's i-th prediction learns from. An example is valid only during its visit.
func (f *Folder) EachPastExample(ctx context.Context, i int, members []Member, visit func(*PastExample) error) error {
	defer func(shard *Shard) { f.Shard = shard }(f.Shard)
	p := f.plan.Predictions()[i]
	examples, err := f.predictionExamples(ctx, p, members)
	if err != nil {
		return err
	}
	days := examples.TrainingDays()
	for _, m := range members {
		logged, err := f.rewindFor(p, m)
		for k := len(days) - 1; k >= 0 && logged && err == nil; k-- {
			e := PastExample{User: m.User, At: f.plan.EndOfDay(days[k])}
			e.Values, err = f.past.At(e.At)
			if err == nil && e.Values.Active {
				f.panel.Summarize(e.Summary[:], i, f.record, days[k])
				e.Outcome = examples.Outcome(f.record.Histories[p.Outcome], days[k])
				err = visit(&e)
			}
		}
		if err != nil {
			return userError(m.User, err)
		}
	}
	return nil
}

// rewindFor is rewind for a prediction. An undated profile counts in the past only if the spec lists the features.
func (f *Folder) rewindFor(p aggregate.Prediction, m Member) (logged bool, err error) {
	logged, err = f.rewind(m)
	if logged && len(p.Spec.Features) == 0 {
		f.past.DropUndatedProfiles()
	}
	return logged, err
}

func (f *Folder) unaware(p aggregate.Prediction) int64 {
	at := f.past.Unaware(f.plan.Outcomes()[p.Outcome])
	if f.past.Base != nil {
		at = max(at, f.past.Base.Last)
	}
	return at
}

func (f *Folder) addExamples(examples *predict.Examples, p aggregate.Prediction, ends []int64) error {
	f.past.Row.Predict = nil
	for k, end := range slices.Backward(ends) {
		values, err := f.past.At(end)
		if err != nil {
			return err
		}
		if values.Active {
			examples.Add(k, values, f.record.Histories[p.Outcome])
		}
	}
	return nil
}
