package classify

import (
	"math"
	"slices"
	"sort"

	"shoal/internal/num"
	"shoal/internal/wire"
)

const (
	maxHistory = 24
	// minLevelRows is how many users must use a column for its level to mean anything.
	minLevelRows = 10
)

// levels says how much the population used of each column at one time.
type levels struct {
	At      int64              `json:"at"`
	Columns wire.Packed[level] `json:"columns"`
	// Noise is the standard error of the columns' common level. It is not theirs combined,
	// since they rise and fall together.
	Noise float64 `json:"noise"`
}

// level is the mean logarithm of a column's positive values. Its Variance is 0 where the column
// has too few, or has negative values and so is not an amount.
type level struct{ Mean, Variance float32 }

func measureLevels(t Table, at int64) levels {
	l := levels{At: at, Columns: make([]level, len(t.Columns))}
	// Each user's pull on the precision-weighted mean of the levels.
	pulls, precision := make([]float64, t.Len()), 0.0
	logs := make([]float64, t.Len())
	for j := range t.Columns {
		values := t.column(j)
		var m num.Moments
		for i, x := range values {
			if x > 0 {
				logs[i] = math.Log(float64(x))
				m.Add(logs[i])
			}
		}
		if m.N < minLevelRows || m.Deviation() < 1e-6 || slices.ContainsFunc(values, func(x float32) bool { return x < 0 }) {
			continue
		}
		variance := m.Squares / (m.N - 1) / m.N
		l.Columns[j] = level{float32(m.Mean), float32(variance)}
		precision += 1 / variance
		for i, x := range values {
			if x > 0 {
				pulls[i] += (logs[i] - m.Mean) / m.N / variance
			}
		}
	}
	if precision > 0 {
		for _, pull := range pulls {
			l.Noise = math.Hypot(l.Noise, pull/precision)
		}
	}
	return l
}

// growth is the logarithm of the factor by which usage changed between two times.
type growth struct {
	columns []float64
	common  float64
	// clear is true when the common change, or some column's own, is more than sampling could explain.
	clear bool
}

// growthBetween shrinks each column's change towards the common one, as far as its noise warrants
// (the random-effects model of DerSimonian and Laird, 1986).
func growthBetween(then, now levels) growth {
	changes, variances := make([]float64, len(now.Columns)), make([]float64, len(now.Columns))
	for j, b := range now.Columns {
		a := then.Columns[j]
		if a.Variance > 0 && b.Variance > 0 {
			changes[j], variances[j] = float64(b.Mean-a.Mean), float64(a.Variance+b.Variance)
		}
	}
	g := growth{columns: make([]float64, len(changes))}
	spread := spreadBeyondNoise(changes, variances)
	g.common, _ = pooled(changes, variances, spread)
	g.clear = math.Abs(g.common) > 3*math.Hypot(then.Noise, now.Noise)
	for j, variance := range variances {
		switch {
		case variance > 0:
			g.columns[j] = g.common + (changes[j]-g.common)*spread/(spread+variance)
			g.clear = g.clear || math.Abs(changes[j]) > 5*math.Sqrt(variance)
		case then.Columns[j].Variance > 0 || now.Columns[j].Variance > 0:
			g.columns[j] = g.common
		}
	}
	return g
}

// pooled returns the precision-weighted mean of the changes that were measured, and the sum of the weights.
func pooled(changes, variances []float64, spread float64) (mean, precision float64) {
	for j, variance := range variances {
		if variance > 0 {
			precision += 1 / (variance + spread)
			mean += (changes[j] - mean) / (variance + spread) / precision
		}
	}
	return mean, precision
}

// spreadBeyondNoise estimates the variance of the columns' true changes.
func spreadBeyondNoise(changes, variances []float64) float64 {
	mean, precision := pooled(changes, variances, 0)
	excess, scale := 1.0, precision
	for j, variance := range variances {
		if variance > 0 {
			excess += (changes[j]-mean)*(changes[j]-mean)/variance - 1
			scale -= 1 / (variance * variance * precision)
		}
	}
	if scale <= 1e-9*precision {
		return 0
	}
	return max(0, excess/scale)
}

// extendHistory returns the champion's levels, arranged by the examples' columns, followed by today's.
func extendHistory(champion *Model, e Examples, now population) (history []levels) {
	if champion != nil {
		from := positions(champion.Columns, e.Columns)
		for _, old := range champion.Memory.Levels {
			if old.At >= now.at && now.Len() > 0 {
				break
			}
			aligned := levels{old.At, make([]level, len(e.Columns)), old.Noise}
			for j, source := range from {
				if source >= 0 {
					aligned.Columns[j] = old.Columns[source]
				}
			}
			history = append(history, aligned)
		}
	}
	if now.Len() > 0 {
		history = append(history, measureLevels(now.Align(e.Columns), now.at))
	}
	for len(e.Times) > 0 && len(history) > 1 && history[1].At <= slices.Min(e.Times) {
		history = history[1:]
	}
	if len(history) > maxHistory {
		crowded := 1
		for i := 2; i < len(history)-1; i++ {
			if history[i+1].At-history[i-1].At < history[crowded+1].At-history[crowded-1].At {
				crowded = i
			}
		}
		history = slices.Delete(history, crowded, crowded+1)
	}
	return history
}

// spansGrowth reports whether usage today clearly differs from that at any earlier time.
func spansGrowth(history []levels) bool {
	differs := func(then levels) bool { return growthBetween(then, history[len(history)-1]).clear }
	return slices.ContainsFunc(history, differs)
}

// hasGrown reports whether usage has clearly changed since the last of the earlier levels.
func hasGrown(history, earlier []levels) bool {
	last := len(history) - 1
	follows := last > 0 && len(earlier) > 0 && history[last-1].At == earlier[len(earlier)-1].At
	return follows && growthBetween(history[last-1], history[last]).clear
}

// rescale multiplies each example by the population's growth since its label, interpolating the history.
func rescale(e Examples, history []levels) Table {
	if len(e.Times) == 0 || len(history) == 0 {
		return e.Table
	}
	growths := make([][]float64, len(history))
	for i, then := range history {
		growths[i] = growthBetween(then, history[len(history)-1]).columns
	}
	out := Table{e.Columns, slices.Clone(e.Values)}
	for i, at := range e.Times {
		after := sort.Search(len(history)-1, func(h int) bool { return history[h].At >= at })
		before, share := max(0, after-1), 0.0
		span := history[after].At - history[before].At
		if span > 0 {
			share = min(1, float64(at-history[before].At)/float64(span))
		}
		for j, x := range out.Row(i) {
			if x != 0 {
				out.Row(i)[j] = Cell(float64(x) * math.Exp((1-share)*growths[before][j]+share*growths[after][j]))
			}
		}
	}
	return out
}
