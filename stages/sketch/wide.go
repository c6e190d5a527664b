package sketch

import (
	"encoding/binary"
	"math"
	"math/bits"

	"shoal/internal/wire"
)

// wide is an integer of 320 bits in two's complement, lowest word first. Unlike big.Int it never allocates.
type wide [5]uint64

const wordRange = 1 << 64

// wideOf converts a whole number from 0 to 2^128.
func wideOf(whole float64) wide {
	high := math.Floor(whole / wordRange)
	return wide{uint64(whole - high*wordRange), uint64(high)}
}

// float converts a number that is not negative.
func (w *wide) float() (value float64) {
	for i := len(w) - 1; i >= 0; i-- {
		value = value*wordRange + float64(w[i])
	}
	return value
}

func (w *wide) add(other *wide) {
	var carry uint64
	for i := range w {
		w[i], carry = bits.Add64(w[i], other[i], carry)
	}
}

func (w *wide) addProduct(a, b *wide) {
	for i, factor := range a {
		if factor == 0 {
			continue
		}
		var carry uint64
		for j := range len(w) - i {
			high, low := bits.Mul64(factor, b[j])
			low, first := bits.Add64(low, carry, 0)
			low, second := bits.Add64(low, w[i+j], 0)
			w[i+j] = low
			carry = high + first + second
		}
	}
}

func (w *wide) negative() bool { return int64(w[len(w)-1]) < 0 }

func (w *wide) negate() {
	var borrow uint64
	for i := range w {
		w[i], borrow = bits.Sub64(0, w[i], borrow)
	}
}

func (w *wide) abs() wide {
	magnitude := *w
	if w.negative() {
		magnitude.negate()
	}
	return magnitude
}

// append writes a byte with the number of words and the sign, and then the words of the magnitude that are needed.
func (w *wide) append(dst []byte) []byte {
	magnitude := w.abs()
	words := len(magnitude)
	for words > 0 && magnitude[words-1] == 0 {
		words--
	}
	head := byte(words << 1)
	if w.negative() {
		head |= 1
	}
	dst = append(dst, head)
	for _, word := range magnitude[:words] {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

func readWide(reader *wire.Reader) (w wide) {
	head := reader.Byte()
	for i := range min(int(head>>1), len(w)) {
		w[i] = reader.Fixed()
	}
	if head&1 != 0 {
		w.negate()
	}
	return w
}
