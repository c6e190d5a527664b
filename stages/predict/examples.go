package predict

import (
	"math"
	"slices"
	"strings"

	"shoal/internal/num"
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
	mostValues     = 31
	leastSightings = 5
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
	// sightings counts the users who have had each value of each text feature.
	sightings map[[2]string]int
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

// Reach is how many days before the latest cut-off the earliest may be.
func Reach(p *spec.Prediction) int32 {
	return int32((pastOrigins + 1 + trainingCutoffs/min(cutoffsPerHorizon, p.Days())) * p.Days())
}

// NewExamples prepares to learn from the given features, and from the outcomes up to the end of a day.
func NewExamples(p *spec.Prediction, features feature.Schema, until int32) *Examples {
	e := &Examples{prediction: p, summarizer: NewSummarizer(p.Days()), firstDay: until}
	e.sightings = map[[2]string]int{}
	for _, column := range features {
		if column.Kind != feature.Vector && (len(p.Features) == 0 || slices.Contains(p.Features, column.Name)) {
			e.inputs = append(e.inputs, Input{Feature: column.Name, Text: column.Kind == feature.Text})
			e.indexes = append(e.indexes, column.Index)
		}
	}
	for k := range (pastOrigins+1)*e.stride() + trainingCutoffs {
		e.cutoffs = append(e.cutoffs, cutoff{day: until - int32(k*p.Days()/e.stride())})
	}
	return e
}

// DropBefore forgets the cut-offs before a day, for when the outcomes up to that day are not known in full.
func (e *Examples) DropBefore(day int32) {
	for len(e.cutoffs) > 1 && e.cutoffs[len(e.cutoffs)-1].day < day {
		e.cutoffs = e.cutoffs[:len(e.cutoffs)-1]
	}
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
		if in.Text && k == 0 {
			e.noteText(in, v.Texts[e.indexes[i]])
		}
		c.rows = append(c.rows, in.cell(v, e.indexes[i]))
	}
	c.actual = append(c.actual, e.Outcome(h, c.day))
}

// noteText counts one user's value, and tells it apart once enough users have had it. So the commonest
// values tend to get in first, and one that could identify a person never reaches a model.
func (e *Examples) noteText(in *Input, value string) {
	if len(in.Values) == mostValues {
		return
	}
	key := [2]string{in.Feature, strings.Clone(value)}
	e.sightings[key]++
	if e.sightings[key] == leastSightings {
		in.Values = append(in.Values, key[1])
	}
}

// Outcome is a history's total over the horizon after a day or, for a chance, 1 if that is above zero.
func (e *Examples) Outcome(h History, day int32) float64 {
	total := h.Between(day, day+e.summarizer.horizon).Total()
	if e.prediction.ChanceOf != nil {
		return num.Indicator(total > 0)
	}
	return total
}

// TrainingDays lists the days of the cut-offs that the latest trees can learn from, the latest first.
func (e *Examples) TrainingDays() (days []int32) {
	for _, c := range e.endedBy(0) {
		days = append(days, c.day)
	}
	return days
}

func (e *Examples) row(c *cutoff, i int) []float32 { return c.rows[i*e.width():][:e.width()] }
