package classify

import (
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/simd"
	"shoal/internal/wire"
)

// machine is a support vector machine for each bag, with calibrated probabilities.
type machine struct {
	Scaler scaler `json:"scaler"`
	// Kernel is nil at degree 1.
	Kernel *kernel `json:"kernel,omitempty"`
	// Weights holds, for each bag, one class after another: a weight for each input, then a bias.
	Weights []wire.Packed[float32] `json:"weights"`
}

func fitMachine(d *dataset, v view, degree int, c float64) *machine {
	data := d.scaled(v)
	m, inputs := &machine{Scaler: data.scaler, Weights: make([]wire.Packed[float32], len(d.bags))}, data.Table
	if degree > 1 {
		e := d.expanded(v, degree)
		m.Kernel, inputs = e.kernel, e.Table
	}
	weights := make([][]float64, len(d.bags))
	num.Parallel(len(d.bags), func(bag int) { weights[bag] = newHinge(d, inputs, bag, c).solve(degree == 1) })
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

// calibrate fits softmax(slope·score + offset) to the scores of rows that each bag left out.
// It is Platt's scaling (1999) for many classes, with his softened targets, which keep the slope finite.
func calibrate(d *dataset, inputs Table, weights [][]float64) (slope float64, offsets []float64) {
	var scores []float64
	var rows []int
	turn := 0
	for i := range inputs.Len() {
		for range d.bags { // one of the bags that lack the row, in turn
			turn = (turn + 1) % len(d.bags)
			if d.bags[turn][i] == 0 {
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
				target := doubt/float64(d.classes) + (1-doubt)*num.Indicator(class == actual)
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
	perScore := inputs*productNanoseconds + voteNanoseconds + logNanoseconds
	sum := scalingNanoseconds(m.Scaler) + float64(s.bags*s.classes)*perScore
	if m.Kernel != nil {
		sum += inputs * ((float64(s.columns)+inputs/2)*productNanoseconds + 2*voteNanoseconds)
	}
	return sum
}

func (m *machine) check(s shape) error {
	kernelFits := m.Kernel == nil || len(m.Scaler) == s.columns && m.Kernel.fits(s.columns)
	if !kernelFits || !isGrid(m.Weights, s.bags, s.classes*(m.inputs(s)+1)) {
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
		probabilities[class] = float64(simd.Dot(v.inputs, v.Weights[bag][class*len(v.inputs):]))
	}
	softmax(probabilities)
}
