package aggregate

import (
	"slices"

	"shoal/stages/feature"
)

// Demand is what the models need of a row, which may be far less than every feature.
type Demand struct {
	// Reads reports whether a model reads a feature itself, rather than through a projection. If it is nil, all are read.
	Reads       func(feature.Column) bool
	Projections []feature.Projection
}

// scoring is the share of the plan that meets a Demand.
type scoring struct {
	views       []*view
	formulas    []derived
	projections []projection
	// explaining is the share that also gives the projected vectors whole.
	explainingViews    []*view
	explainingFormulas []derived
	// skipped are the vectors that views and formulas leave out.
	skipped  []int
	predicts bool

	sums   [][]float64
	filled []bool
}

// Use says what Score computes. It takes effect from the next Load.
func (r *Row) Use(demand Demand) {
	p := r.plan
	s := scoring{filled: make([]bool, p.widths[feature.Vector])}
	read := map[feature.Column]bool{}
	for _, column := range p.schema {
		read[column] = demand.Reads == nil || demand.Reads(column)
	}
	var projected []feature.Column
	for _, wanted := range demand.Projections {
		bound := p.bindProjection(wanted)
		s.projections = append(s.projections, bound)
		s.sums = append(s.sums, bound.sums)
		projected = append(projected, bound.column)
		read[bound.column] = read[bound.column] || bound.reading == nil
	}
	s.predicts = p.readPredictors(read)
	s.views, s.formulas = p.share(read)
	for _, column := range p.schema {
		if column.Kind == feature.Vector && !read[column] {
			s.skipped = append(s.skipped, column.Index)
		}
	}
	for _, column := range projected {
		read[column] = true
	}
	s.explainingViews, s.explainingFormulas = p.share(read)
	r.scoring = s
}

// share returns the views and formulas that give the features which are read. It adds those that the formulas read.
func (p *Plan) share(read map[feature.Column]bool) (views []*view, formulas []derived) {
	for _, d := range slices.Backward(p.formulas) {
		if read[d.column] {
			formulas = append(formulas, d)
			for _, used := range d.reads {
				read[p.schema[used]] = true
			}
		}
	}
	slices.Reverse(formulas)
	for _, v := range p.views {
		part := *v
		part.readings = slices.DeleteFunc(slices.Clone(v.readings), func(r *reading) bool { return !read[r.column] })
		if len(part.readings) > 0 {
			views = append(views, &part)
		}
	}
	return views, formulas
}

// Score is Derive for only what the Demand needs: the other features hold anything, and the other vectors nothing.
// It reads the pages of a projected vector only if the model or the window has moved since its sums were stored.
func (r *Row) Score(clock int64) (values *feature.Values, at int64, err error) {
	s := &r.scoring
	for _, index := range s.skipped {
		r.values.Vectors[index] = r.values.Vectors[index][:0]
	}
	at = r.derive(clock, s.views, s.formulas, s.predicts)
	for i := range s.projections {
		p := &s.projections[i]
		r.project(p, at)
		s.filled[p.Vector] = p.entries > 0
	}
	if len(s.projections) > 0 {
		r.values.Sums, r.values.Filled = s.sums, s.filled
	}
	if err := r.pages.Err(); err != nil {
		return nil, 0, err
	}
	return &r.values, at, nil
}

// Expand gives the values of the last Score the entries of the projected vectors in place of their sums,
// so that a move can be explained.
func (r *Row) Expand(at int64) error {
	if len(r.scoring.projections) > 0 {
		r.derive(at, r.scoring.explainingViews, r.scoring.explainingFormulas, r.scoring.predicts)
	}
	return r.pages.Err()
}
