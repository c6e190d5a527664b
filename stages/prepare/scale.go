package prepare

import (
	"cmp"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/spec"
)

const (
	// largestValue keeps sums of squares within a float64, and largestCell keeps squared distances within a float32.
	largestValue = 1e100
	largestCell  = 1e15
	// skewLimit is the skewness above which `scale: auto` takes a log. A scale that has one keeps it down to half that.
	skewLimit     = 1.0
	quantileKnots = 64
)

// Scale maps a value to its cell: clip, then a log or a table, then (x − Centre) · Factor.
type Scale struct {
	Clip *Clip `json:"clip,omitempty"`
	// LogUnit, unless zero, replaces x by ln(1 + |x|/LogUnit), with the sign of x.
	LogUnit float64 `json:"log_unit,omitempty"`
	// Edges replace x by the number of them at or below it: its bin.
	// With Levels they are instead the knots of a piecewise linear map.
	Edges  []float64 `json:"edges,omitempty"`
	Levels []float64 `json:"levels,omitempty"`
	Centre float64   `json:"centre,omitempty"`
	Factor float64   `json:"factor"`
	// Fill stands in for a missing number. It is the median, unless the field is LongAgo.
	Fill float64 `json:"fill,omitempty"`
}

// Clip is the range that values are held to.
type Clip struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Share is that of the sample's values which lay outside.
	Share float64 `json:"share"`
	// Wild says that the range is only a fence against wild values, which take no part in learning.
	Wild bool `json:"wild,omitempty"`
}

// Apply returns the cell for x, which must not be NaN.
func (s *Scale) Apply(x float64) float32 {
	return toCell((s.shape(x) - s.Centre) * s.Factor)
}

func (s *Scale) applyOrFill(x float64) float32 {
	if math.IsNaN(x) {
		x = s.Fill
	}
	return s.Apply(x)
}

func toCell(x float64) float32 { return float32(num.Clamp(x, -largestCell, largestCell)) }

func (s *Scale) shape(x float64) float64 {
	if s.Clip != nil {
		x = num.Clamp(x, s.Clip.Low, s.Clip.High)
	}
	switch {
	case s.LogUnit != 0:
		return num.SignedLog(x * (1 / s.LogUnit))
	case s.Edges == nil:
		return x
	}
	bin := num.Bin(s.Edges, x)
	switch {
	case s.Levels == nil:
		return float64(bin)
	case bin == 0:
		return s.Levels[0]
	case bin == len(s.Edges):
		return s.Levels[bin-1]
	}
	along := (x - s.Edges[bin-1]) / (s.Edges[bin] - s.Edges[bin-1])
	return s.Levels[bin-1] + along*(s.Levels[bin]-s.Levels[bin-1])
}

func (s Scale) damaged() bool {
	levelsFit := s.Levels == nil || len(s.Levels) == len(s.Edges) && len(s.Edges) > 0
	return s.Factor <= 0 || s.LogUnit < 0 || !slices.IsSorted(s.Edges) || !levelsFit
}

// fitScale learns a scale from values that are not all equal. previous is the zero Scale if there is none.
func fitScale(d distribution, o Options, previous Scale) Scale {
	s := Scale{Fill: d.quantile(0.5)}
	s.Clip, d = o.bound(d)
	linear := num.Scaler{Factor: 1}
	switch o.Scale {
	case spec.ScaleMinMax:
		linear = num.NewScaler(d.quantile(0), d.quantile(1)-d.quantile(0))
	case spec.ScaleRobust:
		linear = num.NewScaler(s.Fill, cmp.Or(d.quantile(0.75)-d.quantile(0.25), d.moments(&s).Deviation()))
	case spec.ScaleQuantile:
		s.Edges, s.Levels = d.ranks(quantileKnots)
	case spec.ScaleBins:
		s.Edges = SteadyEdges(previous.Edges, d.binsWithZeroAlone(o.Bins), d.others)
		linear = num.NewScaler(0, float64(len(s.Edges)))
	case spec.ScaleNone:
		// A shift changes no distance, and saves a float32's few digits for the differences.
		if !o.Unit {
			linear.Centre = s.Fill
		}
	case spec.ScaleAuto:
		s.LogUnit = logUnit(d, previous)
		linear = num.ZScore(d.moments(&s))
	default:
		linear = num.ZScore(d.moments(&s))
	}
	s.Centre, s.Factor = linear.Centre, linear.Factor
	return s
}

// bound returns the range to hold values to, if any, and the values to learn a scale from.
func (o Options) bound(d distribution) (*Clip, distribution) {
	if o.Clip == spec.ClipIQR {
		if clip, clipped := clipOutliers(d); clip != nil {
			return clip, clipped
		}
	}
	// No value can be far out among ranks.
	if o.Scale == spec.ScaleQuantile || o.Scale == spec.ScaleBins {
		return nil, d
	}
	return fence(d)
}

// logUnit returns the unit of a log that straightens a long right tail, or 0 if none is called for.
// The unit is a small value of the feature itself, so that bytes and gigabytes give the same cells.
func logUnit(d distribution, previous Scale) float64 {
	limit := skewLimit
	if previous.LogUnit != 0 {
		limit /= 2
	}
	skew := d.skew(&Scale{})
	positive := d.others[d.negatives:]
	if skew <= limit || d.quantile(0.01) < 0 || len(positive) == 0 {
		return 0
	}
	unit := max(positive[len(positive)/20], 1/largestValue)
	if math.Abs(d.skew(&Scale{LogUnit: unit})) > 0.99*skew {
		return 0
	}
	return unit
}
