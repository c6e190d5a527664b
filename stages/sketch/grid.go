package sketch

import "math"

// A grid maps numbers to integer keys that sort as they do. Each grid holds what the one before it holds, either
// exactly or more coarsely, and a state uses the first on which its values fit in MaxBytes.
type grid byte

const (
	// hundredthsGrid holds only whole hundredths, exactly. Counts and money take two or three bytes each on it.
	hundredthsGrid grid = iota
	// floatGrid holds any number exactly.
	floatGrid
	// logGrid has DDSketch's bins (Masson, Rim and Lee, 2019), whose middle is within relativeError of all their
	// values. Each later grid joins the bins in pairs, as UDDSketch does (Epicoco and others, 2020).
	logGrid
	// coarsestGrid has so few bins that every number there is fits on it.
	coarsestGrid = logGrid + 12
)

const relativeError = 0.0099

var logBinWidth = math.Log((1 + relativeError) / (1 - relativeError))

// binOffset makes the bin of even the smallest number positive, so that a key's sign can be the number's.
const binOffset = 1 << 16

// key returns a finite number's key, and whether the grid can hold the number.
func (g grid) key(value float64) (key int64, ok bool) {
	magnitude := math.Abs(value)
	switch {
	case value == 0:
		return 0, true
	case g == hundredthsGrid:
		hundredths := math.RoundToEven(value * 100)
		return int64(hundredths), magnitude < 1e13 && hundredths/100 == value
	case g == floatGrid:
		key = int64(math.Float64bits(magnitude))
	default:
		key = (int64(math.Floor(math.Log(magnitude)/logBinWidth)) + binOffset) >> (g - logGrid)
	}
	if value < 0 {
		key = -key
	}
	return key, true
}

// value returns the number that stands for a key.
func (g grid) value(key int64) float64 {
	if g == hundredthsGrid || key == 0 {
		return float64(key) / 100
	}
	magnitude := max(key, -key)
	if g == floatGrid {
		return math.Copysign(math.Float64frombits(uint64(magnitude)), float64(key))
	}
	joined := int64(1) << (g - logGrid)
	low := math.Exp(float64(magnitude*joined-binOffset) * logBinWidth)
	harmonicMean := low * (2 / (1 + math.Exp(-float64(joined)*logBinWidth)))
	return math.Copysign(min(harmonicMean, math.MaxFloat64), float64(key))
}

// convert returns the key on a later grid of the numbers that have the given key on g.
func (g grid) convert(key int64, to grid) int64 {
	if g >= logGrid {
		return key / (1 << (to - g))
	}
	converted, _ := to.key(g.value(key))
	return converted
}
