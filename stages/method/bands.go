package method

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// bands is the method of that name. It has three forms: fixed edges, quantile scores, and rules.
type bands struct{}

func (bands) Name() string { return spec.MethodBands }

func (bands) Keys() []string {
	return []string{"split_by", "settle", "bins", "edges", "rules", "reverse", "names"}
}

func (bands) Check(p *Part) error {
	if p.Bands == nil || p.Space != nil || !p.Bands.fit(len(p.IDs)) {
		return errMisfit
	}
	return nil
}

func (b *Bands) fit(segments int) bool {
	if b.Rules != nil {
		return len(b.Rules) == segments
	}
	cells := 1
	for _, edges := range b.Edges {
		cells *= len(edges) + 1
		if cells > segments || !slices.IsSorted(edges) {
			return false
		}
	}
	return cells == segments && len(b.Edges) == len(b.Features)
}

func (bands) Plan(t *Plan) error {
	if t.Rules == nil {
		return t.UseFeatures(feature.Number)
	}
	scalars := slices.DeleteFunc(slices.Clone(t.Schema), func(c feature.Column) bool { return c.Kind == feature.Vector })
	var used []int
	for _, rule := range t.Rules {
		program, err := CompileRule(rule.When, scalars)
		if err != nil {
			return rule.Errorf("when", "rule %s: %w", rule.Name, err)
		}
		used = append(used, program.Uses()...)
	}
	slices.Sort(used)
	t.Columns = num.Pick(scalars, slices.Compact(used))
	return nil
}

func (bands) Fit(j *Job) *Draft {
	if reason := j.unfed(); reason != "" && j.Old == nil {
		j.Notef("skipped, because %s", reason)
		return nil
	}
	bands := &Bands{Features: []string{}}
	for _, column := range j.Columns {
		bands.Features = append(bands.Features, column.Name)
	}
	var segments []Segment
	switch {
	case j.Rules != nil:
		for _, rule := range j.Rules {
			bands.Rules = append(bands.Rules, rule.When)
			segments = append(segments, j.band("rule", rule.Name, rule.Name))
		}
	case j.Edges != nil:
		bands.Edges, segments = [][]float64{j.Edges}, j.fixedBands()
	default:
		if bands.Edges = j.quantiles(); !slices.ContainsFunc(bands.Edges, func(edges []float64) bool { return len(edges) > 0 }) {
			j.Notef("skipped until a feature tells its %d users apart", len(j.Users))
			return nil
		}
		segments = j.scoreBands(bands.Edges)
	}
	d := NewDraft(Part{Bands: bands, Value: j.Value}, segments)
	d.Adopted = j.Old == nil || !slices.EqualFunc(bands.Edges, j.Old.Part.Bands.Edges, slices.Equal)
	return d
}

// unfed says so if every user lacks every feature.
func (j *Job) unfed() string {
	for _, c := range j.Columns {
		for i := range j.Users {
			if u := &j.Users[i]; c.Kind == feature.Text && u.Texts[c.Index] != "" || c.Kind == feature.Number && !math.IsNaN(u.Numbers[c.Index]) {
				return ""
			}
		}
	}
	if len(j.Columns) == 0 {
		return ""
	}
	return "no user has a value for " + j.Columns[0].Name
}

func (j *Job) band(kind, meaning, name string) Segment {
	return Segment{Key: kind + " " + j.Prefixed(meaning), Name: j.Prefixed(name)}
}

func (j *Job) fixedBands() []Segment {
	name, segments := j.Features[0], make([]Segment, len(j.Edges)+1)
	for i := range segments {
		var span string
		switch i {
		case 0:
			span = fmt.Sprintf("%s under %s", name, Plain(j.Edges[0]))
		case len(j.Edges):
			span = fmt.Sprintf("%s %s and over", name, Plain(j.Edges[i-1]))
		default:
			span = fmt.Sprintf("%s %s to %s", name, Plain(j.Edges[i-1]), Plain(j.Edges[i]))
		}
		if segments[i] = j.band("band", span, span); j.Names != nil {
			segments[i].Name = j.Prefixed(j.Names[i])
		}
	}
	return segments
}

// Plain writes a number in full, unless it is very large or small.
func Plain(x float64) string {
	if size := math.Abs(x); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// quantiles returns each feature's equal-frequency edges, or its old ones if they still score nearly everyone alike.
func (j *Job) quantiles() [][]float64 {
	all := make([][]float64, len(j.Columns))
	for f, column := range j.Columns {
		values := make([]float64, 0, len(j.Users))
		for i := range j.Users {
			if x := j.Users[i].Numbers[column.Index]; !math.IsNaN(x) {
				values = append(values, x)
			}
		}
		num.Sort(values)
		if all[f] = num.EqualFrequency(values, j.Bins); j.Old != nil {
			all[f] = prepare.SteadyEdges(j.Old.Part.Bands.Edges[f], all[f], values)
		}
	}
	return all
}

// scoreBands makes a segment for each combination of scores, in the order of Bands.
func (j *Job) scoreBands(edges [][]float64) []Segment {
	cells := [][]string{nil}
	for f, name := range j.Features {
		var longer [][]string
		for _, cell := range cells {
			for bin := range len(edges[f]) + 1 {
				longer = append(longer, append(slices.Clip(cell), fmt.Sprintf("%s %d", name, j.score(name, bin, len(edges[f])))))
			}
		}
		cells = longer
	}
	segments := make([]Segment, len(cells))
	for i, cell := range cells {
		scores := strings.Join(cell, ", ")
		name := scores
		if j.Names != nil {
			name = j.Names[j.score(j.Features[0], i, len(edges[0]))-1]
		}
		segments[i] = j.band(fmt.Sprintf("of %d %v:", j.Bins, j.Reverse), scores, name)
	}
	return segments
}

// score counts from 1. Where ties leave fewer bins than were asked for, it is the highest scores that go unused.
func (j *Job) score(name string, bin, lastBin int) int {
	if slices.Contains(j.Reverse, name) {
		return lastBin - bin + 1
	}
	return bin + 1
}
