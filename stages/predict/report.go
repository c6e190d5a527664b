package predict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"shoal/internal/codec"
	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/classify"
)

// Report says what a prediction has learned, and how well such predictions have held.
type Report struct {
	Name string `json:"name"`
	// Kind is "chance" or "expected".
	Kind        string `json:"kind"`
	HorizonDays int    `json:"horizon_days"`
	// Outcome names what the chance is of, or what is expected, as in "at least one event in orders".
	Outcome string `json:"outcome"`
	// LearnedUntil is the last day whose events the model has seen.
	LearnedUntil string `json:"learned_until"`
	// Method and Verdict are for people to read.
	Method  string `json:"method"`
	Verdict string `json:"verdict"`
	// Users counts those in the panel's sample, and Mean is their mean prediction.
	Users int     `json:"users"`
	Mean  float64 `json:"mean"`
	// Validations are the latest first. There is none until a horizon has passed.
	Validations []Validation     `json:"validations"`
	Drivers     []Driver         `json:"drivers"`
	Alarms      []classify.Alarm `json:"alarms,omitempty"`
}

// Driver is an input that moves the prediction.
type Driver struct {
	Input string `json:"input"`
	// Share is its part in all the squared change that comes of swapping inputs between users, one input at a time.
	Share float64 `json:"share"`
	// Effect is "raises" or "lowers" if a higher value mostly does that to the prediction, and otherwise "mixed".
	Effect string `json:"effect"`
}

// AlarmAccuracy is the kind of alarm that predictions raise when their horizon ends and they prove wrong.
const AlarmAccuracy = "accuracy"

// report takes the validations oldest first.
func (e *Examples) report(m *Model, past []Validation) *Report {
	now := &e.cutoffs[0]
	r := &Report{
		Name:         m.Name,
		Kind:         "expected",
		HorizonDays:  m.Horizon,
		Outcome:      outcomeInWords(e.prediction),
		LearnedUntil: date(now.day),
		Method:       m.method(),
		Users:        len(now.actual),
		Mean:         num.MomentsOf(e.predictAll(m, now)).Mean,
		Validations:  append([]Validation{}, past...),
		Drivers:      e.drivers(m),
		Alarms:       e.driftAlarms(),
	}
	slices.Reverse(r.Validations)
	if m.Chance {
		r.Kind = "chance"
	}
	if len(past) == 0 {
		r.Verdict = fmt.Sprintf("Not checked yet: a prediction can be checked once its %d days have passed.", m.Horizon)
		return r
	}
	r.Verdict = r.Validations[0].verdict()
	r.Alarms = append(r.Alarms, r.Validations[0].alarms()...)
	return r
}

func outcomeInWords(p *spec.Prediction) string {
	outcome := p.Outcome()
	var measure string
	switch {
	case p.ChanceOf != nil && outcome.Op == spec.Count:
		measure = "at least one event"
	case p.ChanceOf != nil:
		measure = "a positive sum of " + bracketed(outcome.Of)
	case outcome.Op == spec.Count:
		measure = "number of events"
	default:
		measure = "sum of " + bracketed(outcome.Of)
	}
	if outcome.Where == "" {
		return measure + " in " + outcome.Source
	}
	return measure + " in " + outcome.Source + " where " + bracketed(outcome.Where)
}

// bracketed sets an expression of several words apart from the sentence around it.
func bracketed(expression string) string {
	if strings.Contains(expression, " ") {
		return "(" + expression + ")"
	}
	return expression
}

func (m *Model) method() string {
	partner := "BG/NBD"
	if !m.Chance {
		partner = "BG/NBD with gamma-gamma"
	}
	switch {
	case m.Trees == nil:
		return partner + " alone, until enough horizons have ended for trees"
	case m.Partner == nil:
		return "boosted trees"
	}
	return fmt.Sprintf("%.0f%% boosted trees, %.0f%% %s", 100*m.TreeShare, 100*(1-m.TreeShare), partner)
}

func (v Validation) verdict() string {
	if !v.BeatsBaseRate {
		return fmt.Sprintf("The predictions of %s were no better than the base rate.", v.MadeOn)
	}
	const totals = "The predictions of %s came to %s in all, against an actual %s."
	whole := func(x float64) string { return codec.Count(int64(math.Round(x))) }
	verdict := fmt.Sprintf(totals, v.MadeOn, whole(v.Predicted), whole(v.Actual))
	if v.AUC == nil {
		return verdict
	}
	const ranking = " They ranked a user who had the outcome above one who did not %.1f%% of the time, " +
		"against %.1f%% for recency alone and 50%% for a guess."
	return verdict + fmt.Sprintf(ranking, 100**v.AUC, 100**v.RecencyAUC)
}

func (v Validation) alarms() (alarms []classify.Alarm) {
	const tolerableMiss, standardErrors = 0.3, 4
	if !v.BeatsBaseRate {
		message := fmt.Sprintf("the predictions of %s were no better than the base rate: do not act on them", v.MadeOn)
		alarms = append(alarms, classify.Alarm{Kind: AlarmAccuracy, Message: message})
	}
	if math.Abs(v.Predicted-v.Actual) > max(tolerableMiss*math.Abs(v.Actual), standardErrors*v.totalError) {
		const text = "the predictions of %s came to %.0f, but the outcome was %.0f: look for a change or a gap in the data"
		message := fmt.Sprintf(text, v.MadeOn, v.Predicted, v.Actual)
		alarms = append(alarms, classify.Alarm{Kind: AlarmAccuracy, Message: message})
	}
	return alarms
}

// driftAlarms compares users' recent outcomes with those at the latest cut-off that the trees learned from.
// Other inputs are no guide, since totals and ages rise by their nature.
func (e *Examples) driftAlarms() []classify.Alarm {
	ended := e.endedBy(0)
	if len(ended) == 0 || ended[0].day-e.firstDay < int32(e.prediction.Days()) {
		return nil
	}
	if !classify.Shifted(e.column(ended[0], lastHorizon), e.column(&e.cutoffs[0], lastHorizon)) {
		return nil
	}
	const text = "users' recent outcomes have shifted since %s, the latest day learned from: expect larger errors"
	return []classify.Alarm{{Kind: classify.AlarmDrift, Message: fmt.Sprintf(text, date(ended[0].day))}}
}

func (e *Examples) column(c *cutoff, j int) []float32 {
	values := make([]float32, len(c.actual))
	for i := range values {
		values[i] = e.row(c, i)[j]
	}
	return values
}

// drivers lists the inputs that matter most (after Breiman's permutation importance, Machine Learning 45, 2001).
func (e *Examples) drivers(m *Model) []Driver {
	const sampled, listed, leastShare = 1000, 8, 0.01
	c, row := &e.cutoffs[0], make([]float32, e.width())
	users := min(len(c.actual), sampled)
	predicted := e.predictAll(m, &cutoff{actual: c.actual[:users], rows: c.rows})
	drivers, total := []Driver{}, 0.0
	for j := range row {
		if j == partnerColumn {
			continue
		}
		var change, rise float64
		for i, before := range predicted {
			copy(row, e.row(c, i))
			own, other := row[j], e.row(c, int(num.Mix(uint64(i))%uint64(users)))[j]
			row[j] = other
			difference := m.predict(row) - before
			if math.IsNaN(float64(own+other) + difference) {
				continue
			}
			change += difference * difference
			rise += difference * math.Abs(difference) * float64(cmp.Compare(other, own))
		}
		drivers = append(drivers, e.driver(j, change, rise))
		total += change
	}
	for i := range drivers {
		drivers[i].Share /= max(total, math.SmallestNonzeroFloat64)
	}
	drivers = slices.DeleteFunc(drivers, func(d Driver) bool { return !(d.Share >= leastShare) })
	slices.SortStableFunc(drivers, func(a, b Driver) int { return cmp.Compare(b.Share, a.Share) })
	return drivers[:min(len(drivers), listed)]
}

func (e *Examples) driver(j int, change, rise float64) Driver {
	d := Driver{Share: change, Effect: "mixed"}
	if j < SummaryWidth {
		d.Input = SummaryNames[j]
	} else {
		d.Input = e.inputs[j-firstInput].Feature
	}
	switch {
	case j >= firstInput && e.inputs[j-firstInput].Text: // its values have no order
	case rise > change/2:
		d.Effect = "raises"
	case rise < -change/2:
		d.Effect = "lowers"
	}
	return d
}
