package prepare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/feature"
)

// Options say how to prepare. Clip, Scale, Bins, MinUsage and PCA are those of a spec.Segmentation.
type Options struct {
	Clip, Scale string
	Bins        int
	MinUsage    float64
	PCA         spec.PCA
	// Unit and Raw become those of the Space.
	Unit, Raw bool
	// LongAgo is what the function of that name returns.
	LongAgo map[string]float64
}

// unitRange reports whether numbers run from 0 to 1.
func (o Options) unitRange() bool {
	return o.Scale == spec.ScaleMinMax || o.Scale == spec.ScaleQuantile || o.Scale == spec.ScaleBins
}

// LongAgo lists the features that are missing because the last event was long ago or never. Each has the days
// in its window, or 0 if it has none.
func LongAgo(features []*spec.Feature) map[string]float64 {
	daysIn := map[spec.Unit]float64{spec.Hours: 1.0 / 24, spec.Days: 1, spec.Weeks: 7, spec.Months: 31}
	windows := map[string]float64{}
	for _, f := range features {
		if f.Op == spec.DaysSinceLast {
			windows[f.Name] = float64(f.Window.Periods) * daysIn[f.Window.Unit]
		}
	}
	return windows
}

// Fit learns how to prepare the given columns from a sample. The Space has no Fields if every feature
// is left out. previous, which may be nil, settles close calls, so that they do not alternate.
func Fit(columns feature.Schema, users []feature.User, o Options, previous *Space) *Space {
	fields := make([]Field, len(columns))
	reasons := make([]string, len(columns))
	num.Parallel(len(columns), func(i int) {
		fields[i], reasons[i] = fitter{Options: o, users: users, column: columns[i], previous: previous}.fit()
	})

	s := &Space{Raw: o.Raw}
	for i, field := range fields {
		if reasons[i] == "" {
			s.Fields = append(s.Fields, field)
		} else {
			s.LeftOut = append(s.LeftOut, LeftOut{columns[i].Name, reasons[i]})
		}
	}
	if o.PCA != spec.NoPCA && len(s.Fields) > 0 {
		s.PCA = fitPCA(s.encoder(columns), users, o.PCA)
	}
	s.SkipsGaps = !o.Raw
	s.Unit = o.Unit
	return s
}

// fitter learns one Field. Its methods return the reason for leaving the feature out, if there is one.
type fitter struct {
	Options
	users    []feature.User
	column   feature.Column
	previous *Space
}

const sameForAll = "the same for every user"

func (f fitter) fit() (Field, string) {
	field := Field{Feature: f.column.Name, Kind: f.column.Kind, Scales: []Scale{{Factor: 1}}}
	var reason string
	switch field.Kind {
	case feature.Number:
		reason = f.number(&field)
	case feature.Text:
		reason = f.text(&field)
	case feature.Vector:
		reason = f.vector(&field)
	}
	return field, reason
}

func (f fitter) share(count int) float64 { return float64(count) / float64(max(len(f.users), 1)) }

// previousScale returns the scale that a vector's key had, or the feature's one scale, or the zero Scale.
func (f fitter) previousScale(key string) Scale {
	old := f.previous.Field(f.column.Name)
	if old == nil {
		return Scale{}
	}
	at, found := slices.BinarySearch(old.Keys, key)
	if !found && key != "" {
		return Scale{}
	}
	return *old.Scale(at)
}

func mostlyMissing(share float64) string {
	return fmt.Sprintf("missing for %.0f%% of the users", 100*share)
}

func (f fitter) number(field *Field) string {
	// Where one user among this many differs, a z-score would put them far out, however slightly they differ.
	const crowd = 100
	values := make([]float64, 0, len(f.users))
	for i := range f.users {
		if x := f.users[i].Numbers[f.column.Index]; !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	missing := len(f.users) - len(values)
	field.Missing = f.share(missing)
	d := newDistribution(values, 0)
	used := f.share(len(d.others))

	window, isAge := f.LongAgo[f.column.Name]
	field.LongAgo = isAge && !f.Raw && d.len() > 0
	var longAgo float64
	if field.LongAgo {
		longAgo = longAgoFor(d, window)
		d = newDistribution(slices.Concat(d.others, slices.Repeat([]float64{longAgo}, missing)), d.zeros)
	}
	switch {
	case field.Missing > 0.5 && !field.LongAgo:
		return mostlyMissing(field.Missing)
	case used < f.MinUsage:
		return fmt.Sprintf("used by %.1f%% of the users, under min_usage", 100*used)
	case d.constant():
		return sameForAll
	case f.Raw:
		return ""
	case d.len() >= crowd && d.unlikeMedian() == 1 && f.Scale == spec.ScaleAuto && f.Clip != spec.ClipIQR:
		return sameForAll + " but one"
	}
	scale := fitScale(d, f.Options, f.previousScale(""))
	if field.LongAgo {
		scale.Fill = longAgo
	}
	field.Scales[0] = scale
	return ""
}

// longAgoFor returns the days that stand for "not within the window" or, with no window, for "never".
func longAgoFor(known distribution, window float64) float64 {
	if window > 0 {
		return window
	}
	_, tame := fence(known)
	return max(1, 2*tame.quantile(1))
}

func (f fitter) text(field *Field) string {
	counts := map[string]int{}
	for i := range f.users {
		counts[f.users[i].Texts[f.column.Index]]++
	}
	field.Missing = f.share(counts[""])
	switch {
	case field.Missing > 0.5:
		return mostlyMissing(field.Missing)
	case len(counts) <= 1:
		return sameForAll
	}
	delete(counts, "")
	// Where numbers run from 0 to 1, two different texts lie that far apart too.
	if f.unitRange() {
		field.Scales[0].Factor = math.Sqrt(0.5)
	}
	return f.pickKeys(field, counts, MaxTexts)
}

func (f fitter) pickKeys(field *Field, counts map[string]int, limit int) string {
	tooRare := func(key string) bool { return f.share(counts[key]) < f.MinUsage }
	keys := slices.DeleteFunc(MostCommon(counts, limit), tooRare)
	field.Keys, field.KeysLeftOut = keys, len(counts)-len(keys)
	if len(keys) == 0 {
		return "without a key that reaches min_usage"
	}
	return ""
}

// MostCommon returns the keys with the highest counts, at most limit of them, in sorted order.
func MostCommon(counts map[string]int, limit int) []string {
	keys := slices.Sorted(maps.Keys(counts))
	if len(keys) > limit {
		slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
		keys = keys[:limit]
		slices.Sort(keys)
	}
	return keys
}
