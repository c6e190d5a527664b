package classify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// machine is a support vector machine for each bag, with calibrated probabilities.
type machine struct {
	Scaler scaler `json:"scaler"`
	// Kernel is nil at degree 1.
	Kernel *kernel `json:"kernel,omitempty"`
	// Weights holds, for each bag, one class after another: a weight for each input, then a bias.
	Weights []packed[float32] `json:"weights"`
}

func fitMachine(d *dataset, v view, degree int, c float64) *machine {
	data := d.scaled(v)
	m, inputs := &machine{Scaler: data.scaler, Weights: make([]packed[float32], len(d.bags))}, data.Table
	if degree > 1 {
		e := d.expanded(v, degree)
		m.Kernel, inputs = e.kernel, e.Table
	}
	weights := make([][]float64, len(d.bags))
	inParallel(len(d.bags), func(bag int) { weights[bag] = newHinge(d, inputs, bag, c).solve(degree == 1) })
	slope, offsets := calibrate(d, inputs, weights)
	for bag := range weights {
		for class, offset := range offsets {
			w := weights[bag][class*(len(inputs.Columns)+1):][:len(inputs.Columns)+1]
			for _, weight := range w[:len(w)-1] {
				m.Weights[bag] = append(m.Weights[bag], float32(slope*weight))
			}
			m.Weights[bag] = append(m.Weights[bag], float32(slope*w[len(w)-1]+offset))
		}
	}
	return m
}

// hinge is one bag's objective: Weston and Watkins's multiclass SVM (ESANN 1999) with squared slacks,
// which is smooth enough to solve in the primal. Every class weighs the same, however rare.
type hinge struct {
	columns [][]float32 // of the drawn rows, with a last one of ones
	classOf []uint8
	weights []float32
	scores  [][]float32 // by class, then row
	slopes  [][]float32
	penalty float64
	// stretch multiplies each column. The more, the less its weights are penalised.
	stretch []float64
}

func newHinge(d *dataset, inputs Table, bag int, c float64) *hinge {
	rows := d.drawn(bag)
	h := &hinge{
		columns: grid[float32](len(inputs.Columns)+1, len(rows)),
		scores:  grid[float32](d.classes, len(rows)), slopes: grid[float32](d.classes, len(rows)),
		penalty: 1 / (c * d.totalWeight), stretch: slices.Repeat([]float64{1}, len(inputs.Columns)+1),
	}
	for i, row := range rows {
		for j, x := range inputs.Row(int(row)) {
			h.columns[j][i] = x
		}
		h.columns[len(inputs.Columns)][i] = 1
		h.classOf = append(h.classOf, d.classOf[row])
		h.weights = append(h.weights, float32(float64(d.bags[bag][row])*d.balance[d.classOf[row]]/d.totalWeight))
	}
	return h
}

// solve returns the weights. When adaptive, it solves again with each column stretched by the use that
// the first solution made of it, which quiets the irrelevant ones (Grandvalet's adaptive ridge, 1998).
func (h *hinge) solve(adaptive bool) []float64 {
	width := len(h.columns)
	x := make([]float64, len(h.scores)*width)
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

func (h *hinge) loss(x, gradient []float64) (loss float64) {
	width := len(h.columns)
	for class, scores := range h.scores {
		clear(scores)
		clear(h.slopes[class])
		for j, column := range h.columns {
			addScaled(scores, float32(x[class*width+j]*h.stretch[j]), column)
		}
	}
	for class, scores := range h.scores {
		for i, actual := range h.classOf {
			if slack := 1 + scores[i] - h.scores[actual][i]; slack > 0 && int(actual) != class {
				pull := h.weights[i] * slack
				loss += float64(pull * slack)
				h.slopes[class][i] += 2 * pull
				h.slopes[actual][i] -= 2 * pull
			}
		}
	}
	for class, slopes := range h.slopes {
		for j, column := range h.columns {
			at := class*width + j
			gradient[at] = float64(dot(slopes, column)) * h.stretch[j]
			if j < width-1 { // the bias is free
				loss += h.penalty * x[at] * x[at] / 2
				gradient[at] += h.penalty * x[at]
			}
		}
	}
	return loss
}

// calibrate fits softmax(slope·score + offset) to the scores of rows that each bag left out.
// It is Platt's scaling (1999) for many classes, with his softened targets, which keep the slope finite.
func calibrate(d *dataset, inputs Table, weights [][]float64) (slope float64, offsets []float64) {
	var scores []float64
	var rows []int
	turn := 0
	for i := range inputs.Len() {
		for range d.bags { // one of the bags that lack the row, in turn
			if turn = (turn + 1) % len(d.bags); d.bags[turn][i] == 0 {
				for w := range slices.Chunk(weights[turn], len(inputs.Columns)+1) {
					score := w[len(w)-1]
					for j, x := range inputs.Row(i) {
						score += w[j] * float64(x)
					}
					scores = append(scores, score)
				}
				rows = append(rows, i)
				break
			}
		}
	}
	x, p := make([]float64, d.classes+1), make([]float64, d.classes)
	x[d.classes] = 1
	minimize(x, func(x, gradient []float64) (loss float64) {
		clear(gradient)
		for i, row := range rows {
			s, actual := scores[i*d.classes:][:d.classes], int(d.classOf[row])
			for class := range p {
				p[class] = x[d.classes]*s[class] + x[class]
			}
			weight, doubt := d.weights[row]/d.totalWeight, 1/(d.totalWeight+2)
			loss += weight * softmax(p)
			for class := range p {
				target := doubt/float64(d.classes) + (1-doubt)*indicator(class == actual)
				loss -= weight * target * (x[d.classes]*s[class] + x[class])
				gradient[class] += weight * (p[class] - target)
				gradient[d.classes] += weight * (p[class] - target) * s[class]
			}
		}
		return loss
	})
	return x[d.classes], x[:d.classes]
}

func (m *machine) inputs(s shape) int {
	if m.Kernel != nil {
		return m.Kernel.rank(s.columns)
	}
	return len(m.Scaler)
}

func (m *machine) newVoter(s shape) voter {
	v := &machineVoter{machine: m, row: make([]float32, s.columns), inputs: make([]float32, m.inputs(s)+1)}
	v.inputs[m.inputs(s)] = 1
	return v
}

func (m *machine) nanoseconds(s shape) float64 {
	inputs := float64(m.inputs(s))
	sum := scalingNanoseconds(m.Scaler) + float64(s.bags*s.classes)*(inputs*productNanoseconds+voteNanoseconds+logNanoseconds)
	if m.Kernel != nil {
		sum += inputs * ((float64(s.columns)+inputs/2)*productNanoseconds + 2*voteNanoseconds)
	}
	return sum
}

func (m *machine) check(s shape) error {
	if !isGrid(m.Weights, s.bags, s.classes*(m.inputs(s)+1)) || m.Kernel != nil && (len(m.Scaler) != s.columns || !m.Kernel.fits(s.columns)) {
		return errShape
	}
	return nil
}

type machineVoter struct {
	*machine
	row, inputs []float32
}

func (v *machineVoter) read(row []float32) {
	if v.Kernel == nil {
		scaleRow(v.Scaler, v.inputs, row)
		return
	}
	scaleRow(v.Scaler, v.row, row)
	v.Kernel.expand(v.inputs[:len(v.inputs)-1], v.row)
}

func (v *machineVoter) vote(bag int, probabilities []float64) {
	for class := range probabilities {
		probabilities[class] = float64(dot(v.inputs, v.Weights[bag][class*len(v.inputs):]))
	}
	softmax(probabilities)
}
