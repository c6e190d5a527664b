package formula

import (
	"bytes"
	"math"
	"time"

	"shoal/internal/scalar"
)

// representable reports whether n is a time within about 8,000 years of 1970, and so not missing.
func representable(n float64) bool { return math.Abs(n) < 2.5e17 }

// onWall returns a time as the clocks of zone show it, so that every day has 24 hours.
func onWall(t term, zone *time.Location) func(*Env) float64 {
	return func(e *Env) float64 {
		at := t.number(e)
		if !representable(at) {
			return math.NaN()
		}
		return float64(scalar.Wall(int64(at), zone))
	}
}

func fromWall(wall float64, zone *time.Location) float64 {
	if !representable(wall) {
		return math.NaN()
	}
	return float64(scalar.FromWall(int64(math.Round(wall)), zone))
}

func midnight(c *compiler, args []term) term {
	wall := onWall(args[0], c.zone)
	return numberTerm(Time, func(e *Env) float64 {
		return fromWall(math.Floor(wall(e)/scalar.Day)*scalar.Day, c.zone)
	})
}

func daysBetween(c *compiler, args []term) term {
	from, to := onWall(args[0], c.zone), onWall(args[1], c.zone)
	return numberTerm(Number, func(e *Env) float64 { return (to(e) - from(e)) / scalar.Day })
}

func secondsBetween(_ *compiler, args []term) term {
	return numberTerm(Number, func(e *Env) float64 { return (args[1].number(e) - args[0].number(e)) / scalar.Second })
}

func addDays(c *compiler, args []term) term {
	wall := onWall(args[0], c.zone)
	return numberTerm(Time, func(e *Env) float64 { return fromWall(wall(e)+args[1].number(e)*scalar.Day, c.zone) })
}

func addSeconds(_ *compiler, args []term) term {
	return numberTerm(Time, func(e *Env) float64 {
		return fromWall(args[0].number(e)+args[1].number(e)*scalar.Second, time.UTC)
	})
}

func calendarPart(part func(time.Time) int) form {
	return form{takes(Time), func(c *compiler, args []term) term {
		return numberTerm(Number, func(e *Env) float64 {
			at := args[0].number(e)
			if !representable(at) {
				return math.NaN()
			}
			return float64(part(time.UnixMicro(int64(at)).In(c.zone)))
		})
	}}
}

func textToTime(c *compiler, args []term) term {
	return numberTerm(Time, func(e *Env) float64 {
		if at, ok := scalar.Time(scalar.Trim(args[0].text(e)), c.zone); ok {
			return float64(at)
		}
		return math.NaN()
	})
}

func dateFromParts(c *compiler, args []term) term {
	month := args[1].number
	if args[1].kind == Text {
		month = func(e *Env) float64 { return monthNumber(scalar.Trim(args[1].text(e))) }
	}
	return numberTerm(Time, func(e *Env) float64 {
		y, m, d := args[0].number(e), month(e), args[2].number(e)
		wall, ok := scalar.Date(int(y), int(m), int(d))
		if !ok || math.IsNaN(y+m+d) {
			return math.NaN()
		}
		return fromWall(float64(wall), c.zone)
	})
}

// monthNumber reads a month's number, its English name, or the name's first three letters or more.
func monthNumber(text []byte) float64 {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if len(text) >= 3 && len(text) <= len(name) && bytes.EqualFold(text, []byte(name[:len(text)])) {
			return float64(month)
		}
	}
	n, _ := scalar.Number(text)
	return n
}
