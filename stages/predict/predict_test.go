package predict

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/internal/num"
	"shoal/internal/spec"
)

func TestPredictionsAreCalibratedOnTheFuture(t *testing.T) {
	users := shoppers(3000, 240, fickle)
	for _, p := range []*spec.Prediction{chanceWithin(30), expectedWithin(30)} {
		m := fit(t, p, users, 200)
		v := examplesOf(p, users, 200).validate(m, 0)
		if !v.BeatsBaseRate || *v.AUC <= *v.RecencyAUC || math.Abs(v.Predicted/v.Actual-1) > 0.1 {
			t.Errorf("%s: %s", m.Report.Kind, v.verdict())
		}
		if top := v.Deciles[0]; math.Abs(top.Predicted/top.Actual-1) > 0.15 || top.Lift < 1.5 {
			t.Errorf("%s: the top decile is %+v", m.Report.Kind, top)
		}
		if len(m.Report.Validations) != 2 || m.Report.Validations[0].EndedOn != date(200) || m.Report.Alarms != nil {
			t.Errorf("%s: the report is %+v", m.Report.Kind, m.Report)
		}
	}
}

func TestLaterOutcomesChangeNoModel(t *testing.T) {
	users := shoppers(500, 240, fickle)
	whole, _ := json.Marshal(fit(t, expectedWithin(30), users, 150))
	for i := range users {
		users[i].history = users[i].history.Between(-1, 150)
	}
	cut, _ := json.Marshal(fit(t, expectedWithin(30), users, 150))
	if string(whole) != string(cut) {
		t.Error("the model depends on what came after its cut-off")
	}
}

func TestValidationJudgesTheModelOfItsDay(t *testing.T) {
	users, p := shoppers(500, 240, fickle), chanceWithin(30)
	then := examplesOf(p, users, 170).validate(fit(t, p, users, 170), 0)
	reported := fit(t, p, users, 200).Report.Validations[0]
	if *reported.Brier != *then.Brier || reported.Predicted != then.Predicted {
		t.Errorf("reported: %s\nin truth: %s", reported.verdict(), then.verdict())
	}
}

func TestPartnerAnswersBeforeAHorizonHasPassed(t *testing.T) {
	m := fit(t, chanceWithin(90), shoppers(500, 40, fickle), 39)
	if m.Trees != nil || m.Report.Mean < 0.3 || !strings.Contains(m.Report.Verdict, "Not checked yet") {
		t.Errorf("the report is %+v", m.Report)
	}
}

func TestTooLittleHistoryIsExplained(t *testing.T) {
	_, err := Fit(t.Context(), examplesOf(chanceWithin(90), shoppers(500, 1, fickle), 0), 1)
	if err == nil || !strings.Contains(err.Error(), "too little history") {
		t.Errorf("the error is %v", err)
	}
}

func TestPureChanceIsNoBetterThanTheBaseRate(t *testing.T) {
	users := shoppers(2000, 200, func(random *rand.Rand, _ string) func(int32) float64 {
		return func(int32) float64 { return num.Indicator(random.Float64() < 0.02) }
	})
	r := fit(t, chanceWithin(30), users, 199).Report
	if !strings.Contains(r.Verdict, "no better than the base rate") || len(r.Alarms) != 1 {
		t.Errorf("the verdict is %q, with alarms %v", r.Verdict, r.Alarms)
	}
}

func TestOutcomeThatNeverRepeatsIsLearnedFromFeatures(t *testing.T) {
	users := shoppers(2000, 200, func(random *rand.Rand, plan string) func(int32) float64 {
		cancels := int32(random.ExpFloat64() * map[string]float64{"basic": 200, "gold": 5000}[plan])
		return func(day int32) float64 { return num.Indicator(day == cancels) }
	})
	m := fit(t, chanceWithin(30), users, 199)
	if m.Partner != nil || *m.Report.Validations[0].AUC < 0.75 || m.Report.Drivers[0].Input != "plan" {
		t.Errorf("%s\n%v", m.Report.Verdict, m.Report.Drivers)
	}
}

func TestOutcomeMayBeNegative(t *testing.T) {
	users := shoppers(600, 120, func(random *rand.Rand, plan string) func(int32) float64 {
		return func(int32) float64 { return random.NormFloat64() + map[string]float64{"basic": -2, "gold": 1}[plan] }
	})
	v := fit(t, expectedWithin(7), users, 119).Report.Validations[0]
	if worst := v.Deciles[9]; math.Abs(worst.Predicted-worst.Actual) > 2 || worst.Actual > -12 {
		t.Errorf("the last decile is %+v", worst)
	}
}

func TestOneWildAmountLeavesOtherUsersPredictionsAlone(t *testing.T) {
	p := expectedWithin(30)
	clean := fit(t, p, shoppers(1000, 200, fickle), 199).Report
	for _, wild := range []Day{{190, -2147483648}, {190, 2147483647}, {120, 9999999}} {
		users := shoppers(1000, 200, fickle)
		users[7].history = users[7].history.Add(wild.Number, wild.Units*UnitsInOne)
		r := fit(t, p, users, 199).Report
		if !(math.Abs(r.Mean/clean.Mean-1) < 0.03) || !r.Validations[0].BeatsBaseRate {
			t.Errorf("with %v, the mean goes from %v to %v. %s", wild, clean.Mean, r.Mean, r.Verdict)
		}
	}
}

func TestATextThatIsOneUsersAloneStaysOutOfTheModel(t *testing.T) {
	users := shoppers(200, 100, fickle)
	users[0].values.Texts[0] = "ana@example.com"
	if values := fit(t, chanceWithin(30), users, 99).Inputs[1].Values; !slices.Equal(values, []string{"gold", "basic"}) {
		t.Errorf("the model holds %v", values)
	}
}

func TestCollapseRaisesAlarms(t *testing.T) {
	users := shoppers(2000, 170, fickle)
	var kinds []string
	for _, alarm := range fit(t, chanceWithin(30), users, 200).Report.Alarms {
		kinds = append(kinds, alarm.Kind)
	}
	if !slices.Contains(kinds, "drift") || !slices.Contains(kinds, AlarmAccuracy) {
		t.Errorf("the alarms are %v", kinds)
	}
}

func TestStoredModelScoresAlikeWithoutAllocating(t *testing.T) {
	users := shoppers(500, 200, fickle)
	m, restored := fit(t, expectedWithin(30), users, 199), &Model{}
	stored, _ := json.Marshal(m)
	if err := json.Unmarshal(stored, restored); err != nil {
		t.Fatal(err)
	}
	first, _ := m.Bind(shopperSchema)
	second, err := restored.Bind(shopperSchema)
	if err != nil {
		t.Fatal(err)
	}
	summarizer, summary := NewSummarizer(30), make([]float64, SummaryWidth)
	for _, u := range users {
		summarizer.Summarize(summary, u.history, 199)
		if a, b := first.Predict(&u.values, summary), second.Predict(&u.values, summary); a != b || !(a >= 0) {
			t.Fatalf("%v became %v", a, b)
		}
	}
	if n := testing.AllocsPerRun(10, func() { second.Predict(&users[0].values, summary) }); n > 0 {
		t.Errorf("a prediction allocates %v times", n)
	}
	if _, err := restored.Bind(shopperSchema[:1]); err == nil {
		t.Error("the model was bound without one of its features")
	}
}

func BenchmarkPredict(b *testing.B) {
	users := shoppers(5000, 200, fickle)
	for _, p := range []*spec.Prediction{chanceWithin(30), expectedWithin(30)} {
		m := fit(b, p, users, 199)
		scorer, _ := m.Bind(shopperSchema)
		summarizer, summary := NewSummarizer(30), make([]float64, SummaryWidth)
		b.Run(m.Report.Kind, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				u := &users[i%len(users)]
				summarizer.Summarize(summary, u.history, 199)
				scorer.Predict(&u.values, summary)
			}
		})
	}
}
