package spec_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"shoal/internal/spec"
)

const predicting = `
name: shop
panel: 1.5GB
sources:
  orders: {topic: orders, user: user, time: at, fields: {amount: number}}
features:
  spend: {op: sum, of: amount}
predictions:
  returns: {chance_of: {op: count}, within: 3 months}
segmentations:
  offer: {method: bands, features: [returns], costs: {missed_leaver: 3, needless_offer: 1}}
`

func parsePredicting(edits ...string) (*spec.Spec, error) {
	return spec.Parse("shop.yaml", []byte(strings.NewReplacer(edits...).Replace(predicting)), nil)
}

func TestCostsCutAChanceWhereTheRisksAreEqual(t *testing.T) {
	for key, want := range map[string][]any{
		"missed_leaver":  {0.75, "target"},
		"missed_outcome": {0.25, "leave alone"},
	} {
		s, err := parsePredicting("missed_leaver", key)
		if err != nil {
			t.Fatal(err)
		}
		if g := s.Segmentations[0]; !reflect.DeepEqual([]any{g.Edges[0], g.Names[0]}, want) {
			t.Errorf("%s gives the edges %v and the names %v", key, g.Edges, g.Names)
		}
	}
}

func TestPredictionsSurviveStorage(t *testing.T) {
	s, err := parsePredicting()
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := json.Marshal(s)
	var restored spec.Spec
	if err := json.Unmarshal(stored, &restored); err != nil {
		t.Fatal(err)
	}
	p := restored.Prediction("returns")
	if p.Days() != 91 || p.Outcome().Source != "orders" || restored.PanelSize() != 1.5e9 {
		t.Errorf("it was stored as %s", stored)
	}
}

func TestMistakesInPredictionsAreExplained(t *testing.T) {
	for _, c := range [][3]string{
		{"3 months", "36h", "shop.yaml:9: within must be a whole number of days"},
		{", within: 3 months", "", "needs `within`"},
		{"op: count", "op: mean, of: amount", "needs `op: count` or `op: sum`"},
		{"op: count", "op: sum", "needs `of`"},
		{"op: count", "op: count, source: order", `did you mean "orders"?`},
		{"op: count", "op: count, window: 7 days", `unknown key "window"`},
		{"  returns:", "  spend:", "names both a feature and a prediction"},
		{"within:", "features: [spent], within:", `did you mean "spend"?`},
		{"chance_of", "expected", "a prediction with `chance_of`"},
		{"needless_offer", "needless", "give two costs"},
		{"1.5GB", "256", "such as 256MB"},
	} {
		if _, err := parsePredicting(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q the error is %v", c[1], err)
		}
	}
}
