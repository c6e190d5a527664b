package learn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// checkRules compiles the rules, and takes the features that they use for the track's own.
func (t *track) checkRules() error {
	scalars := slices.DeleteFunc(slices.Clone(t.schema), func(c feature.Column) bool { return c.Kind == feature.Vector })
	var used []int
	for _, rule := range t.Rules {
		program, err := assign.CompileRule(rule.When, scalars)
		if err != nil {
			return rule.Errorf("when", "rule %s: %w", rule.Name, err)
		}
		used = append(used, program.Uses()...)
	}
	slices.Sort(used)
	t.columns = pick(scalars, slices.Compact(used))
	return nil
}

func fitBands(j *job) *draft {
	if reason := j.unfed(); reason != "" && j.old == nil {
		j.note("skipped, because %s", reason)
		return nil
	}
	bands := &assign.Bands{Features: []string{}}
	for _, column := range j.columns {
		bands.Features = append(bands.Features, column.Name)
	}
	var segments []assign.Segment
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
			j.note("skipped until a feature tells its %d users apart", len(j.users))
			return nil
		}
		segments = j.scoreBands(bands.Edges)
	}
	d := newDraft(assign.Part{Bands: bands, Value: j.value}, segments)
	d.adopted = j.old == nil || !slices.EqualFunc(bands.Edges, j.old.part.Bands.Edges, slices.Equal)
	j.measureBands(d)
	return d
}

// unfed says so if every user lacks every feature.
func (j *job) unfed() string {
	for _, c := range j.columns {
		for i := range j.users {
			if u := &j.users[i]; c.Kind == feature.Text && u.Texts[c.Index] != "" || c.Kind == feature.Number && !math.IsNaN(u.Numbers[c.Index]) {
				return ""
			}
		}
	}
	if len(j.columns) == 0 {
		return ""
	}
	return "no user has a value for " + j.columns[0].Name
}

func (j *job) band(kind, meaning, name string) assign.Segment {
	return assign.Segment{Key: kind + " " + j.prefixed(j.value, meaning), Name: j.prefixed(j.value, name)}
}

func (j *job) fixedBands() []assign.Segment {
	name, segments := j.Features[0], make([]assign.Segment, len(j.Edges)+1)
	for i := range segments {
		var span string
		switch i {
		case 0:
			span = fmt.Sprintf("%s under %s", name, plain(j.Edges[0]))
		case len(j.Edges):
			span = fmt.Sprintf("%s %s and over", name, plain(j.Edges[i-1]))
		default:
			span = fmt.Sprintf("%s %s to %s", name, plain(j.Edges[i-1]), plain(j.Edges[i]))
		}
		if segments[i] = j.band("band", span, span); j.Names != nil {
			segments[i].Name = j.prefixed(j.value, j.Names[i])
		}
	}
	return segments
}

func plain(x float64) string {
	if size := math.Abs(x); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// quantiles returns each feature's equal-frequency edges, or its old ones if they still score nearly everyone alike.
func (j *job) quantiles() [][]float64 {
	all := make([][]float64, len(j.columns))
	for f, column := range j.columns {
		values := make([]float64, 0, len(j.users))
		for i := range j.users {
			if x := j.users[i].Numbers[column.Index]; !math.IsNaN(x) {
				values = append(values, x)
			}
		}
		prepare.Sort(values)
		if all[f] = prepare.EqualFrequency(values, j.Bins); j.old != nil {
			all[f] = prepare.SteadyEdges(j.old.part.Bands.Edges[f], all[f], values)
		}
	}
	return all
}

// scoreBands makes a segment for each combination of scores, in the order of assign.Bands.
func (j *job) scoreBands(edges [][]float64) []assign.Segment {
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
	segments := make([]assign.Segment, len(cells))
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
func (j *job) score(name string, bin, lastBin int) int {
	if slices.Contains(j.Reverse, name) {
		return lastBin - bin + 1
	}
	return bin + 1
}

// measureBands fills in each band's share and typical values.
func (j *job) measureBands(d *draft) {
	model := j.assemble([]*draft{d})
	model.Inputs = nil // The users are widened already.
	ids, err := (&assign.Set{Models: []*assign.Model{model}}).Segments(j.schema, j.Name, j.users)
	if err != nil {
		return
	}
	means := newAverages(len(d.segments), len(j.columns))
	for i, id := range ids {
		if id == 0 {
			continue
		}
		means.sizes[id-1]++
		for f, column := range j.columns {
			if column.Kind == feature.Number {
				means.add(int(id-1), f, j.users[i].Numbers[column.Index])
			}
		}
	}
	for c := range d.segments {
		d.segments[c].Share = round(float64(means.sizes[c]) / float64(cmp.Or(len(ids), 1)))
		d.segments[c].Typical = means.of(c)
	}
}
