package method

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"shoal/internal/spec"
	"shoal/stages/feature"
)

// bands is the method of that name. It has three forms: fixed edges, quantile scores, and rules.
type bands struct{}

func (bands) Name() string { return spec.MethodBands }

func (bands) Keys() []string {
	return []string{"split_by", "margin", "settle", "bins", "edges", "rules", "reverse", "names"}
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

func isScores(g *spec.Segmentation) bool {
	return g.Method == spec.MethodBands && g.Edges == nil && g.Rules == nil
}

func (bands) Plan(p *Plan) error {
	switch {
	case isScores(p.Segmentation):
		p.learnsSegments(p.Bins)
		p.patience = scorePatience
	case p.Margin != nil:
		return p.Errorf("margin", "margin does not apply to edges or rules; remove it, or hold moves back with settle")
	case p.Rules != nil:
		return planRules(p)
	}
	return p.UseFeatures(feature.Number)
}

// Digest adds the names that rules may use. Its first word has bands that were stored without labels and scores
// fitted once more.
func (bands) Digest(j *Job, d *Digest) {
	d.Text("labelled")
	for _, name := range j.Inputs {
		m := j.Earlier.Model(name)
		for i := 0; m != nil && i < len(m.Segments); i++ {
			d.Text(m.Segments[i].Name)
		}
	}
}

func (bands) Remark(j *Job, _ *Part) {
	if j.Rules != nil && j.Inputs != nil {
		remarkOnRules(j)
	}
}

func (bands) Fit(j *Job) *Draft {
	for _, name := range j.Inputs {
		if j.Earlier.Model(name) == nil {
			j.Notef("waits for %s to have a model", name)
			return nil
		}
	}
	if j.Old == nil && j.unfed() {
		j.Notef("skipped, because no user has a value for %s", j.Columns[0].Name)
		return nil
	}
	b := &Bands{Features: []string{}}
	for _, column := range j.Columns {
		b.Features = append(b.Features, column.Name)
	}
	var segments []Segment
	switch {
	case j.Rules != nil:
		for _, rule := range j.Rules {
			b.Rules = append(b.Rules, rule.When)
			segments = append(segments, j.band(ruleKey, rule.Name, rule.Name))
		}
	case j.Edges != nil:
		b.Edges, segments = [][]float64{j.Edges}, j.fixedBands()
	default:
		b.Edges = j.quantiles()
		if !slices.ContainsFunc(b.Edges, func(edges []float64) bool { return len(edges) > 0 }) {
			j.Notef("skipped until a feature tells its %d users apart", len(j.Users))
			return nil
		}
		segments = j.scoreBands(b.Edges)
		for _, column := range j.pace.recencies {
			b.Recencies = append(b.Recencies, column.Name)
		}
		if j.Margin == nil && j.ModelMargin() > 0 {
			b.Exact = j.unwavering
		}
	}
	d := NewDraft(Part{Bands: b, Value: j.Value}, segments)
	d.Adopted = j.Old == nil || !slices.EqualFunc(b.Edges, j.Old.Part.Bands.Edges, slices.Equal)
	return d
}

// unfed reports whether there are features, and every user lacks them all.
func (j *Job) unfed() bool {
	for _, c := range j.Columns {
		if slices.ContainsFunc(j.Users, func(u feature.User) bool { return hasValue(&u.Values, c) }) {
			return false
		}
	}
	return len(j.Columns) > 0
}

func hasValue(v *feature.Values, c feature.Column) bool {
	switch c.Kind {
	case feature.Number:
		return !math.IsNaN(v.Numbers[c.Index])
	case feature.Text:
		return v.Texts[c.Index] != ""
	}
	return true // An empty vector has a length.
}

// band makes a segment that is named by its label or, if it has none, by its meaning.
func (j *Job) band(keyStart, meaning, label string) Segment {
	key := keyStart + j.inKey(j.Prefixed("")) + meaning
	return Segment{Key: key, Name: j.Prefixed(cmp.Or(label, meaning)), Label: label}
}

// label returns the name that the spec gives a band, counting from 0, or "".
func (j *Job) label(band int) string {
	if j.Names == nil {
		return ""
	}
	return j.Names[band]
}

func (j *Job) fixedBands() []Segment {
	segments := make([]Segment, len(j.Edges)+1)
	for i := range segments {
		segments[i] = j.band("band ", Span(j.Features[0], j.Edges, i), j.label(i))
	}
	return segments
}

// Span puts the values of a band, counting from 0, into words.
func Span(name string, edges []float64, band int) string {
	switch band {
	case 0:
		return fmt.Sprintf("%s under %s", name, Plain(edges[0]))
	case len(edges):
		return fmt.Sprintf("%s %s and over", name, Plain(edges[band-1]))
	}
	return fmt.Sprintf("%s %s to %s", name, Plain(edges[band-1]), Plain(edges[band]))
}

// Plain writes a number in full, unless it is very large or small.
func Plain(x float64) string {
	size := math.Abs(x)
	if size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
