package classify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num/simd"
)

// hinge is one bag's objective: Weston and Watkins's multiclass SVM (ESANN 1999) with squared slacks,
// which is smooth enough to solve in the primal. Every class weighs the same, however rare.
// A solution holds, for one class after another, a weight for each input and then a bias.
type hinge struct {
	data    *dataset
	inputs  Table
	bag     int
	rows    []int32
	penalty float64
	// stretch multiplies each input. The more, the less its weights are penalised.
	stretch []float64

	// Only differences between scores matter, so these are relative to the first class, which saves its share of the work.
	relative, pulls [][]float32
}

func newHinge(d *dataset, inputs Table, bag int, c float64) *hinge {
	width := len(inputs.Columns) + 1
	return &hinge{
		data:     d,
		inputs:   inputs,
		bag:      bag,
		rows:     d.drawn(bag),
		penalty:  1 / (c * d.totalWeight),
		stretch:  slices.Repeat([]float64{1}, width),
		relative: grid[float32](d.classes, width),
		pulls:    grid[float32](d.classes, width),
	}
}

// solve returns the solution. When adaptive, it solves again with each input stretched by the use that
// the first solution made of it, which quiets the irrelevant ones (Grandvalet's adaptive ridge, 1998).
func (h *hinge) solve(adaptive bool) []float64 {
	width := len(h.stretch)
	x := make([]float64, h.data.classes*width)
	minimize(x, h.loss)
	if !adaptive {
		return x
	}
	use := h.stretch[:width-1]
	for j := range use {
		squares := 1e-24
		for at := j; at < len(x); at += width {
			squares += x[at] * x[at]
		}
		use[j] = math.Sqrt(math.Sqrt(squares))
	}
	floats.Scale(math.Sqrt(float64(len(use)))/floats.Norm(use, 2), use)
	for weights := range slices.Chunk(x, width) {
		floats.Div(weights, h.stretch)
	}
	minimize(x, h.loss)
	for weights := range slices.Chunk(x, width) {
		floats.Mul(weights, h.stretch)
	}
	return x
}

func (h *hinge) loss(x, gradient []float64) float64 {
	width := len(h.stretch)
	for class := 1; class < h.data.classes; class++ {
		clear(h.pulls[class])
		for j, stretch := range h.stretch {
			h.relative[class][j] = float32((x[class*width+j] - x[j]) * stretch)
		}
	}
	loss := h.slacks()
	clear(gradient)
	for class := range h.data.classes {
		for j, stretch := range h.stretch {
			at, pull := class*width+j, float64(h.pulls[class][j])*stretch
			gradient[at] += pull
			gradient[j] -= pull
			if j < width-1 { // the bias is free
				loss += h.penalty * x[at] * x[at] / 2
				gradient[at] += h.penalty * x[at]
			}
		}
	}
	return loss
}

// slacks returns the rows' share of the loss, and adds their share of the gradient to pulls.
func (h *hinge) slacks() (loss float64) {
	bias, draws := len(h.inputs.Columns), h.data.bags[h.bag]
	scores, slopes := make([]float32, h.data.classes), make([]float32, h.data.classes)
	for _, i := range h.rows {
		row, actual := h.inputs.Row(int(i)), int(h.data.classOf[i])
		for class := 1; class < len(scores); class++ {
			scores[class] = simd.Dot(row, h.relative[class]) + h.relative[class][bias]
		}
		var squares float32
		for class, score := range scores {
			slack := 1 + score - scores[actual]
			if slack > 0 && class != actual {
				squares += slack * slack
				slopes[class] += slack
				slopes[actual] -= slack
			}
		}
		if squares == 0 {
			continue
		}
		weight := float64(draws[i]) * h.data.balance[actual] / h.data.totalWeight
		loss += weight * float64(squares)
		for class := 1; class < len(slopes); class++ {
			pull := float32(2*weight) * slopes[class]
			if pull != 0 {
				simd.AddScaled(h.pulls[class][:bias], pull, row)
				h.pulls[class][bias] += pull
			}
		}
		clear(slopes)
	}
	return loss
}
