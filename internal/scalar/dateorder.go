package scalar

import (
	"bytes"
	"time"
)

// DateOrder says whether 03/04/2026 starts with its day or its month.
type DateOrder uint8

// The orders.
const (
	UnknownOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// numericDate is a date such as 3.4.2026, whose year is last and has four digits.
type numericDate struct {
	first, second int
	year, clock   []byte
}

func cutNumericDate(text []byte) (d numericDate, ok bool) {
	end := bytes.IndexAny(text, "/.-")
	if end < 0 {
		return d, false
	}
	second, rest, _ := bytes.Cut(text[end+1:], text[end:end+1])
	if len(rest) < 4 || len(rest) > 4 && rest[4]-'0' <= 9 {
		return d, false
	}
	d = numericDate{first: oneOrTwo(text[:end]), second: oneOrTwo(second), year: rest[:4], clock: rest[4:]}
	isYear := two(rest[0], rest[1])+two(rest[2], rest[3]) < 200
	return d, isYear && min(d.first, d.second) >= 1 && min(d.first, d.second) <= 12 && max(d.first, d.second) <= 31
}

func oneOrTwo(digits []byte) int {
	switch len(digits) {
	case 1:
		return two('0', digits[0])
	case 2:
		return two(digits[0], digits[1])
	}
	return 0
}

// ProvenOrder returns the only order in which a date can be read. isDate is false for text of any other shape.
func ProvenOrder(text []byte) (order DateOrder, isDate bool) {
	switch d, ok := cutNumericDate(text); {
	case ok && d.first > 12:
		return DayFirst, true
	case ok && d.second > 12:
		return MonthFirst, true
	default:
		return UnknownOrder, ok
	}
}

// AppendYearFirst rewrites a date in this order as 2026-04-03, and keeps its time of day.
func (o DateOrder) AppendYearFirst(dst, text []byte) ([]byte, bool) {
	if o == UnknownOrder {
		return dst, false
	}
	d, ok := cutNumericDate(text)
	day, month := byte(d.first), byte(d.second)
	if o == MonthFirst {
		day, month = month, day
	}
	if !ok || month > 12 {
		return dst, false
	}
	dst = append(append(dst, d.year...), '-', '0'+month/10, '0'+month%10, '-', '0'+day/10, '0'+day%10)
	clock := bytes.TrimPrefix(d.clock, []byte(","))
	if len(clock) > 2 && clock[0] == ' ' && clock[2] == ':' { // the hour's zero, which spreadsheets drop
		dst, clock = append(dst, " 0"...), clock[1:]
	}
	return append(dst, clock...), true
}

// Time reads a date in this order, with or without a time of day.
func (o DateOrder) Time(text []byte, zone *time.Location) (int64, bool) {
	var buffer [64]byte
	yearFirst, ok := o.AppendYearFirst(buffer[:0], text)
	if !ok {
		return 0, false
	}
	if at, ok := isoTime(yearFirst, zone); ok {
		return at, true
	}
	return spelledTime(bytes.Clone(yearFirst), zone)
}

// TimeParts reads a time with no zone from a JSON list of its parts, as Jackson writes one:
// [year, month, day], then the hour and the minute, the second, and the nanoseconds, if they are not zero.
func TimeParts(list []byte) (wall int64, ok bool) {
	inside, isList := bytes.CutPrefix(list, []byte("["))
	var parts [7]int64
	n := 0
	for part := range bytes.SplitSeq(bytes.TrimSuffix(inside, []byte("]")), []byte(",")) {
		whole, nanos, isCount := count(Trim(part))
		if !isCount || whole < 0 || whole >= 1e9 || nanos != 0 || n == len(parts) {
			return 0, false
		}
		parts[n] = whole
		n++
	}
	wall, isDate := Date(int(parts[0]), int(parts[1]), int(parts[2]))
	wall += (parts[3]*3600+parts[4]*60+parts[5])*Second + parts[6]/1000
	return wall, isList && isDate && parts[3] <= 23 && parts[4] <= 59 && parts[5] <= 60
}
