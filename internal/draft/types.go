package draft

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// typed is what a column's values are.
type typed struct {
	kind string
	// layouts fit a time's values. There are none if it needs none, and several if the sample does not settle it.
	layouts []string
	since   string

	isWhole  bool
	isPadded bool // some number has a leading zero or a plus, as ids and telephone numbers do
	// hasCents says that the fractions stop at two places.
	hasCents   bool
	currencies []string // the commonest first
	// needsDecimal says that some number, such as 1,234, cannot be read until the decimal mark is stated.
	needsDecimal bool
	scale        string
}

var dateLayouts = []string{
	"DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "DD-MM-YYYY", "MM-DD-YYYY", "DD/MM/YY", "MM/DD/YY", "DD.MM.YY", "DD-MMM-YY",
}

// most allows a few bad values, which are for `check` to report and do not change a column's type.
func (c *column) most(fits func(text []byte) bool) bool {
	misfits := 0
	for _, v := range c.values {
		if !fits([]byte(v.text)) {
			misfits += v.count
		}
		if misfits*50 > c.filled {
			return false
		}
	}
	return c.filled > 0
}

func (c *column) findType(decimal byte) {
	c.kind = spec.TypeText
	switch {
	case c.most(func(text []byte) bool { return isNumber(text, decimal) }):
		c.kind = spec.TypeNumber
		c.readNumbers(decimal)
		c.findCountedTime()
	case c.most(isTime):
		c.kind = spec.TypeTime
	case c.most(func(text []byte) bool { _, ok := scalar.Bool(text); return ok && len(text) > 1 }):
		c.kind = spec.TypeBool
	case c.most(isDuration):
		c.kind = spec.TypeDuration
	case c.most(func(text []byte) bool { _, err := netip.ParseAddr(string(text)); return err == nil }):
		c.kind = spec.TypeIP
	default:
		c.findLayouts()
	}
}

func isNumber(text []byte, decimal byte) bool {
	amount := scalar.CutAmount(text)
	_, isPlain := scalar.Number(text)
	_, withPoint := amount.Value('.')
	_, withComma := amount.Value(',')
	return isPlain || withPoint && decimal != ',' || withComma && decimal != '.'
}

func isTime(text []byte) bool {
	_, isSpelled := scalar.Time(text, time.UTC)
	_, isParts := scalar.TimeParts(text)
	return isSpelled || isParts
}

// isDuration leaves out such as 5d, which may be a code.
func isDuration(text []byte) bool {
	_, ok := scalar.Duration(text)
	return ok && len(text) > 3
}

func (c *column) readNumbers(decimal byte) {
	c.isWhole, c.hasCents = true, true
	currencies := map[string]int{}
	for i := range c.values {
		v := &c.values[i]
		amount := scalar.CutAmount([]byte(v.text))
		n, ok := amount.Value(decimal)
		if !ok {
			n, ok = scalar.Unambiguous(amount.Digits)
			c.needsDecimal = c.needsDecimal || isNumber([]byte(v.text), decimal)
		}
		if !ok {
			v.number = math.NaN()
			continue
		}
		v.number = n
		c.isWhole = c.isWhole && n == math.Trunc(n)
		c.hasCents = c.hasCents && math.Abs(n*100-math.Round(n*100)) < 1e-6
		hasZero := len(v.text) > 1 && v.text[0] == '0' && v.text[1]-'0' <= 9
		c.isPadded = c.isPadded || hasZero || v.text[0] == '+' && len(v.text) > 8 && n == math.Trunc(n)
		if currency := string(amount.Currency); currency != "" {
			if currencies[currency] == 0 {
				c.currencies = append(c.currencies, currency)
			}
			currencies[currency] += v.count
		}
	}
	slices.SortStableFunc(c.currencies, func(a, b string) int { return currencies[b] - currencies[a] })
	c.hasCents = c.hasCents && !c.isWhole
}

// findCountedTime takes a number for a time if its name says so, or if it has none and the times are recent.
func (c *column) findCountedTime() {
	const year = 365 * scalar.Day
	within := func(from, to int64) bool {
		return c.most(func(text []byte) bool {
			at, ok := scalar.Time(text, time.UTC)
			return ok && at > (from-1970)*year && at < (to-1970)*year
		})
	}
	low, high := c.bounds()
	switch {
	case c.isUnnamed && within(1995, 2040) && !c.isPadded:
	case !c.says(timeWords) || c.says(idWords) || c.says(usageWords) && !within(1995, 2040):
		return
	case within(1975, 2100):
	case low >= 197001 && high <= 209912 && c.isWhole:
		c.layouts = []string{"YYYYMM"}
	case low >= 10_000 && high < 25_000 && c.isWhole:
		c.layouts = []string{"days"}
	case low >= 25_000 && high < 60_000:
		c.layouts, c.since = []string{"days"}, "1899-12-30"
	default:
		return
	}
	c.kind = spec.TypeTime
}

func (c *column) findLayouts() {
	fewest := c.filled / 50
	for _, pattern := range dateLayouts {
		layout, _ := scalar.NewLayout(pattern, 0, time.UTC) // they are all valid
		misfits := 0
		for i := 0; i < c.distinct() && misfits <= fewest; i++ {
			if _, ok := layout.Time([]byte(c.values[i].text)); !ok {
				misfits += c.values[i].count
			}
		}
		if misfits < fewest {
			fewest, c.layouts = misfits, nil
		}
		if misfits == fewest && c.filled > 0 {
			c.kind, c.layouts = spec.TypeTime, append(c.layouts, pattern)
		}
	}
}

// bounds and sum are of a column of numbers.
func (c *column) bounds() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range c.values {
		if !math.IsNaN(v.number) {
			low, high = min(low, v.number), max(high, v.number)
		}
	}
	return low, high
}

func (c *column) sum() (sum float64) {
	for _, v := range c.values {
		if !math.IsNaN(v.number) {
			sum += v.number * float64(v.count)
		}
	}
	return sum
}

func (c *column) example() string { return "such as " + quoted(c.values[0].text) }

// hasOneWidth reports whether whole numbers all have the same three or more digits, as codes do and amounts do not.
func (c *column) hasOneWidth() bool {
	width := len(c.values[0].text)
	return c.isWhole && width >= 3 && c.most(func(text []byte) bool { return len(text) == width })
}

func (c *column) extent() string {
	low, high := c.bounds()
	if c.kind != spec.TypeNumber || low > high {
		return c.example()
	}
	return fmt.Sprintf("from %.12g to %.12g, in all %.12g", low, high, c.sum())
}

func (c *column) holdsEmails() bool {
	return c.most(func(text []byte) bool {
		_, domain, _ := strings.Cut(string(text), "@")
		return strings.Contains(domain, ".") && !strings.Contains(domain, " ")
	})
}
