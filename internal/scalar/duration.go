package scalar

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// Duration reads a length of time as seconds: 00:54:40, 1 day 02:00:00, 1.02:00:00, PT54M40S, 54m40s or 1 hr 5 min.
// It declines 54:40, which may be hours or minutes, and months and years, which have no fixed length.
func Duration(text []byte) (seconds float64, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	switch {
	case len(text) == 0:
		return 0, false
	case text[0] == 'P':
		seconds, ok = isoDuration(text[1:])
	case bytes.IndexByte(text, ':') >= 0:
		seconds, ok = clockDuration(text)
	default:
		seconds, ok = countedUnits(text)
	}
	if negative && seconds != 0 {
		seconds = -seconds
	}
	return seconds, ok
}

func isoDuration(text []byte) (float64, bool) {
	date, clock, hasClock := bytes.Cut(text, []byte("T"))
	if len(date) == 0 {
		return countedUnits(clock)
	}
	days, ok := countedUnits(date)
	if !ok || bytes.ContainsAny(date, "Mm") {
		return 0, false
	}
	if !hasClock {
		return days, true
	}
	seconds, ok := countedUnits(clock)
	return days + seconds, ok
}

func clockDuration(text []byte) (float64, bool) {
	colon := bytes.IndexByte(text, ':')
	start := bytes.LastIndexAny(text[:colon], " .") + 1
	days, daysFit := 0.0, true
	if start > 0 && text[start-1] == '.' { // as .NET writes days
		days, daysFit = unsigned(text[:start-1])
		days *= 86400
	} else if start > 0 {
		days, daysFit = countedUnits(text[:start])
	}
	rest := text[colon+1:]
	if !daysFit || len(rest) < len("00:00") || rest[2] != ':' || two(rest[0], rest[1]) > 59 || two(rest[3], rest[4]) > 59 {
		return 0, false
	}
	hours, hoursFit := unsigned(text[start:colon])
	seconds, secondsFit := unsigned(rest[3:])
	return days + hours*3600 + float64(two(rest[0], rest[1]))*60 + seconds, hoursFit && secondsFit && seconds < 60
}

const decimalDigits = "0123456789."

func unsigned(text []byte) (float64, bool) {
	if len(bytes.TrimLeft(text, decimalDigits)) > 0 {
		return 0, false
	}
	return Number(text)
}

var durationUnits = [...]struct {
	names   []string
	seconds float64
}{
	{strings.Fields("s sec secs second seconds"), 1},
	{strings.Fields("m min mins minute minutes"), 60},
	{strings.Fields("h hr hrs hour hours"), 3600},
	{strings.Fields("d day days"), 86400},
	{strings.Fields("w week weeks"), 7 * 86400},
	{strings.Fields("ms"), 0.001},
}

// countedUnits adds up numbers that are each followed by a unit.
func countedUnits(text []byte) (seconds float64, ok bool) {
	for len(text) > 0 {
		afterNumber := bytes.TrimLeft(text, decimalDigits)
		n, isNumber := Number(text[:len(text)-len(afterNumber)])
		end := bytes.IndexAny(afterNumber, decimalDigits)
		if end < 0 {
			end = len(afterNumber)
		}
		unit := unitSeconds(bytes.Trim(afterNumber[:end], " ,"))
		if !isNumber || unit == 0 {
			return 0, false
		}
		seconds, ok = seconds+n*unit, true
		text = afterNumber[end:]
	}
	return seconds, ok
}

func unitSeconds(name []byte) float64 {
	for _, unit := range durationUnits {
		for _, known := range unit.names {
			if strings.EqualFold(known, View(name)) {
				return unit.seconds
			}
		}
	}
	return 0
}

// AppendClock writes a time of day, or a length of time, in microseconds as 25:04:05.5.
func AppendClock(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	dst = fmt.Appendf(dst, "%02d:", micros/Hour)
	return time.UnixMicro(micros).UTC().AppendFormat(dst, "04:05.999999")
}
