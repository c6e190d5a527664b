package spec

import (
	"strings"
	"testing"
)

func classifierWith(options string) (*Classifier, error) {
	s, err := Parse("ott.yaml", []byte("extends: ott\nsegmentations:\n  consumption:\n    "+options), nil)
	if err != nil {
		return nil, err
	}
	return &s.Segmentations[len(s.Segmentations)-1].Classifier, nil
}

func TestCostsAreReadInEachForm(t *testing.T) {
	for options, want := range map[string][2]float64{
		"costs: auto":                 {1, 1},
		"costs: {high: 10}":           {10, 10},
		"costs: {high: {low: 7}}":     {7, 1},
		"recall_floor: {medium: 0.9}": {1, 1},
	} {
		c, err := classifierWith(options)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]float64{
			c.Costs.Of("high", "low"),
			c.Costs.Of("high", "medium"),
		}; got != want || c.Costs.Of("low", "high") != 1 ||
			c.Costs.Auto() != (want[0] == 1) {
			t.Errorf("%s gave %+v", options, c.Costs)
		}
	}
}

func TestWrongClassifierOptionsAreNamedWithTheirLine(t *testing.T) {
	for options, want := range map[string]string{
		"costs: cheap":              "write auto",
		"costs: [1, 10, 10]":        "write auto",
		"costs: {vip: 10}":          `names "vip"`,
		"costs: {high: .nan}":       "must be from 0",
		"costs: {high: {high: 2}}":  "a right answer costs 0",
		"recall_floor: {high: 95}":  "from 0 to 1",
		"learner: jungle":           "unknown learner",
		"bags: 1":                   "bags must be",
		"classes: [low, low, high]": "a name of its own",
	} {
		if _, err := classifierWith(
			options,
		); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), "ott.yaml:4") {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
}
