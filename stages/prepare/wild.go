package prepare

import (
	"math"
	"sort"

	"shoal/internal/num"
)

// fencedFrom is the least number of values among which one can be called wild.
const fencedFrom = 20

// Fence returns the range beyond which one of the values is wild, or nil if there is none. It overwrites values.
func Fence(values []float64) *Clip {
	c, _ := fence(newDistribution(values, 0))
	return c
}

// fence returns the range beyond which a value is wild, such as -2147483648 for an amount, and the values within
// it. The range is that of all but the outermost values, widened by its own length on each side. A long right tail
// is measured by its logarithm, so that real big spenders are not wild. There is no fence for too few values.
func fence(d distribution) (*Clip, distribution) {
	if d.len() < fencedFrom {
		return nil, d
	}
	// A feature that few users have must not lose them all as the outermost.
	outer := min(2+d.len()/500, max(1, d.unlikeMedian()/50))
	low, high := d.at(outer), d.at(d.len()-1-outer)
	if low == high {
		return nil, d
	}
	c := &Clip{Low: low - (high - low), High: high + (high - low), Wild: true}
	inner := d.within(low, high)
	if unit := logUnit(inner, Scale{}); unit != 0 {
		low, high = num.SignedLog(low/unit), num.SignedLog(high/unit)
		c.Low = min(c.Low, unit*signedExp(low-(high-low)))
		c.High = max(c.High, unit*signedExp(high+(high-low)))
	}
	c.Low = max(c.Low, -largestValue/2)
	c.High = min(c.High, largestValue/2)
	if c.Low >= c.High {
		return nil, d
	}
	tame := d.within(c.Low, c.High)
	if tame.constant() {
		return nil, d
	}
	c.Share = float64(d.len()-tame.len()) / float64(d.len())
	return c, tame
}

// signedExp undoes num.SignedLog.
func signedExp(y float64) float64 { return math.Copysign(math.Expm1(math.Abs(y)), y) }

// unlikeMedian counts the values that differ from the middle one.
func (d distribution) unlikeMedian() int {
	from, to := d.run(d.at(d.len() / 2))
	return d.len() - (to - from)
}

// within returns the values from low to high.
func (d distribution) within(low, high float64) distribution {
	others := d.others[sort.SearchFloat64s(d.others, low):num.Bin(d.others, high)]
	kept := distribution{others: others, negatives: sort.SearchFloat64s(others, 0)}
	if low <= 0 && high >= 0 {
		kept.zeros = d.zeros
	}
	return kept
}

// clipOutliers applies Tukey's fences. Where the quartiles are equal those would erase the feature,
// so it uses the 1st and 99th percentiles instead, and does not clip if they are equal too.
func clipOutliers(d distribution) (*Clip, distribution) {
	q1, q3 := d.quantile(0.25), d.quantile(0.75)
	c := &Clip{Low: q1 - 1.5*(q3-q1), High: q3 + 1.5*(q3-q1)}
	if q1 == q3 {
		c.Low, c.High = d.quantile(0.01), d.quantile(0.99)
	}
	if c.Low == c.High {
		return nil, d
	}
	c.Share = float64(d.len()-d.within(c.Low, c.High).len()) / float64(d.len())
	clipped := make([]float64, d.len())
	for i := range clipped {
		clipped[i] = num.Clamp(d.at(i), c.Low, c.High)
	}
	return c, newDistribution(clipped, 0)
}
