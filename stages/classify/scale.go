package classify

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/stages/boost"
)

// view is a way of putting columns on one scale, for the learners that measure distances and margins.
type view string

const (
	standard   view = "standard"   // z-scores
	compressed view = "compressed" // z-scores of logarithms
	both       view = "both"       // side by side, so that a linear learner can choose a curve for each column
)

// scaler has an entry for each output. They take turns over the input's columns.
type scaler = wire.Packed[columnScale]

// columnScale gives a z-score, clipped so that one wild value cannot decide a class. A missing value gives 0.
type columnScale struct {
	// Knee, unless 0, is the size above which values are compressed to their logarithm.
	Knee           float32
	Low, High      float32
	Centre, Factor float32
}

const maxDeviations = 8

func (c *columnScale) compress(x float32) float32 {
	if c.Knee == 0 || x == 0 {
		return x
	}
	return float32(math.Copysign(math.Log(1+math.Abs(float64(x))/float64(c.Knee)), float64(x)))
}

func scaleRow(s scaler, dst, row []float32) {
	column := -1
	for j := range s {
		column++
		if column == len(row) {
			column = 0
		}
		c := &s[j]
		x := c.compress(row[column])
		switch {
		case x > c.High:
			dst[j] = (c.High - c.Centre) * c.Factor
		case x >= c.Low:
			dst[j] = (x - c.Centre) * c.Factor
		case x < c.Low:
			dst[j] = (c.Low - c.Centre) * c.Factor
		default:
			dst[j] = 0
		}
	}
}

func scalingNanoseconds(s scaler) (sum float64) {
	for _, c := range s {
		sum += testNanoseconds + logNanoseconds*num.Indicator(c.Knee != 0)
	}
	return sum
}

// scaled is a training table after scaling.
type scaled struct {
	Table
	scaler scaler
}

func scaleTable(t Table, s scaler) scaled {
	out := scaled{Table{make([]string, len(s)), make([]float32, t.Len()*len(s))}, s}
	for i := range t.Len() {
		scaleRow(s, out.Row(i), t.Row(i))
	}
	return out
}

// fitScaler standardises each column, after compressing its tails if asked.
func fitScaler(t Table, compress bool) scaler {
	s := make(scaler, len(t.Columns))
	num.Parallel(len(s), func(j int) {
		values := slices.DeleteFunc(t.column(j), isMissing)
		c := columnScale{Low: -math.MaxFloat32 / 4, High: math.MaxFloat32 / 4}
		if compress && len(values) > 0 {
			c = compression(boost.SortedSample(values))
		}
		var m num.Moments
		for _, x := range values {
			m.Add(float64(max(c.Low, min(c.compress(x), c.High))))
		}
		deviation := m.Deviation()
		if deviation > 1e-30 {
			c.Low, c.High = max(c.Low, Cell(m.Mean-maxDeviations*deviation)), min(c.High, Cell(m.Mean+maxDeviations*deviation))
			c.Centre, c.Factor = float32(m.Mean), float32(1/deviation)
			s[j] = c
		}
	})
	return s
}

// compression puts the knee at the first decile of the sizes, and clips the outer thousandths.
func compression(sorted []float32) columnScale {
	var sizes []float32
	for _, x := range sorted {
		if x != 0 {
			sizes = append(sizes, max(x, -x))
		}
	}
	var c columnScale
	if len(sizes) > 0 {
		slices.Sort(sizes)
		c.Knee = sizes[len(sizes)/10]
	}
	outer := len(sizes) / 1000
	c.Low, c.High = c.compress(sorted[outer]), c.compress(sorted[len(sorted)-1-outer])
	return c
}

// byClass returns the moments of each column within each class, skipping missing values.
func (d *dataset) byClass(t Table) [][]num.Moments {
	all := grid[num.Moments](d.classes, len(t.Columns))
	for i, class := range d.classOf {
		for j, x := range t.Row(i) {
			if !isMissing(x) {
				all[class][j].Add(float64(x))
			}
		}
	}
	return all
}

// relevance returns the share of each column's variance that the class explains (the correlation
// ratio η²), as it would be if the classes were of equal size.
func (d *dataset) relevance(t Table) []float64 {
	all, shares := d.byClass(t), make([]float64, len(t.Columns))
	for j := range shares {
		var means num.Moments
		within := 0.0
		for _, class := range all {
			m := class[j]
			if m.N > 0 {
				means.Add(m.Mean)
				within += m.Squares / m.N
			}
		}
		if means.Squares > 0 {
			shares[j] = means.Squares / (means.Squares + within)
		}
	}
	return shares
}
