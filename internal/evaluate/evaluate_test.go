package evaluate

import (
	"fmt"
	"slices"
	"testing"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/stages/classify"
)

// noise has 300 users with the given number of equal rows each, and labels that nothing predicts.
func noise(repeats int) classify.Examples {
	random := random(1, "noise")
	e := classify.Examples{Table: classify.Table{Columns: []string{"a", "b", "c", "d"}}}
	for user := range 300 {
		row := []float32{random.Float32(), random.Float32(), random.Float32(), random.Float32()}
		label := []string{"x", "x", "y"}[user%3]
		for range repeats {
			e.Values = append(e.Values, row...)
			e.Labels = append(e.Labels, label)
			e.Users = append(e.Users, fmt.Sprint(user))
		}
	}
	return e
}

func protocol(t *testing.T, e classify.Examples, learner string) Protocol {
	t.Helper()
	p := Protocol{Options: classify.Options{Classifier: spec.Classifier{Learner: learner}, Seed: 1}, Folds: 5}
	if _, err := p.TakeClasses(e); err != nil {
		t.Fatal(err)
	}
	return p
}

func crossValidate(t *testing.T, e classify.Examples, p Protocol) classify.Scores {
	t.Helper()
	result, err := CrossValidate(t.Context(), e, p)
	if err != nil {
		t.Fatal(err)
	}
	tested := 0
	for _, count := range slices.Concat(result.CostSensitive.Confusion...) {
		tested += count
	}
	if tested != e.Len() {
		t.Errorf("%d of %d rows were tested", tested, e.Len())
	}
	return result.CostSensitive
}

func TestOnlyLeakyProtocolsLearnNoise(t *testing.T) {
	repeated, single := noise(6), noise(1)
	p := protocol(t, single, spec.LearnerKNN)
	grouped := crossValidate(t, repeated, p)
	repeated.Users, single.Users = nil, nil
	ungrouped := crossValidate(t, repeated, p)

	sizes := map[string]float64{"x": 1000, "y": 1000}
	before := crossValidate(t, SMOTE(single, sizes, 1), p)
	p.SMOTE = sizes
	within := crossValidate(t, single, p)
	if grouped.MacroF > 0.6 || within.MacroF > 0.6 || ungrouped.MacroF < 0.85 || before.MacroF < 0.75 {
		t.Errorf("macro F: grouped %.2f, ungrouped %.2f; SMOTE within folds %.2f, before the split %.2f",
			grouped.MacroF, ungrouped.MacroF, within.MacroF, before.MacroF)
	}
}

func TestFoldsShareTheClassesEvenly(t *testing.T) {
	e := noise(2)
	foldOf, _ := assignFolds(e, 10, random(1, "folds"))
	for label, rows := range rowsByLabel(e) {
		counts := make([]int, 10)
		for _, row := range rows {
			counts[foldOf[row]]++
		}
		if slices.Min(counts) != slices.Max(counts) {
			t.Errorf("%s is spread %v", label, counts)
		}
	}
}

func TestResamplingReachesTheAskedSizes(t *testing.T) {
	e := noise(1)
	thinned := rowsByLabel(Protocol{Thin: map[string]float64{"x": 80, "y": 20}}.resample(e))
	if len(thinned["x"]) != 200 || len(thinned["y"]) != 50 {
		t.Errorf("thinning left %d and %d", len(thinned["x"]), len(thinned["y"]))
	}

	line := classify.Examples{
		Table:  classify.Table{Columns: []string{"a", "b"}, Values: []float32{1, 2, 2, 4, 3, 6, 50, 0}},
		Labels: []string{"y", "y", "y", "x"},
	}
	grown := SMOTE(line, map[string]float64{"y": 40}, 1)
	for i := line.Len(); i < grown.Len(); i++ {
		if row := grown.Row(i); grown.Labels[i] != "y" || row[0] <= 1 || row[0] >= 3 || row[1] != 2*row[0] {
			t.Errorf("the new row %v is not between two of its class", row)
		}
	}
	if grown.Len() != 41 {
		t.Errorf("SMOTE gave %d rows", grown.Len())
	}
}

func load(t *testing.T, name string, roles Roles) classify.Examples {
	t.Helper()
	table, err := files.ReadTable(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	layout, err := NewLayout(table, roles)
	if err != nil {
		t.Fatal(err)
	}
	e, err := layout.Training(table)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestUnicaucaUnderTheHonestProtocolAndUnderGrowth(t *testing.T) {
	e := load(t, "unicauca-2019.csv", Roles{Label: "cluster", Group: "src_ip_numeric"})
	sizes := map[string]float64{"0": 5610, "1": 566, "2": 812}
	p := protocol(t, e, spec.LearnerSVM)

	ungrouped := e
	ungrouped.Users = nil
	history, err := DayByDay(
		t.Context(),
		SMOTE(ungrouped, sizes, 1),
		p,
		Calendar{Days: 10, Labelled: 0.05, Growth: 0.15, Shuffle: true},
	)
	if err != nil {
		t.Fatal(err)
	}
	if last := history.Days[8]; last.Retrained.MacroF < 0.9 || last.Frozen.MacroF > 0.85 {
		t.Errorf("day 10's macro F is %.3f retrained and %.3f frozen", last.Retrained.MacroF, last.Frozen.MacroF)
	}

	p.Thin = sizes
	if s := crossValidate(t, e, p); s.MacroF < 0.975 || s.MacroRecall < 0.975 {
		t.Errorf("macro recall %.3f, macro F %.3f", s.MacroRecall, s.MacroF)
	}
}
