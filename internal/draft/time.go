package draft

import (
	"slices"
	"strings"
	"time"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

func (d *drafter) findTime() error {
	ranked := d.rank(d.timeScore)
	switch {
	case d.options.Time != "":
		stated, err := d.stated(d.options.Time)
		if err != nil {
			return err
		}
		d.setTime(stated)
		return nil
	case len(ranked) == 0:
		return &NoRoleError{Sample: d.table.Name, Role: "time", Columns: d.paths()}
	}
	best := ranked[0]
	d.setTime(best.column)
	// Times that are all but equal, such as a call's start and its answer, give the same segments.
	rivals := slices.DeleteFunc(ranked[1:], func(c candidate) bool {
		return c.score < best.score-0.5 || c.kind != spec.TypeTime || best.isCloseTo(c.column)
	})
	if len(rivals) > 0 {
		d.ask("time", "Is %s when each event happened (%s)? If not, name another in `time`: %s.",
			best.title(), best.example(), listed(rivals, (*column).example))
	} else if best.says(otherTimeWords) || best.says(statusWords) {
		d.ask("time", "Is %s when each event happened (%s)? If not, name another column or an expression in `time`, "+
			"such as date(year, month, day).", best.title(), best.example())
	}
	return nil
}

func (d *drafter) timeScore(c *column) float64 {
	switch {
	case c.list != "":
		return 0
	case c.path == spec.TimestampPath:
		return 2
	case c.kind == spec.TypeNumber && slices.Contains([]string{"timestamp", "time1", "ts", "t"}, c.name):
		return 1 // a count from a start that is not known
	case c.kind != spec.TypeTime:
		return 0
	}
	variety := float64(c.distinct()) / float64(c.filled) // a sign-up date repeats, and so does a date beside a time
	return 2 + 3*c.coverage() + variety + points(c.says(eventTimeWords), 1) - points(c.says(otherTimeWords), 2)
}

// isCloseTo reports whether two times are mostly within a day of each other.
func (c *column) isCloseTo(other *column) bool {
	const tried = 1000
	compared, near := 0, 0
	for row := 0; row < len(c.rows) && compared < tried; row++ {
		a, hasA := c.timeAt(row)
		b, hasB := other.timeAt(row)
		if hasA && hasB {
			compared++
			if max(a-b, b-a) <= scalar.Day {
				near++
			}
		}
	}
	return compared > 0 && near*10 >= compared*9
}

func (c *column) timeAt(row int) (int64, bool) {
	if c.rows[row] == noValue {
		return 0, false
	}
	text := []byte(c.values[c.rows[row]].text)
	if len(c.layouts) == 0 {
		return scalar.Time(text, time.UTC)
	}
	layout, _ := scalar.NewLayout(c.layouts[0], 0, time.UTC) // the draft's own are all valid
	return layout.Time(text)
}

func (d *drafter) setTime(c *column) {
	d.time = take(c)
	switch {
	case c.kind == spec.TypeNumber:
		c.since = "2000-01-01"
		d.ask("time", "%s counts from a start that is not known (%s). It is read as seconds; state the real start in "+
			"`since`, and any other unit in `layout`.", c.title(), c.example())
	case len(c.layouts) > 1:
		d.ask("time", "The sample does not show which number is the day in %s. Give the time `layout: %s`.",
			quoted(c.values[0].text), strings.Join(c.layouts, "` or `layout: "))
	}
	c.kind = spec.TypeTime
}
