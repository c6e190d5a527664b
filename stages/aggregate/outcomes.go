package aggregate

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/internal/wire"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

// An event's share of each outcome that is predicted follows its body, as a key and an amount. Outcomes touch neither
// the cells nor the Fingerprint, so a running pipeline can gain or lose a prediction and still read its events and
// rows.

// OutcomeKey identifies an outcome by its definition, wherever it stands in the spec.
type OutcomeKey [3]byte

// Outcome is a count or a sum that one or more predictions are about.
type Outcome struct {
	Key    OutcomeKey
	Source int

	where, of *formula.Program
	counts    bool
}

// Prediction says where a prediction's outcome and value are.
type Prediction struct {
	Spec *spec.Prediction
	// Outcome is an index into the plan's Outcomes.
	Outcome int
	Column  feature.Column
}

// Outcomes lists the distinct outcomes.
func (p *Plan) Outcomes() []Outcome { return p.outcomes }

// Predictions lists the predictions, whose columns end the Schema.
func (p *Plan) Predictions() []Prediction { return p.predictions }

func (p *Plan) planPredictions() error {
	for _, described := range p.spec.Predictions {
		o, err := p.planOutcome(described)
		if err != nil {
			return err
		}
		index := slices.IndexFunc(p.outcomes, func(other Outcome) bool { return other.Key == o.Key })
		if index < 0 {
			index = len(p.outcomes)
			p.outcomes = append(p.outcomes, o)
		}
		column := feature.Column{Name: described.Name, Kind: feature.Number, Index: p.widths[feature.Number]}
		p.widths[feature.Number]++
		p.schema = append(p.schema, column)
		p.predictions = append(p.predictions, Prediction{Spec: described, Outcome: index, Column: column})
	}
	return nil
}

func (p *Plan) planOutcome(prediction *spec.Prediction) (Outcome, error) {
	described := prediction.Outcome()
	o := Outcome{Source: slices.Index(p.spec.SourceNames(), described.Source), counts: described.Op == spec.Count}
	definition := described.Source + "\n" + string(described.Op) + "\n" + described.Of + "\n" + described.Where
	o.Key = OutcomeKey(binary.LittleEndian.AppendUint64(nil, xxhash.Sum64String(definition)))
	compile := func(key, written string) (*formula.Program, error) {
		if written == "" {
			return nil, nil
		}
		program, err := formula.Compile(written, p.sources[o.Source].decoder.Variables(), p.zone)
		if err != nil {
			return nil, described.Errorf(key, "the outcome of %s: %w", prediction.Name, err)
		}
		return program, nil
	}
	var whereErr, ofErr error
	o.where, whereErr = compile("where", described.Where)
	o.of, ofErr = compile("of", described.Of)
	switch {
	case o.where != nil && o.where.Type() != formula.Bool:
		const text = "the outcome of %s: `where` must be true or false, such as amount > 0"
		return o, described.Errorf("where", text, prediction.Name)
	case o.of != nil && o.of.Type() == formula.Text:
		return o, described.Errorf("of", "the outcome of %s needs a number, and %s is text", prediction.Name, described.Of)
	}
	return o, cmp.Or(whereErr, ofErr)
}

// Predictors lists the features that predictions may learn from: all but labels, and those that depend on a prediction.
func (p *Plan) Predictors() (columns feature.Schema) {
	predicted := p.predictedColumns()
	for i, f := range p.spec.Features {
		if !predicted[i] && !p.isLabel(f) {
			columns = append(columns, p.schema[i])
		}
	}
	return columns
}

// predictedColumns says of each column of the schema whether it is a prediction, or is computed from one.
func (p *Plan) predictedColumns() []bool {
	predicted := make([]bool, len(p.schema))
	for i := len(p.spec.Features); i < len(predicted); i++ {
		predicted[i] = true
	}
	isPredicted := func(used int) bool { return used < len(predicted) && predicted[used] }
	for _, d := range p.formulas {
		predicted[slices.Index(p.schema, d.column)] = slices.ContainsFunc(d.program.Uses(), isPredicted)
	}
	return predicted
}

// readPredictors reports whether anything that is read depends on a prediction. If so, it adds what those read.
func (p *Plan) readPredictors(read map[feature.Column]bool) (predicts bool) {
	for i, predicted := range p.predictedColumns() {
		predicts = predicts || predicted && read[p.schema[i]]
	}
	for _, column := range p.Predictors() {
		read[column] = read[column] || predicts && column.Kind != feature.Vector
	}
	return predicts
}

// predict fills in the predictions, and then the formulas that may read them.
func (r *Row) predict(at int64, formulas []derived) {
	if r.Predict != nil {
		r.Predict(&r.values, at)
	} else {
		for _, p := range r.plan.predictions {
			r.values.Numbers[p.Column.Index] = math.NaN()
		}
	}
	if !r.plan.formulasReadPredictions {
		return
	}
	r.env.Reset()
	for i := range formulas {
		r.evaluate(&formulas[i])
	}
}

func (p *Plan) appendOutcomes(dst []byte, source int, env *formula.Env) []byte {
	for i := range p.outcomes {
		o := &p.outcomes[i]
		if o.Source == source {
			dst = AppendUnits(append(dst, o.Key[:]...), o.units(env))
		}
	}
	return dst
}

// units returns a record's share of the outcome, in ten-thousandths.
func (o *Outcome) units(env *formula.Env) int64 {
	if o.where != nil && !o.where.Bool(env) {
		return 0
	}
	amount := 1.0
	if o.of != nil {
		amount = o.of.Number(env)
	}
	switch {
	case math.IsNaN(amount):
		return 0
	case o.counts:
		return scale
	}
	return int64(max(-largestExact, min(math.RoundToEven(amount*scale), largestExact)))
}

// AppendUnits stores a number of ten-thousandths.
func AppendUnits(dst []byte, units int64) []byte { return appendScaled(dst, units) }

// ReadUnits reads what AppendUnits stored.
func ReadUnits(r *wire.Reader) int64 {
	tagged := r.Uint()
	return wire.Unzigzag(tagged>>2) * tenThousandthsIn[tagged&3]
}

// Shares are one event's shares of the outcomes that were predicted when it was packed.
type Shares []byte

// Shares returns e's. It reports false for a removal, which has none.
func (p *Plan) Shares(e Event) (Shares, bool) {
	var v version
	if p.readVersion(&v, e) != nil || v.removed {
		return nil, false
	}
	src, r := p.sources[e.Source()], wire.NewReader(v.body)
	r.Take(src.conditionBytes())
	for range src.numbers.programs {
		readNumber(&r)
	}
	for range src.texts.programs {
		r.Bytes()
	}
	return r.Rest(), true
}

// Of returns the share of one outcome, in ten-thousandths, and whether the event has one.
func (s Shares) Of(key OutcomeKey) (units int64, known bool) {
	for r := wire.NewReader(s); r.Len() > len(key); {
		its := OutcomeKey(r.Take(len(key)))
		units := ReadUnits(&r)
		if its == key {
			return units, true
		}
	}
	return 0, false
}

// LocalDay numbers the day of a time in the spec's zone.
func (p *Plan) LocalDay(at int64) int32 { return p.period(at, days) }

// EndOfDay is the last moment of a LocalDay.
func (p *Plan) EndOfDay(day int32) int64 {
	return time.Date(1970, time.January, int(day)+2, 0, 0, 0, 0, p.zone).UnixMicro() - 1
}

// LastActivity is the time of the user's latest event that still counts, labels and profiles apart, or NoTime.
func (r *Row) LastActivity() int64 {
	r.settle()
	return r.lastActivity()
}

// LatestEvent is LastActivity with labels and profiles.
func (r *Row) LatestEvent() int64 {
	latest := max(r.LastActivity(), r.LabelTime())
	for _, l := range r.ledgers {
		if l != nil && len(l.latest) > 0 {
			latest = max(latest, l.latest[0].time)
		}
	}
	return latest
}

// Footprint is about the size of an event, leaving out where it stood in its source. It is the same live and on files.
func (p *Plan) Footprint(e Event) int {
	const usualPosition = 12
	var v version
	if !p.sources[e.Source()].versioned || p.readVersion(&v, e) != nil {
		return len(e)
	}
	return eventHeader + len(v.id) + usualPosition + len(v.body)
}
