package prepare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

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
}

// Fit learns how to prepare the given columns from a sample. The Space has no Fields if every feature
// is left out. previous, which may be nil, settles close calls, so that they do not alternate.
func Fit(columns feature.Schema, users []feature.User, o Options, previous *Space) *Space {
	fields, reasons := make([]Field, len(columns)), make([]string, len(columns))
	var wait sync.WaitGroup
	for i, column := range columns {
		f := fitter{Options: o, users: users, column: column, previous: previous}
		wait.Go(func() { fields[i], reasons[i] = f.fit() })
	}
	wait.Wait()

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
	for i := 0; f.previous != nil && i < len(f.previous.Fields); i++ {
		if old := &f.previous.Fields[i]; old.Feature == f.column.Name {
			if at, found := slices.BinarySearch(old.Keys, key); found || key == "" {
				return *old.Scale(at)
			}
		}
	}
	return Scale{}
}

func mostlyMissing(share float64) string {
	return fmt.Sprintf("missing for %.0f%% of the users", 100*share)
}

func (f fitter) number(field *Field) string {
	values := make([]float64, 0, len(f.users))
	for i := range f.users {
		if x := f.users[i].Numbers[f.column.Index]; !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	field.Missing = f.share(len(f.users) - len(values))
	d := newDistribution(values, 0)
	switch used := f.share(len(d.others)); {
	case field.Missing > 0.5:
		return mostlyMissing(field.Missing)
	case used < f.MinUsage:
		return fmt.Sprintf("used by %.1f%% of the users, under min_usage", 100*used)
	case d.constant():
		return sameForAll
	}
	if !f.Raw {
		field.Scales[0] = fitScale(d, f.Options, f.previousScale(""))
	}
	return ""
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
	if slices.Contains([]string{spec.ScaleMinMax, spec.ScaleQuantile, spec.ScaleBins}, f.Scale) {
		field.Scales[0].Factor = math.Sqrt(0.5)
	}
	return f.pickKeys(field, counts, MaxTexts)
}

func (f fitter) pickKeys(field *Field, counts map[string]int, limit int) string {
	keys := slices.DeleteFunc(MostCommon(counts, limit), func(key string) bool { return f.share(counts[key]) < f.MinUsage })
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

func (f fitter) vector(field *Field) string {
	byKey := f.valuesByKey()
	if len(byKey) == 0 {
		return "empty for every user"
	}
	counts, limit := make(map[string]int, len(byKey)), MaxKeys
	for key, values := range byKey {
		counts[key] = len(*values)
	}
	if f.Raw || f.PCA != spec.NoPCA {
		limit = MaxTableKeys
	}
	if reason := f.pickKeys(field, counts, limit); reason != "" {
		return reason
	}
	columns := make([]distribution, len(field.Keys))
	for i, key := range field.Keys {
		columns[i] = newDistribution(*byKey[key], len(f.users)-counts[key])
	}
	switch {
	case !slices.ContainsFunc(columns, func(d distribution) bool { return !d.constant() }):
		return sameForAll
	case f.Raw, f.Scale == spec.ScaleNone && f.Clip != spec.ClipIQR:
	case f.Scale == spec.ScaleAuto:
		field.Scales[0] = f.sharedScale(columns)
	default:
		field.Scales = f.keyScales(field.Keys, columns)
	}
	return ""
}

func (f fitter) valuesByKey() map[string]*[]float64 {
	byKey := map[string]*[]float64{}
	for i := range f.users {
		for _, entry := range f.users[i].Vectors[f.column.Index] {
			if entry.Value == 0 {
				continue
			}
			values := byKey[entry.Key]
			if values == nil {
				values = new([]float64)
				byKey[entry.Key] = values
			}
			*values = append(*values, entry.Value)
		}
	}
	return byKey
}

// keyScales scales each key like a number, then shifts it so that an absent key stays zero and rows stay sparse.
func (f fitter) keyScales(keys []string, columns []distribution) []Scale {
	scales := make([]Scale, len(columns))
	for i, d := range columns {
		s := Scale{Factor: inverse(math.Abs(d.at(0)))}
		if !d.constant() {
			s = fitScale(d, f.Options, f.previousScale(keys[i]))
		}
		s.Centre, s.Fill = s.shape(0), 0
		scales[i] = s
	}
	return scales
}

// sharedScale gives a whole vector the variance of one z-scored number. Z-scores for each key would
// make the rarest keys the loudest.
func (f fitter) sharedScale(columns []distribution) Scale {
	const pooledLimit = 200_000
	total := 0
	for _, d := range columns {
		total += len(d.others)
	}
	var pooled []float64
	stride, at := total/pooledLimit+1, 0
	for _, d := range columns {
		for ; at < len(d.others); at += stride {
			pooled = append(pooled, d.others[at])
		}
		at -= len(d.others)
	}
	all := newDistribution(pooled, 0)
	var s Scale
	if f.Clip == spec.ClipIQR {
		if s.Clip, all = clipOutliers(all); s.Clip != nil {
			s.Clip.Low, s.Clip.High = min(s.Clip.Low, 0), max(s.Clip.High, 0)
		}
	}
	s.LogUnit = logUnit(all, f.previousScale(""))
	variance := 0.0
	for _, d := range columns {
		deviation := d.moments(&s).deviation
		variance += deviation * deviation
	}
	s.Factor = inverse(math.Sqrt(variance))
	return s
}
