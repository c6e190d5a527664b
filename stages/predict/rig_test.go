package predict

import (
	"math/rand/v2"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/stages/feature"
)

// shopper is a made-up user, with one number and one text that never change.
type shopper struct {
	values  feature.Values
	history History
}

var shopperSchema = feature.Schema{{Name: "noise"}, {Name: "plan", Kind: feature.Text}}

// shoppers lets n users live for that many days. amount says what one spends on a day.
func shoppers(n int, days int32, habit func(random *rand.Rand, plan string) func(day int32) float64) []shopper {
	random, users := rand.New(rand.NewPCG(1, 2)), make([]shopper, n)
	for i := range users {
		plan := []string{"basic", "gold"}[i%2]
		users[i].values = feature.Values{Active: true, Numbers: []float64{random.Float64()}, Texts: []string{plan}}
		amount := habit(random, plan)
		for day := range days {
			users[i].history = users[i].history.Add(day, int64(amount(day)*UnitsInOne))
		}
	}
	return users
}

// fickle users buy at rates of their own, until they leave.
func fickle(random *rand.Rand, _ string) func(int32) float64 {
	rate, price, leaves := random.ExpFloat64()/20, 10+40*random.Float64(), int32(400*random.ExpFloat64())
	return func(day int32) float64 {
		if day == 0 || day < leaves && random.Float64() < rate {
			return price
		}
		return 0
	}
}

func chanceWithin(days int) *spec.Prediction {
	within := time.Duration(days) * 24 * time.Hour
	return &spec.Prediction{Name: "returns", ChanceOf: &spec.Outcome{Op: spec.Count}, Within: within}
}

func expectedWithin(days int) *spec.Prediction {
	p := chanceWithin(days)
	p.ChanceOf, p.Expected = nil, &spec.Outcome{Op: spec.Sum, Of: "amount"}
	return p
}

func examplesOf(p *spec.Prediction, users []shopper, until int32) *Examples {
	e := NewExamples(p, shopperSchema, until)
	for i := range users {
		for k := range e.Days() {
			e.Add(k, &users[i].values, users[i].history)
		}
	}
	return e
}

func fit(t testing.TB, p *spec.Prediction, users []shopper, until int32) *Model {
	t.Helper()
	m, err := Fit(t.Context(), examplesOf(p, users, until), 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}
