package predict

import (
	"math"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/classify"
	"shoal/stages/feature"
)

const (
	// cutoffsPerHorizon is how many cut-offs fall within the length of one horizon.
	cutoffsPerHorizon = 3
	// trainingCutoffs is how many cut-offs one model learns from.
	trainingCutoffs = 6
	// pastOrigins is how many earlier models are fitted again, a horizon apart, to see how they fared.
	pastOrigins = 3
	// mostValues is how many values of a text feature are told apart.
	mostValues = 31
)

// Input is a feature that a prediction learns from.
type Input struct {
	Feature string `json:"feature"`
	// Text says that the model sees the place of the feature's value in Values, or -1.
	Text   bool     `json:"text,omitempty"`
	Values []string `json:"values,omitempty"`
}

func (in *Input) cell(v *feature.Values, index int) float32 {
	if in.Text {
		return float32(slices.Index(in.Values, v.Texts[index]))
	}
	return classify.Cell(v.Numbers[index])
}

// Examples are users as they were at the end of several past days, and what each did in the horizon that followed.
type Examples struct {
	prediction *spec.Prediction
	summarizer *Summarizer
	inputs     []Input
	// indexes holds the place of each input in a feature.Values.
	indexes []int
	// cutoffs are the latest first.
	cutoffs []cutoff
	// firstDay is the earliest on which any user had the outcome.
	firstDay int32
}

// cutoff holds the users who were known at the end of one day.
type cutoff struct {
	day int32
	// rows holds, for each user, the summary of their outcome, the partner's answer and the inputs.
	rows []float32
	// actual is the outcome over the horizon, or as much of it as has passed.
	actual []float64
	// partner is fitted to these users' histories. It is nil if they say too little.
	partner *partner
}

// The layout of a row.
const (
	partnerColumn = SummaryWidth
	firstInput    = SummaryWidth + 1
)

// NewExamples prepares to learn from the given features, and from outcomes that are known in full from the day
// after `since` to the day `until`.
func NewExamples(p *spec.Prediction, features feature.Schema, since, until int32) *Examples {
	e := &Examples{prediction: p, summarizer: NewSummarizer(p.Days()), firstDay: until}
	for _, column := range features {
		if column.Kind != feature.Vector && (len(p.Features) == 0 || slices.Contains(p.Features, column.Name)) {
			e.inputs = append(e.inputs, Input{Feature: column.Name, Text: column.Kind == feature.Text})
			e.indexes = append(e.indexes, column.Index)
		}
	}
	for k := range (pastOrigins+1)*e.stride() + trainingCutoffs {
		day := until - int32(k*p.Days()/e.stride())
		if k == 0 || day >= since {
			e.cutoffs = append(e.cutoffs, cutoff{day: day})
		}
	}
	return e
}

// stride is the number of cut-offs from any one to that of a horizon before.
func (e *Examples) stride() int { return min(cutoffsPerHorizon, e.prediction.Days()) }

func (e *Examples) width() int { return firstInput + len(e.inputs) }

// Days lists the days of the cut-offs, the latest first.
func (e *Examples) Days() []int32 {
	days := make([]int32, len(e.cutoffs))
	for k, c := range e.cutoffs {
		days[k] = c.day
	}
	return days
}

// Add takes a user's features at the end of the k-th of Days, and their whole history.
func (e *Examples) Add(k int, v *feature.Values, h History) {
	c := &e.cutoffs[k]
	if len(h) > 0 {
		e.firstDay = min(e.firstDay, h[0].Number)
	}
	var summary [SummaryWidth]float64
	e.summarizer.Summarize(summary[:], h, c.day)
	for _, x := range summary {
		c.rows = append(c.rows, classify.Cell(x))
	}
	c.rows = append(c.rows, float32(math.NaN()))
	for i := range e.inputs {
		in := &e.inputs[i]
		if in.Text && len(in.Values) < mostValues && in.cell(v, e.indexes[i]) < 0 {
			in.Values = append(in.Values, strings.Clone(v.Texts[e.indexes[i]]))
		}
		c.rows = append(c.rows, in.cell(v, e.indexes[i]))
	}
	actual := h.Between(c.day, c.day+e.summarizer.horizon).Total()
	if e.prediction.ChanceOf != nil {
		actual = math.Ceil(max(0, min(actual, 1)))
	}
	c.actual = append(c.actual, actual)
}

func (e *Examples) row(c *cutoff, i int) []float32 { return c.rows[i*e.width():][:e.width()] }
