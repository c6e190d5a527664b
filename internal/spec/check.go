package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Limits on a spec.
const (
	maxSources  = 64
	maxFeatures = 2000
	maxPeriods  = 3660
	minInterval = 100 * time.Millisecond
)

var (
	// A name has no dot, so that shoal.NAME.changes cannot be another pipeline's topic, and no brace, which would end a
	// Redis hash tag.
	pipelineName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	identifier   = regexp.MustCompile(`^[\p{L}_][\p{L}\p{N}_]*$`)
)

func (s *Spec) check(read fileReader) error {
	if err := cmp.Or(s.checkSettings(), s.checkSucceeds()); err != nil {
		return err
	}
	for _, source := range s.Sources {
		if !pipelineName.MatchString(source.Name) {
			return source.Errorf("", "source name %q must be up to 64 letters, digits, hyphens and underscores", source.Name)
		}
		if err := source.check(read); err != nil {
			return err
		}
	}
	for _, f := range s.Features {
		if err := f.check(s); err != nil {
			return err
		}
		if err := s.takeTitle(f); err != nil {
			return err
		}
	}
	if err := s.checkSegmentations(); err != nil {
		return err
	}
	return s.checkReport()
}

func (s *Spec) checkSettings() error {
	_, zoneErr := loadZone(s.Timezone)
	switch {
	case s.Name == "":
		return s.Errorf("name", "the spec needs a `name`, which its topics and keys start with")
	case !pipelineName.MatchString(s.Name):
		return s.Errorf(
			"name",
			"name %q must be up to 64 letters, digits, hyphens and underscores, as topics and keys are named after it",
			s.Name,
		)
	case s.Interval < minInterval:
		return s.Errorf("interval", "interval must be at least %s", minInterval)
	case s.Shards == 0:
		return s.Errorf("shards", "%w", outOfRange(fieldOf[Spec]("Shards"), 0))
	case zoneErr != nil || s.Timezone == "Local":
		return s.Errorf("timezone", "unknown timezone %q; give an IANA name such as Europe/Lisbon", s.Timezone)
	case len(s.Sources) == 0 || len(s.Sources) > maxSources:
		return s.Errorf("sources", "the spec needs from 1 to %d `sources`", maxSources)
	case len(s.Features) == 0 || len(s.Features) > maxFeatures:
		return s.Errorf("features", "the spec needs from 1 to %d `features`", maxFeatures)
	}
	setDefaults(s, "clock")
	return nil
}

var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC, err
	}
	zones.Store(name, zone)
	return zone, nil
}

// Location returns the spec's time zone.
func (s *Spec) Location() *time.Location {
	zone, _ := loadZone(s.Timezone) // Parse has checked it
	return zone
}

// check covers what needs neither types nor the table of operations; aggregate.Compile does the rest.
func (f *Feature) check(s *Spec) error {
	if !identifier.MatchString(f.Name) || f.Name == "user" {
		return f.Errorf("", "feature name %q must be letters, digits and underscores, and not `user`", f.Name)
	}
	if f.Q != nil && f.Op != Quantile {
		return f.Errorf("q", "feature %q has `q`, which goes only with `op: quantile`", f.Name)
	}
	if f.Expr != "" {
		if f.Op != "" || f.Source != "" || f.Of != "" || f.Where != "" || f.By != "" || f.HalfLife != 0 ||
			f.Window != (Window{}) {
			return f.Errorf(
				"expr",
				"feature %q has `expr`, which combines other features and takes no other key; "+
					"use `of` for an expression over fields",
				f.Name,
			)
		}
		return nil
	}
	if f.Op == "" {
		return f.Errorf("op", "feature %q needs `op` or `expr`", f.Name)
	}
	switch f.Source = cmp.Or(f.Source, s.impliedSource(f)); {
	case f.Source == "":
		return f.Errorf(
			"source",
			"feature %q needs `source`, as there are several: %s",
			f.Name,
			strings.Join(s.SourceNames(), ", "),
		)
	case s.Source(f.Source) == nil:
		return f.Errorf("source", "unknown source %q%s", f.Source, Hint(f.Source, s.SourceNames()))
	}
	return nil
}

// impliedSource is the only source or, for an inherited feature, the only one that was inherited with it.
func (s *Spec) impliedSource(f *Feature) string {
	candidates := s.Sources
	if len(candidates) > 1 && f.File != s.File {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(source *Source) bool { return source.File != f.File })
	}
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0].Name
}

var countAndUnit = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *([a-z]+)$`)

var windowUnits = map[string]Unit{
	"h": Hours, "hour": Hours, "d": Days, "day": Days, "w": Weeks, "week": Weeks, "month": Months,
}

func parseWindow(text string) (Window, error) {
	if match := countAndUnit.FindStringSubmatch(text); match != nil {
		unit := windowUnits[strings.TrimSuffix(match[2], "s")]
		if n, err := strconv.Atoi(match[1]); err == nil && unit != "" && n >= 1 && n <= maxPeriods {
			return Window{Periods: n, Unit: unit}, nil
		}
	}
	return Window{}, fmt.Errorf(
		"%q is not a window: give 1 to %d hours, days, weeks or months, as in `6 months`",
		text,
		maxPeriods,
	)
}

const day = 24 * time.Hour

var durationUnits = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "min": time.Minute, "hour": time.Hour,
	"d": day, "day": day, "w": 7 * day, "week": 7 * day, "month": 30*day + 630*time.Minute, "year": 365*day + 6*time.Hour,
}

// ParseDuration reads a duration such as 90s, 1h30m, 7d or 2 weeks. A month is a twelfth of 365.25 days.
func ParseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	if match := countAndUnit.FindStringSubmatch(text); match != nil {
		n, _ := strconv.ParseFloat(match[1], 64) // too large gives Inf
		if unit, ok := durationUnits[strings.TrimSuffix(match[2], "s")]; ok && n*float64(unit) < 1<<62 {
			return time.Duration(n * float64(unit)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration such as 90s, 1h or 7d", text)
}
