package classify

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// minimize moves x to the minimum of a smooth convex function, which also writes its gradient, by
// L-BFGS with backtracking (Nocedal and Wright, Numerical Optimization, algorithms 7.4 and 3.1).
// It stops early, and never fails: a classifier needs a good point, not an exact one.
func minimize(x []float64, f func(x, gradient []float64) float64) {
	const (
		maxSteps  = 100
		memory    = 8
		tolerance = 2e-4
	)
	work := grid[float64](4+2*(memory+1), len(x))
	gradient, direction, trial, trialGradient := work[0], work[1], work[2], work[3]
	value := f(x, gradient)
	var history []curvature
	spare, kept := work[4:], 0
	for step, slow := 0, 0; step < maxSteps && slow < 2; step++ {
		descent(direction, gradient, history)
		slope := floats.Dot(direction, gradient)
		if !(slope < 0) {
			return
		}
		var next float64
		for length := 1.0; ; length /= 3 {
			if length < 1e-8 {
				return
			}
			next = f(floats.AddScaledTo(trial, x, length, direction), trialGradient)
			if next <= value+1e-4*length*slope {
				break
			}
		}
		slot := 2 * (kept % (memory + 1))
		c := curvature{
			step:   floats.SubTo(spare[slot], trial, x),
			change: floats.SubTo(spare[slot+1], trialGradient, gradient),
		}
		c.product = floats.Dot(c.step, c.change)
		if c.product > 0 {
			history = append(history[max(0, len(history)+1-memory):], c)
			kept++
		}
		slow++
		if value-next > tolerance*math.Abs(next) {
			slow = 0
		}
		value = next
		copy(x, trial)
		copy(gradient, trialGradient)
	}
}

// curvature is one step, and how it changed the gradient.
type curvature struct {
	step, change   []float64
	product, alpha float64
}

// descent writes the quasi-Newton direction, by the two-loop recursion.
func descent(direction, gradient []float64, history []curvature) {
	floats.ScaleTo(direction, -1, gradient)
	if len(history) == 0 {
		floats.Scale(1/max(1, floats.Norm(gradient, 2)), direction)
		return
	}
	for i := len(history) - 1; i >= 0; i-- {
		c := &history[i]
		c.alpha = floats.Dot(c.step, direction) / c.product
		floats.AddScaled(direction, -c.alpha, c.change)
	}
	last := history[len(history)-1]
	floats.Scale(last.product/floats.Dot(last.change, last.change), direction)
	for _, c := range history {
		floats.AddScaled(direction, c.alpha-floats.Dot(c.change, direction)/c.product, c.step)
	}
}
