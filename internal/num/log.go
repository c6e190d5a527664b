package num

import "math"

const (
	mantissaBits = 52
	tableBits    = 8
)

// logTable holds ln(c) and 1/c for evenly spaced c from 1 to 2.
var logTable = func() (table [1 << tableBits]struct{ log, inverse float64 }) {
	for i := range table {
		c := 1 + float64(i)/float64(len(table))
		table[i].log, table[i].inverse = math.Log(c), 1/c
	}
	return table
}()

// SignedLog returns ln(1 + |x|) with the sign of x.
func SignedLog(x float64) float64 {
	if x < 0 {
		return -quickLog(1 - x)
	}
	return quickLog(1 + x)
}

// quickLog returns ln(x) for x ≥ 1 to within 1e-7, as fine as a float32. BenchmarkSignedLog finds it
// twice as quick as math.Log1p.
// It is Tang's table method (ACM TOMS 16(4), 1990) with two terms of the series, and small enough to inline.
func quickLog(x float64) float64 {
	const one, fraction = 1023 << mantissaBits, 1<<mantissaBits - 1
	bits := math.Float64bits(x)
	entry := &logTable[uint8(bits>>(mantissaBits-tableBits))]
	r := math.Float64frombits(bits&fraction|one)*entry.inverse - 1
	return float64(int64(bits>>mantissaBits)-1023)*math.Ln2 + entry.log + r*(1-r*0.5)
}
