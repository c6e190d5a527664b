package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Prediction is a number that is learned for each user from the events themselves: what an outcome will be
// over the days to come. Exactly one of ChanceOf and Expected is set.
type Prediction struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// Predicts the probability that this outcome is above zero.
	ChanceOf *Outcome `json:"chance_of,omitempty" yaml:"chance_of"`
	// Predicts the mean of this outcome. Give this key or `chance_of`.
	Expected *Outcome `json:"expected,omitempty" yaml:"expected"`
	// The horizon: how far to look ahead, from 1 to 731 whole days. Months and years are rounded to days.
	Within time.Duration `json:"within" yaml:"within"`
	// The only features to learn from, besides the outcome's own history. By default they are all the numbers and texts,
	// labels apart.
	Features []string `json:"features,omitempty" yaml:"features"`
}

// Outcome is a count or a sum of one source's events.
type Outcome struct {
	Origin `json:"-" yaml:"-"`
	// Either `count` or `sum`.
	Op Op `json:"op" yaml:"op"`
	// The source whose events count. It is needed when there are several.
	Source string `json:"source" yaml:"source"`
	// The field or expression to add up.
	Of string `json:"of,omitempty" yaml:"of"`
	// Counts only the events that meet a condition.
	Where string `json:"where,omitempty" yaml:"where"`
}

// Limits on predictions.
const (
	maxPredictions = 16
	longestHorizon = 731 * day
)

// Outcome returns what is predicted.
func (p *Prediction) Outcome() *Outcome { return cmp.Or(p.ChanceOf, p.Expected) }

// Days is the horizon. One given in months or years is rounded.
func (p *Prediction) Days() int { return int(p.Within.Round(day) / day) }

// Prediction returns the prediction with the given name, or nil.
func (s *Spec) Prediction(name string) *Prediction {
	for _, p := range s.Predictions {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// FeatureNames lists all that can be used as a feature: the features, and then the predictions.
func (s *Spec) FeatureNames() (names []string) {
	for _, f := range s.Features {
		names = append(names, f.Name)
	}
	for _, p := range s.Predictions {
		names = append(names, p.Name)
	}
	return names
}

func (s *Spec) checkPredictions() error {
	if len(s.Predictions) > maxPredictions {
		return s.Errorf("predictions", "there are %d predictions, and the limit is %d", len(s.Predictions), maxPredictions)
	}
	features := s.FeatureNames()[:len(s.Features)]
	for _, p := range s.Predictions {
		if err := p.check(features); err != nil {
			return err
		}
		if err := p.Outcome().check(s, p.Name); err != nil {
			return err
		}
	}
	return nil
}

func (p *Prediction) check(features []string) error {
	const month = 28 * day
	switch {
	case !identifier.MatchString(p.Name) || p.Name == "user":
		return p.Errorf("", "prediction name %q must be letters, digits and underscores, and not `user`", p.Name)
	case slices.Contains(features, p.Name):
		return p.Errorf("", "%q names both a feature and a prediction; rename one", p.Name)
	case (p.ChanceOf == nil) == (p.Expected == nil):
		return p.Errorf("", "prediction %s needs one of `chance_of` and `expected`, as in `chance_of: {op: count}`", p.Name)
	case p.Within == 0:
		return p.Errorf("", "prediction %s needs `within`, how far to look ahead, as in `within: 90d`", p.Name)
	case p.Within > longestHorizon || p.Within < month && p.Within%day != 0:
		return p.Errorf("within", "within must be a whole number of days, from 1 to %d", longestHorizon/day)
	}
	for _, name := range p.Features {
		if !slices.Contains(features, name) {
			return p.Errorf("features", "unknown feature %q%s", name, Hint(name, features))
		}
	}
	return nil
}

func (o *Outcome) check(s *Spec, name string) error {
	switch {
	case o.Op != Count && o.Op != Sum:
		return o.Errorf("op", "the outcome of %s needs `op: count` or `op: sum`; choose its events with `where`", name)
	case o.Op == Sum && o.Of == "":
		return o.Errorf("op", "the outcome of %s is a sum, and needs `of`, the field to add up", name)
	}
	o.Source = cmp.Or(o.Source, s.impliedSource(&Feature{Origin: o.Origin}))
	switch {
	case o.Source == "":
		sources := strings.Join(s.SourceNames(), ", ")
		return o.Errorf("source", "the outcome of %s needs `source`, as there are several: %s", name, sources)
	case s.Source(o.Source) == nil:
		return o.Errorf("source", "unknown source %q%s", o.Source, Hint(o.Source, s.SourceNames()))
	}
	return nil
}

// Size is a number of bytes, written as 256MB or 2GB.
type Size int64

const (
	megabyte         = 1_000_000
	defaultPanelSize = 256 * megabyte
)

// PanelSize is the memory that the panel may take.
func (s *Spec) PanelSize() int64 { return int64(cmp.Or(s.Panel, defaultPanelSize)) }

// MarshalText writes the size in megabytes.
func (s Size) MarshalText() ([]byte, error) {
	return append(strconv.AppendFloat(nil, float64(s)/megabyte, 'f', -1, 64), "MB"...), nil
}

// UnmarshalText reads a size in MB or GB.
func (s *Size) UnmarshalText(text []byte) error {
	match := countAndUnit.FindStringSubmatch(strings.ToLower(string(text)))
	if match != nil {
		n, _ := strconv.ParseFloat(match[1], 64) // too large gives Inf
		n *= map[string]float64{"mb": megabyte, "gb": 1000 * megabyte, "mib": 1 << 20, "gib": 1 << 30}[match[2]]
		if n >= megabyte && n <= 1e12 {
			*s = Size(math.Round(n))
			return nil
		}
	}
	return fmt.Errorf("%q is not a size from 1MB to 1000GB, such as 256MB", text)
}
