package prepare

import (
	"math"
	"slices"
)

// radixFrom is the length from which a radix sort beats comparisons.
const radixFrom = 1024

// Sort orders values, none of which is NaN. Sorting is most of the cost of a Fit, and a least-significant-digit
// radix sort (Knuth, volume 3, 5.2.5) is several times quicker than slices.Sort on a sample's column.
func Sort(values []float64) {
	if len(values) < radixFrom {
		slices.Sort(values)
		return
	}
	const digitBits, sign = 11, 1 << 63
	keys, spare, varying := make([]uint64, len(values)), make([]uint64, len(values)), uint64(0)
	for i, x := range values {
		// Flipping the sign bit, and for negatives the rest too, makes the bits order as the numbers do.
		bits := math.Float64bits(x)
		keys[i] = bits ^ (uint64(int64(bits)>>63) | sign)
		varying |= keys[i] ^ keys[0]
	}
	for shift := 0; shift < 64; shift += digitBits {
		const mask = 1<<digitBits - 1
		if varying>>shift&mask == 0 {
			continue
		}
		var next [mask + 1]int
		for _, key := range keys {
			next[key>>shift&mask]++
		}
		start := 0
		for digit, count := range &next {
			next[digit], start = start, start+count
		}
		for _, key := range keys {
			digit := key >> shift & mask
			spare[next[digit]] = key
			next[digit]++
		}
		keys, spare = spare, keys
	}
	for i, key := range keys {
		values[i] = math.Float64frombits(key ^ (uint64(int64(^key)>>63) | sign))
	}
}
