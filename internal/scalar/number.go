// Package scalar reads numbers, money, times, durations and truth values from text, without allocating.
package scalar

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"
)

// View returns text as a string that shares its memory, and is valid only while text is unchanged.
func View(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Trim drops the spaces around text.
func Trim(text []byte) []byte {
	if len(text) == 0 || IsTrimmed(text) {
		return text
	}
	return bytes.TrimSpace(text)
}

// IsTrimmed reports whether text, which is not empty, starts and ends in visible ASCII, and so is sure to need no Trim.
func IsTrimmed(text []byte) bool { return text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' }

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Number reads a finite decimal number, such as -12.50 or 1e3.
func Number(text []byte) (float64, bool) {
	if len(text) == 0 {
		return 0, false
	} else if len(text) >= len(powersOfTen) {
		return anyNumber(text)
	}
	// Up to 15 digits and their power of ten are both exact, so one division rounds
	// correctly (Clinger, "How to read floating point numbers accurately", 1990).
	var mantissa int64
	point := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return anyNumber(text)
		}
	}
	if point < 0 {
		return float64(mantissa), true
	}
	return float64(mantissa) / powersOfTen[len(text)-1-point], true
}

func anyNumber(text []byte) (float64, bool) {
	for _, c := range text { // strconv also takes NaN, Inf, hexadecimal and underscores
		if c-'0' > 9 && c != '.' && c != '-' && c != '+' && c|0x20 != 'e' {
			return 0, false
		}
	}
	n, err := strconv.ParseFloat(View(text), 64)
	return n, err == nil
}

// Localised reads a number whose decimal mark is known to be '.' or ','. The other mark,
// a space or an apostrophe may then separate thousands.
func Localised(text []byte, mark byte) (float64, bool) {
	var buffer [64]byte
	if len(text) > len(buffer) {
		return 0, false
	}
	plain := buffer[:0]
	run, grouped, whole := 0, false, true // run counts the digits since the last separator
	for len(text) > 0 {
		c, width := text[0], groupSeparator(text, mark)
		switch {
		case width > 0:
			if !whole || run == 0 || run > 3 || grouped && run != 3 || !grouped && plain[len(plain)-run] == '0' {
				return 0, false
			}
			run, grouped = 0, true
		case c == mark:
			plain, whole = append(plain, '.'), false
		default:
			plain = append(plain, c)
			if whole && c-'0' <= 9 {
				run++
			}
		}
		text = text[max(width, 1):]
	}
	if grouped && run != 3 {
		return 0, false
	}
	return Number(plain)
}

func groupSeparator(text []byte, mark byte) (width int) {
	if c := text[0]; c-'0' <= 9 || c == mark {
		return 0
	}
	for _, separator := range [...]string{".", ",", " ", "'", "\u00a0", "\u202f", "’"} {
		if bytes.HasPrefix(text, []byte(separator)) {
			return len(separator)
		}
	}
	return 0
}

// AppendNumber appends n in the fewest digits that read back exactly, with no exponent below 1e21.
func AppendNumber(dst []byte, n float64) []byte {
	if math.Abs(n) < 1e21 {
		return strconv.AppendFloat(dst, n, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, n, 'g', -1, 64)
}

// Bool reads true, yes, t, y or 1, and their opposites, in any case.
func Bool(text []byte) (value, ok bool) {
	for i, word := range [...]string{"false", "true", "0", "1", "no", "yes", "f", "t", "n", "y"} {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return i%2 == 1, true
		}
	}
	return false, false
}
