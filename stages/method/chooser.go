package method

import (
	"math"

	"shoal/stages/feature"
)

// None stands for no segment among indexes into a part's IDs.
const None = -1

// decisiveMargin is the margin by which another segment must be better for a move not to wait.
const decisiveMargin = 0.8

// Binding is a part, with what is needed to apply it.
type Binding struct {
	Model *Model
	Part  *Part
	// Schema includes the model's inputs. Inputs holds their models in the same order, with nil for one that has none.
	Schema feature.Schema
	Inputs []*Model
}

// Typical returns a segment's mean for a column, or NaN.
func (b *Binding) Typical(segment, column int) float64 {
	if segment == None {
		return math.NaN()
	}
	typical := b.Model.Segment(b.Part.IDs[segment]).Typical
	if typical == nil {
		return math.NaN()
	}
	return typical[column]
}

// Chooser applies one part. It counts segments by their index in the part's IDs, and columns as the part's Columns
// does. It is for one goroutine, and never allocates.
type Chooser interface {
	// Choose returns the user's segment, or None. A user leaves current, which may be None, only for a segment
	// that is better by the model's margin.
	Choose(user []byte, v *feature.Values, current int) int
	// Decisive returns the segment to move to at once, if the move that Choose has just made is too clear to wait,
	// and otherwise None. That segment is normally to. Neither from nor to is None.
	Decisive(v *feature.Values, from, to int) int
	// Explain offers r the columns that speak for to rather than from, which may be None.
	Explain(r *Ranking, v *feature.Values, from, to int)
	// Original returns a column in original units.
	Original(v *feature.Values, column int) float64
}

// onlyIf is for a Decisive that never changes the segment.
func onlyIf(decisive bool, to int) int {
	if decisive {
		return to
	}
	return None
}

// Gradual is a Chooser whose segments lie along scales, so that two moves can have some of their way in common.
type Gradual interface {
	// Common returns the segment as far as which the moves from one segment to a and to b go together.
	// It is from if they part at once.
	Common(from, a, b int) int
}

// Probabilistic is a Chooser that weighs every class.
type Probabilistic interface {
	// Probabilities returns those behind the last choice.
	Probabilities() (classes []string, probabilities []float64)
}

const maxReasons = 3

// Weighed is a column, with how strongly it speaks for a move.
type Weighed struct {
	Column int
	Weight float64
}

// Ranking keeps the weightiest of the columns that it is offered, the earliest among equals.
type Ranking struct {
	best  [maxReasons]Weighed
	count int
}

// Offer adds a column, unless enough others outweigh it.
func (r *Ranking) Offer(column int, weight float64) {
	if r.count == maxReasons && weight <= r.best[maxReasons-1].Weight {
		return
	}
	r.count = min(r.count+1, maxReasons)
	i := r.count - 1
	for ; i > 0 && r.best[i-1].Weight < weight; i-- {
		r.best[i] = r.best[i-1]
	}
	r.best[i] = Weighed{column, weight}
}

// Best returns the columns kept, the weightiest first.
func (r *Ranking) Best() []Weighed { return r.best[:r.count] }
