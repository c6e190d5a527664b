package bgnbd

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/optimize"
)

// priorWeight pulls the logarithm of each parameter towards its starting point. It matters only where the data say
// nothing, as when no customer has ever left, and then keeps the parameters finite.
const priorWeight = 0.05

// group is the customers who share a history.
type group struct {
	Customer
	size float64
}

func groupAlike(customers []Customer) (groups []group) {
	slices.SortFunc(customers, func(a, b Customer) int {
		return cmp.Or(
			cmp.Compare(a.Repeats, b.Repeats),
			cmp.Compare(a.Last, b.Last),
			cmp.Compare(a.Age, b.Age),
			cmp.Compare(a.Mean, b.Mean),
		)
	})
	for i, c := range customers {
		if i == 0 || c != customers[i-1] {
			groups = append(groups, group{Customer: c})
		}
		groups[len(groups)-1].size++
	}
	return groups
}

// FitTiming returns the model under which the customers are likeliest. Their order does not matter.
func FitTiming(customers []Customer) Timing {
	timings := make([]Customer, len(customers))
	repeats, age := 1.0, 1.0
	for i, c := range customers {
		timings[i] = Customer{Repeats: c.Repeats, Last: c.Last, Age: c.Age}
		repeats += c.Repeats
		age += c.Age
	}
	groups := groupAlike(timings)
	x := maximize([]float64{1, age / repeats, 1, 3}, len(customers), func(x, gradient []float64) float64 {
		return Timing{R: x[0], Alpha: x[1], A: x[2], B: x[3]}.logLikelihood(groups, gradient)
	})
	return Timing{R: x[0], Alpha: x[1], A: x[2], B: x[3]}
}

// logLikelihood is the paper's equation 6. It adds the derivatives to gradient.
func (m Timing) logLikelihood(groups []group, gradient []float64) (total float64) {
	var shared float64
	var sharedSlopes [4]float64
	for i, g := range groups {
		x := g.Repeats
		if i == 0 || x != groups[i-1].Repeats {
			shared = logRising(m.R, x) + m.R*math.Log(m.Alpha) + logRising(m.B, x) - logRising(m.A+m.B, x)
			sharedSlopes = [4]float64{
				logRisingSlope(m.R, x) + math.Log(m.Alpha),
				m.R / m.Alpha,
				-logRisingSlope(m.A+m.B, x),
				logRisingSlope(m.B, x) - logRisingSlope(m.A+m.B, x),
			}
		}
		logAge := math.Log(m.Alpha + g.Age)
		value, gone := shared-(m.R+x)*logAge, 0.0
		if x > 0 {
			odds := m.logOddsGone(g.Customer)
			value += max(odds, 0) + math.Log1p(math.Exp(-math.Abs(odds)))
			gone = 1 / (1 + math.Exp(-odds))
			gradient[3] -= g.size * gone / (m.B + x - 1)
		}
		total += g.size * value
		gradient[0] += g.size * (sharedSlopes[0] - (1-gone)*logAge - gone*math.Log(m.Alpha+g.Last))
		gradient[1] += g.size * (sharedSlopes[1] - (m.R+x)*((1-gone)/(m.Alpha+g.Age)+gone/(m.Alpha+g.Last)))
		gradient[2] += g.size * (sharedSlopes[2] + gone/m.A)
		gradient[3] += g.size * sharedSlopes[3]
	}
	return total
}

// FitSpend returns the model under which the customers' mean values are likeliest. Their order does not matter.
func FitSpend(customers []Customer) Spend {
	var buyers []Customer
	for _, c := range customers {
		if c.Mean > 0 {
			buyers = append(buyers, Customer{Repeats: c.Repeats, Mean: c.Mean})
		}
	}
	groups := groupAlike(buyers)
	mean := 0.0
	for _, g := range groups {
		mean += g.size * g.Mean / float64(len(buyers))
	}
	// The search is over Q-1, since the population has a mean only if Q is over 1.
	x := maximize([]float64{3, 3, cmp.Or(mean, 1)}, len(buyers), func(x, gradient []float64) float64 {
		return Spend{P: x[0], Q: x[1] + 1, Gamma: x[2]}.logLikelihood(groups, gradient)
	})
	return Spend{P: x[0], Q: x[1] + 1, Gamma: x[2]}
}

// logLikelihood is equation 1a of Fader and Hardie's note 25 (2013). It adds the derivatives to gradient.
func (m Spend) logLikelihood(groups []group, gradient []float64) (total float64) {
	var logBeta, slopeP, slopeQ float64
	for i, g := range groups {
		n := g.Repeats + 1
		shape, spent := m.P*n, n*g.Mean
		if i == 0 || g.Repeats != groups[i-1].Repeats {
			logBeta = mathext.Lbeta(shape, m.Q)
			slopeP, slopeQ = logRisingSlope(shape, m.Q), logRisingSlope(m.Q, shape)
		}
		logOwn, logPrior := -math.Log1p(m.Gamma/spent), -math.Log1p(spent/m.Gamma)
		total += g.size * (shape*logOwn + m.Q*logPrior - logBeta)
		gradient[0] += g.size * n * (logOwn + slopeP)
		gradient[1] += g.size * (logPrior + slopeQ)
		gradient[2] += g.size * (m.Q/m.Gamma - (shape+m.Q)/(m.Gamma+spent))
	}
	return total
}

// logRising is ln Γ(x+n) − ln Γ(x).
func logRising(x, n float64) float64 {
	high, _ := math.Lgamma(x + n)
	low, _ := math.Lgamma(x)
	return high - low
}

// logRisingSlope is the derivative of logRising with respect to x.
func logRisingSlope(x, n float64) float64 { return mathext.Digamma(x+n) - mathext.Digamma(x) }

// maximize searches over the logarithms of positive parameters, from start, for the greatest likelihood.
func maximize(start []float64, customers int, logLikelihood func(x, gradient []float64) float64) []float64 {
	const widest = 12 // the greatest logarithm of a parameter over its start
	x, slopes := make([]float64, len(start)), make([]float64, len(start))
	place := func(logs []float64) {
		for i := range x {
			x[i] = start[i] * math.Exp(max(-widest, min(logs[i], widest)))
		}
	}
	var evaluatedAt []float64
	var loss float64
	evaluate := func(logs []float64) float64 {
		if slices.Equal(logs, evaluatedAt) {
			return loss
		}
		evaluatedAt = append(evaluatedAt[:0], logs...)
		place(logs)
		clear(slopes)
		loss = -logLikelihood(x, slopes)
		for i, log := range logs {
			loss += priorWeight * log * log
			slopes[i] = (2*priorWeight*log - slopes[i]*x[i]) / float64(customers+1)
		}
		loss /= float64(customers + 1)
		return loss
	}
	problem := optimize.Problem{Func: evaluate, Grad: func(gradient, logs []float64) {
		evaluate(logs)
		copy(gradient, slopes)
	}}
	settings := &optimize.Settings{GradientThreshold: 1e-6, FuncEvaluations: 200}
	// An error means that the line search could gain no more. The result is still the best point found.
	result, _ := optimize.Minimize(problem, make([]float64, len(start)), settings, &optimize.BFGS{})
	if result == nil {
		return start
	}
	place(result.X)
	return x
}
