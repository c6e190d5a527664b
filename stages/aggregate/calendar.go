package aggregate

import (
	"math"
	"time"

	"shoal/internal/spec"
)

// NoTime is earlier than every event: the clock before the first barrier, or the last event of a row with none.
const NoTime int64 = math.MinInt64

// DayOf numbers the UTC day of a time.
func DayOf(at int64) int64 { return floorDiv(at, Day) }

func floorDiv(n, by int64) int64 {
	if n < 0 {
		return (n+1)/by - 1
	}
	return n / by
}

type unit uint8

const (
	allTime unit = iota
	days
	weeks
	months
	hours
)

var units = map[spec.Unit]unit{spec.Hours: hours, spec.Days: days, spec.Weeks: weeks, spec.Months: months}

// period numbers the calendar period that holds a time, so that consecutive periods differ by one.
func (p *Plan) period(at int64, u unit) int32 {
	if u == allTime {
		return 0
	}
	if at == NoTime {
		return math.MinInt32 / 2
	}
	if p.zone != time.UTC {
		_, offset := time.UnixMicro(at).In(p.zone).Zone()
		if u == hours {
			offset %= 3600 // hours start when the zone's do, but none is skipped or repeated when clocks change
		}
		at += int64(offset) * second
	}
	switch u {
	case hours:
		return int32(floorDiv(at, 3600*second))
	case days:
		return int32(DayOf(at))
	case weeks:
		return int32(floorDiv(DayOf(at)+3, 7)) // day 0 was a Thursday
	default:
		year, month, _ := time.UnixMicro(at).UTC().Date()
		return int32(year*12 + int(month))
	}
}

// windowStart is the first period of the window that ends with the period of at.
func (p *Plan) windowStart(at int64, u unit, periods int32) int32 {
	if u == allTime {
		return 0
	}
	return p.period(at, u) - periods + 1
}

// periodNear is a period close to that of a day, in any zone. Stored periods count from it, to stay short.
func periodNear(day int64, u unit) int64 {
	switch u {
	case hours:
		return 24 * day
	case days:
		return day
	case weeks:
		return day / 7
	case months:
		return 1970*12 + day*48/1461
	default:
		return 0
	}
}
