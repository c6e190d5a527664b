package scalar

import (
	"time"
)

// Lengths of time in microseconds, the unit of all times in Shoal.
const (
	Second = 1_000_000
	Hour   = 3600 * Second
	Day    = 24 * Hour
)

// Time reads a time in any spelling that has only one meaning: RFC 3339 and its relatives, a date with the
// year first or the month in words, or a count since 1970 whose size gives its unit. A time with no offset is in zone.
func Time(text []byte, zone *time.Location) (int64, bool) {
	if len(text) >= 10 && text[4] == '-' && text[7] == '-' {
		if at, ok := isoTime(text, zone); ok {
			return at, true
		}
	}
	if whole, nanos, ok := count(text); ok {
		return countedTime(text, whole, nanos, zone)
	}
	return spelledTime(text, zone)
}

// two reads two digits, and gives a number out of every field's range if they are not digits.
func two(a, b byte) int {
	if a-'0' > 9 || b-'0' > 9 {
		return 1 << 20
	}
	return int(a-'0')*10 + int(b-'0')
}

func isoTime(text []byte, zone *time.Location) (int64, bool) {
	wall, ok := Date(two(text[0], text[1])*100+two(text[2], text[3]), two(text[5], text[6]), two(text[8], text[9]))
	rest := text[10:]
	if !ok || len(rest) == 0 {
		return FromWall(wall, zone), ok
	}
	if len(rest) < 6 || rest[0]|0x20 != 't' && rest[0] != ' ' || rest[3] != ':' {
		return 0, false
	}
	hour, minute, second := two(rest[1], rest[2]), two(rest[4], rest[5]), 0
	rest = rest[6:]
	if len(rest) >= 3 && rest[0] == ':' {
		second, rest = two(rest[1], rest[2]), rest[3:]
		if len(rest) >= 2 && (rest[0] == '.' || rest[0] == ',') && rest[1]-'0' <= 9 {
			var nanos int64
			nanos, rest = fraction(rest[1:])
			wall += nanos / 1000
		}
	}
	if hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	wall += int64(hour*3600+minute*60+second) * Second
	switch {
	case len(rest) == 1 && rest[0]|0x20 == 'z':
		return wall, true
	case len(rest) == 0:
		return FromWall(wall, zone), true
	}
	offset, ok := utcOffset(Trim(rest))
	return wall - offset, ok
}

// fraction reads the digits after a decimal mark, as billionths.
func fraction(text []byte) (nanos int64, rest []byte) {
	i := 0
	for weight := int64(1e8); i < len(text) && text[i]-'0' <= 9; i++ {
		nanos += int64(text[i]-'0') * weight
		weight /= 10
	}
	return nanos, text[i:]
}

func utcOffset(text []byte) (int64, bool) {
	if name := View(text); name == "Z" || name == "UTC" || name == "GMT" {
		return 0, true
	}
	minutes := 0
	switch {
	case len(text) == 5 || len(text) == 6 && text[3] == ':':
		minutes = two(text[len(text)-2], text[len(text)-1])
	case len(text) != 3:
		return 0, false
	}
	hours := two(text[1], text[2])
	offset := int64(hours*60+minutes) * 60 * Second
	if text[0] == '-' {
		offset = -offset
	}
	return offset, hours <= 23 && minutes <= 59 && (text[0] == '-' || text[0] == '+')
}

var daysInMonth = [...]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// Date returns the midnight, in UTC, that starts a day, if there is such a day.
// The day count is Hinnant's days_from_civil ("chrono-compatible low-level date algorithms").
func Date(year, month, day int) (int64, bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > daysInMonth[month] {
		return 0, false
	}
	if month == 2 && day == 29 && (year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	y, m := uint32(year), uint32(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	days := y*365 + y/4 - y/100 + y/400 + (153*(m-3)+2)/5 + uint32(day)
	return (int64(days) - 719469) * Day, true
}

// Wall returns what the clocks of zone show at a time, as if they were in UTC.
func Wall(at int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return at
	}
	_, offset := time.UnixMicro(at).In(zone).Zone()
	return at + int64(offset)*Second
}

// FromWall is the inverse of Wall. A reading that the clocks skip is moved forward, so it stays in its day.
func FromWall(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	before := wall - Day - Wall(wall-Day, zone) + wall // with the offset that held a day earlier
	shown := Wall(before, zone)
	if after := before - (shown - wall); shown != wall && Wall(after, zone) == wall {
		return after
	}
	return before
}

// count reads a number exactly, as a whole part and billionths.
func count(text []byte) (whole, nanos int64, ok bool) {
	if len(text) > 1 && text[0] == '-' && text[1] != '-' {
		whole, nanos, ok = count(text[1:])
		return -whole, -nanos, ok
	}
	i, digits := 0, uint64(0)
	for ; i < len(text) && i < 19 && text[i]-'0' <= 9; i++ {
		digits = digits*10 + uint64(text[i]-'0')
	}
	rest := text[i:]
	if len(rest) > 1 && rest[0] == '.' {
		nanos, rest = fraction(rest[1:])
	}
	if i > 0 && len(rest) > 0 && rest[0]|0x20 == 'e' && i+7 < len(text)-len(rest) {
		// An exponent is trusted only after enough digits: a spreadsheet's 1.77E+12 has lost the time.
		n, ok := Number(text)
		return int64(n), int64((n - float64(int64(n))) * 1e9), ok && n < 9e18
	}
	return int64(digits), nanos, i > 0 && len(rest) == 0 && digits < 1<<63 //nolint:gosec // range checked
}

func countedTime(text []byte, whole, nanos int64, zone *time.Location) (int64, bool) {
	if n := len(text); (n == 8 || n == 12 || n == 14) && nanos == 0 && whole >= int64(powersOfTen[n-1]) {
		if century := two(text[0], text[1]); century == 19 || century == 20 || century == 21 && n != 12 {
			return compactTime(text, zone)
		}
	}
	if len(text) > 1 && text[0] == '0' && text[1] != '.' {
		return 0, false // 01032026 is a date, in an unknown order
	}
	return sinceEpoch(whole, nanos), max(whole, -whole) < endOfCounts
}

// endOfCounts is just short of the largest int64. Counts beyond it stand for infinity, not for the year 2262.
const endOfCounts = 9_223_372_036_000_000_000

// Epoch reads a count since 1970 as Time would. It declines those that might be a date such as 19970101.
func Epoch(count int64) (int64, bool) {
	isSeconds, isMillis := count >= 1e8 && count < 1e11, count >= 1e12 && count < 1e13
	return sinceEpoch(count, 0), isSeconds || isMillis || count >= 1e14 && count < endOfCounts
}

func sinceEpoch(whole, nanos int64) int64 {
	switch size := max(whole, -whole); {
	case size < 1e11:
		return whole*Second + nanos/1e3
	case size < 1e14:
		return whole*1000 + nanos/1e6
	case size < 1e17:
		return whole
	default:
		return whole / 1000
	}
}

// compactTime reads YYYYMMDD, with hhmm or hhmmss after it or not.
func compactTime(text []byte, zone *time.Location) (int64, bool) {
	var part [7]int
	for i := range len(text) / 2 {
		part[i] = two(text[2*i], text[2*i+1])
	}
	wall, ok := Date(part[0]*100+part[1], part[2], part[3])
	wall += int64(part[4]*3600+part[5]*60+part[6]) * Second
	return FromWall(wall, zone), ok && part[4] <= 23 && part[5] <= 59 && part[6] <= 60
}

// AppendWall writes a time that has no zone: as a date if it is midnight, or else with its time of day.
func AppendWall(dst []byte, wall int64) []byte {
	if wall%Day == 0 {
		return time.UnixMicro(wall).UTC().AppendFormat(dst, time.DateOnly)
	}
	return time.UnixMicro(wall).UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999")
}
