package scalar

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// Layout is a stated way of writing times: a pattern, or a unit that is counted from some start.
type Layout struct {
	patterns []string // in the time package's notation
	nanos    int64    // in one unit
	since    int64
	zone     *time.Location
}

var unitNanos = map[string]int64{
	"days": Day * 1000, "hours": Hour * 1000, "minutes": 60e9, "seconds": 1e9, "milliseconds": 1e6,
	"microseconds": 1e3, "nanoseconds": 1,
	"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1, "unix": 1e9,
}

var (
	fromStrftime = strings.NewReplacer(
		"%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%e", "2",
		"%B", "January", "%b", "Jan", "%A", "Monday", "%a", "Mon", "%H", "15",
		"%I", "03", "%M", "04", "%S", "05", ".%f", "", "%p", "PM",
		"%z", "Z0700", "%j", "002", "%F", "2006-01-02", "%T", "15:04:05",
	)
	fromLetters = strings.NewReplacer(
		"YYYY", "2006", "yyyy", "2006", "YY", "06", "yy", "06",
		"HH:MM", "15:04", "hh:mm A", "03:04 PM", "hh:mm:ss A", "03:04:05 PM", "HHmm", "1504",
		"hhmm", "1504", ":mm", ":04", "MMMM", "January", "MMM", "Jan",
		"MM", "01", "mm", "01", "M", "1", "DD", "02",
		"dd", "02", "D", "2", "d", "2", "HH", "15",
		"hh", "15", "H", "15", ".SSSSSS", "", ".SSS", "",
		"ss", "05", "SS", "05", "Z", "Z07:00",
	)
	// Between separators a leading zero is optional, as spreadsheets drop it.
	unpadded = strings.NewReplacer(
		"002", "002", "01/", "1/", "02/", "2/", "/01", "/1", "/02", "/2", "01.", "1.",
		"02.", "2.", "01-", "1-", "02-", "2-", "02 ", "2 ", "02,", "2,", "03:", "3:",
	)
)

var clockPatterns = []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM", " 15:04:05Z07:00",
	" 15:04:05 Z0700", " 15:04:05 UTC", " 15:04:05 GMT", "T15:04:05", "T15:04:05Z07:00"}

// NewLayout compiles a unit (seconds, days…) counted from since, or a pattern written
// as DD/MM/YYYY, %d/%m/%Y or 02/01/2006. A pattern with no time of day allows one.
func NewLayout(layout string, since int64, zone *time.Location) (*Layout, error) {
	if nanos, ok := unitNanos[layout]; ok {
		return &Layout{nanos: nanos, since: since, zone: zone}, nil
	}
	pattern := layout
	switch {
	case strings.Contains(layout, "%"):
		pattern = fromStrftime.Replace(layout)
	case !strings.Contains(layout, "06"):
		pattern = fromLetters.Replace(layout)
	}
	probe := time.Date(2019, 11, 1, 0, 0, 0, 0, time.UTC)
	back, err := time.Parse(pattern, probe.Format(pattern))
	if err != nil || !back.Equal(probe) || strings.Contains(pattern, "%") || strings.Contains(pattern, "MST") {
		return nil, fmt.Errorf("layout %q is neither a pattern such as DD/MM/YYYY HH:mm:ss "+
			"nor a unit such as seconds, milliseconds or days", layout)
	}
	if since != 0 {
		return nil, fmt.Errorf("`since` goes with a unit such as seconds, not with the pattern %q", layout)
	}
	l := &Layout{patterns: []string{unpadded.Replace(pattern)}, zone: zone}
	if !strings.Contains(pattern, "04") {
		for _, clock := range clockPatterns[1:] {
			l.patterns = append(l.patterns, l.patterns[0]+clock)
		}
	}
	return l, nil
}

// Time reads text in the layout. RFC 3339 is always accepted too, as typed columns arrive in it.
func (l *Layout) Time(text []byte) (int64, bool) {
	for _, pattern := range l.patterns {
		if t, err := time.ParseInLocation(pattern, View(text), l.zone); err == nil {
			return t.UnixMicro(), true
		}
	}
	if whole, nanos, ok := count(text); ok && l.nanos > 0 {
		return l.counted(whole, nanos)
	}
	if len(text) >= 10 && text[4] == '-' && text[7] == '-' {
		return isoTime(text, l.zone)
	}
	return 0, false
}

func (l *Layout) counted(whole, nanos int64) (int64, bool) {
	if l.nanos == 1 {
		return l.since + whole/1000, true
	}
	unit := l.nanos / 1000
	if max(whole, -whole) > 2e17/unit {
		return 0, false
	}
	elapsed := whole*unit + int64(float64(nanos)*float64(unit)/1e9)
	switch {
	case unit != Day:
		return l.since + elapsed, true
	case l.since == 0: // days are calendar days, which start at midnight in the zone
		return FromWall(elapsed, l.zone), true
	default:
		return FromWall(Wall(l.since, l.zone)+elapsed, l.zone), true
	}
}

var (
	yearFirstPatterns = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2006-01", "20060102T150405Z0700",
		"20060102T150405", "2006-Jan-2"}
	wordedPatterns = []string{"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
		"Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006"}
)

func spelledTime(text []byte, zone *time.Location) (int64, bool) {
	dates, clocks := wordedPatterns, clockPatterns[1:]
	switch {
	case len(text) < 7 || len(text) > 50:
		return 0, false
	case two(text[0], text[1])+two(text[2], text[3]) < 200:
		dates = yearFirstPatterns
	case !bytes.ContainsAny(text, "abcelnoprtuvyBCELNORUVY"): // no month's name
		return 0, false
	}
	colon := bytes.IndexByte(text, ':')
	day := text
	if colon < 0 {
		clocks = clockPatterns[:1]
	} else {
		day = text[:max(bytes.LastIndexAny(text[:colon], " T"), 0)]
	}
	for _, date := range dates {
		if _, err := time.Parse(date, View(day)); err != nil {
			continue
		}
		for _, clock := range clocks {
			in := zone
			if strings.HasSuffix(clock, "UTC") || strings.HasSuffix(clock, "GMT") {
				in = time.UTC
			}
			if t, err := time.ParseInLocation(date+clock, View(text), in); err == nil {
				return t.UnixMicro(), true
			}
		}
	}
	return 0, false
}
