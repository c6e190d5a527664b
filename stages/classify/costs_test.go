package classify

import (
	"math"
	"testing"

	"shoal/internal/spec"
)

func TestLeastRiskChargesTheActualClassForBeingMissed(t *testing.T) {
	for _, c := range []struct {
		costs         spec.Costs
		probabilities []float64
		want          string
	}{
		{spec.Costs{}, []float64{0.8, 0.05, 0.15}, "low"},
		{spec.Costs{Missed: map[string]float64{"high": 10}}, []float64{0.8, 0.05, 0.15}, "high"},
		{spec.Costs{Missed: map[string]float64{"high": 10}}, []float64{0.9, 0.05, 0.05}, "low"},
		// When both far mistakes are dear, the class in between is the safe answer, although nobody thinks it likely.
		{
			spec.Costs{Matrix: map[string]map[string]float64{"low": {"high": 9}, "high": {"low": 9}}},
			[]float64{0.5, 0, 0.5}, "medium",
		},
		{spec.Costs{Matrix: map[string]map[string]float64{"high": {"low": 9}}}, []float64{0.7, 0, 0.3}, "high"},
	} {
		if got := tiers[LeastRisk(c.probabilities, CostMatrix(c.costs, tiers))]; got != c.want {
			t.Errorf("%v under %v gave %s, want %s", c.probabilities, c.costs, got, c.want)
		}
	}
}

func TestScoresOfAKnownConfusion(t *testing.T) {
	s := Scores{Confusion: [][]int{{8, 2, 0}, {1, 4, 0}, {0, 0, 0}}}
	s.Summarize()
	got := []float64{s.Recall[0], s.Precision[1], s.F[0], s.MacroRecall, s.MacroF}
	want := []float64{0.8, 4. / 6, 16. / 19, 0.8, (16./19 + 8./11) / 2}
	for i := range got {
		if math.Abs(got[i]-want[i]) > 1e-12 {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestCostsSteerOverlappingClasses(t *testing.T) {
	users := newCrowd(2)
	users.noise = 0.8
	train, test := users.draw(2000, 1, 0), users.draw(4000, 1, 0)
	under := func(change func(*Options)) Scores {
		o := using(spec.LearnerSVM)
		change(&o)
		return judge(mustFit(t, train, o), test)
	}
	equal := under(func(o *Options) { o.Costs.Missed = map[string]float64{"low": 1} })
	dear := under(func(o *Options) { o.Costs.Missed = map[string]float64{"medium": 10} })
	forF := under(func(*Options) {})
	forRecall := under(func(o *Options) { o.Goal = spec.GoalMacroRecall })
	floored := under(func(o *Options) { o.RecallFloor = map[string]float64{"high": 0.97} })

	if dear.Recall[1] < equal.Recall[1]+0.3 {
		t.Errorf("a cost of 10 took medium's recall from %.3f to only %.3f", equal.Recall[1], dear.Recall[1])
	}
	if forF.MacroF <= max(equal.MacroF, dear.MacroF, forRecall.MacroF) ||
		forRecall.MacroRecall <= max(equal.MacroRecall, forF.MacroRecall) {
		t.Errorf("searched costs miss their goals: macro F %.3f against %.3f, macro recall %.3f against %.3f",
			forF.MacroF, equal.MacroF, forRecall.MacroRecall, equal.MacroRecall)
	}
	if forF.Recall[2] > 0.9 || floored.Recall[2] < 0.94 || floored.Recall[0] < 0.6 {
		t.Errorf("recall is %v without a floor, and %v with one of 0.97 for high", forF.Recall, floored.Recall)
	}
}

func TestTheMarginHoldsOnlyCloseCalls(t *testing.T) {
	p := mustFit(t, newCrowd(1).draw(400, 1, 0), using(spec.LearnerSVM)).NewPredictor()
	at := func(level float64) []float32 {
		return []float32{float32(math.Exp(level)), 1, float32(math.Exp(level + 5))}
	}
	level := 0.0
	for p.Classify(at(level), -1, 0) == 0 {
		level += 0.0005
	}
	if held, moved := p.Classify(at(level), 0, 0.1), p.Classify(at(1), 0, 0.1); held != 0 || moved != 1 {
		t.Errorf("a low user just over the boundary became %s, and one far over it %s", tiers[held], tiers[moved])
	}
}
