package bgnbd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// The parameters and the customer are those of the worked example in Fader and Hardie's note 4, in weeks.
func ExampleTiming_Purchases() {
	cdnow := Timing{R: 0.243, Alpha: 4.414, A: 0.793, B: 2.426}
	fmt.Printf("%.2f\n", cdnow.Purchases(Customer{Repeats: 2, Last: 30.43, Age: 38.86}, 39))
	// Output: 1.23
}

func TestFitsRecoverTheParametersAndTheFuture(t *testing.T) {
	const age, horizon = 300, 90
	timing, spend := Timing{R: 0.8, Alpha: 20, A: 1, B: 5}, Spend{P: 6, Q: 4, Gamma: 15}
	random := rand.New(rand.NewPCG(1, 1))
	gamma := func(shape, rate float64) float64 { return distuv.Gamma{Alpha: shape, Beta: rate, Src: random}.Rand() }
	customers := make([]Customer, 10_000)
	var returned, spent float64
	for i := range customers {
		rate, scale := gamma(timing.R, timing.Alpha), gamma(spend.Q, spend.Gamma)
		leaves := distuv.Beta{Alpha: timing.A, Beta: timing.B, Src: random}.Rand()
		c, later := Customer{Age: age, Mean: gamma(spend.P, scale)}, 0.0
		for at := random.ExpFloat64() / rate; at < age+horizon; at += random.ExpFloat64() / rate {
			if at < age {
				c.Repeats, c.Last = c.Repeats+1, at
				c.Mean += (gamma(spend.P, scale) - c.Mean) / (c.Repeats + 1)
			} else {
				later += gamma(spend.P, scale)
			}
			if random.Float64() < leaves {
				break
			}
		}
		customers[i], returned, spent = c, returned+math.Min(math.Ceil(later), 1), spent+later
	}

	fittedTiming, fittedSpend := FitTiming(customers), FitSpend(customers)
	var returns, spends float64
	for _, c := range customers {
		returns += fittedTiming.Chance(c, horizon)
		spends += fittedTiming.Purchases(c, horizon) * fittedSpend.Value(c)
	}
	for name, pair := range map[string][2]float64{
		"r": {fittedTiming.R, timing.R}, "alpha": {fittedTiming.Alpha, timing.Alpha},
		"a": {fittedTiming.A, timing.A}, "b": {fittedTiming.B, timing.B},
		"p": {fittedSpend.P, spend.P}, "q": {fittedSpend.Q, spend.Q},
		"returns": {returns, returned}, "spend": {spends, spent},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.12 {
			t.Errorf("%s is %.3f, and should be near %.3f", name, pair[0], pair[1])
		}
	}
}

func TestCustomersWhoNeverMissADayGetFiniteAnswers(t *testing.T) {
	customers := make([]Customer, 100)
	for i := range customers {
		customers[i] = Customer{Repeats: 3000, Last: 3000, Age: 3000, Mean: 1}
	}
	timing, c := FitTiming(customers), customers[0]
	chance, amount := timing.Chance(c, 700), timing.Purchases(c, 700)*FitSpend(customers).Value(c)
	if !(chance > 0.99 && math.Abs(amount-700) < 20) {
		t.Errorf("the chance is %v, and the amount %v", chance, amount)
	}
}
