package prepare

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/spec"
)

func (f fitter) vector(field *Field) string {
	byKey := f.valuesByKey()
	if len(byKey) == 0 {
		return "empty for every user"
	}
	counts := make(map[string]int, len(byKey))
	limit := MaxKeys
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
	case f.Raw:
	case f.Scale == spec.ScaleNone && f.Clip != spec.ClipIQR:
		// A row of unit length cannot be far out.
		if !f.Unit {
			field.Scales[0].Clip, _ = f.boundEntries(columns)
		}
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
		s := Scale{Factor: num.NewScaler(0, math.Abs(d.at(0))).Factor}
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
	clip, entries := f.boundEntries(columns)
	s := Scale{Clip: clip, LogUnit: logUnit(entries, f.previousScale(""))}
	variance := 0.0
	for _, d := range columns {
		variance += d.moments(&s).Variance()
	}
	s.Factor = num.NewScaler(0, math.Sqrt(variance)).Factor
	return s
}

// boundEntries is Options.bound for the entries of all keys together, or an even sample of them.
func (f fitter) boundEntries(columns []distribution) (*Clip, distribution) {
	const pooledLimit = 200_000
	total := 0
	for _, d := range columns {
		total += len(d.others)
	}
	stride := total/pooledLimit + 1
	var pooled []float64
	at := 0
	for _, d := range columns {
		for ; at < len(d.others); at += stride {
			pooled = append(pooled, d.others[at])
		}
		at -= len(d.others)
	}
	clip, entries := f.bound(newDistribution(pooled, 0))
	if clip != nil {
		// An absent key must stay zero.
		clip.Low, clip.High = min(clip.Low, 0), max(clip.High, 0)
	}
	return clip, entries
}
