package classify

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/spec"
)

var nan = float32(math.NaN())

func forEachLearner(t *testing.T, check func(*testing.T, Options)) {
	for _, learner := range spec.Learners {
		t.Run(learner, func(t *testing.T) { check(t, using(learner)) })
	}
	quadratic := using(spec.LearnerSVM)
	quadratic.Degree = 2
	t.Run("quadratic svm", func(t *testing.T) { check(t, quadratic) })
}

func TestEveryLearnerPassesTheSharedChecks(t *testing.T) {
	users := newCrowd(1)
	train, test := users.draw(400, 1, 0), users.draw(600, 1, 0)
	forEachLearner(t, func(t *testing.T, o Options) {
		m := mustFit(t, train, o)
		before := encode(t, m)
		wantF(t, m, test, 0.95)

		copied := restored(t, m)
		if encode(t, copied) != before ||
			!reflect.DeepEqual(copied.ProbabilitiesOf(test.Table), m.ProbabilitiesOf(test.Table)) {
			t.Error("the model changed on its way through JSON")
		}
		p := m.NewPredictor()
		for _, row := range [][]float32{test.Row(0), {nan, nan, nan}, {0, 0, 0}, {math.MaxFloat32, -math.MaxFloat32, 1e-40}} {
			if got := p.Probabilities(row); !(math.Abs(floats.Sum(got)-1) < 1e-6) || floats.Min(got) < 0 {
				t.Errorf("the probabilities of %v are %v", row, got)
			}
		}
		if n := testing.AllocsPerRun(20, func() { p.Classify(test.Row(1), 0, 0.1) }); n > 0 {
			t.Errorf("classifying allocates %v times", n)
		}
		if encode(t, m) != before {
			t.Error("predicting changed the model")
		}
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
		if encode(t, mustFit(t, train, o)) != before {
			t.Error("the same seed gave another model on more threads")
		}
		if m.Importance[1] > 0.05 || m.Typical[2][2] < 5*m.Typical[0][2] {
			t.Errorf("mail should not matter, and high users should watch more: %v, %v", m.Importance, m.Typical)
		}
	})
}

func TestEveryLearnerCopesWithAwkwardColumns(t *testing.T) {
	e := Examples{Table: Table{Columns: []string{"constant", "missing", "gappy", "huge", "tiny", "signal"}}}
	for i := range 60 {
		gappy := float32(i % 7)
		if i%3 == 0 {
			gappy = nan
		}
		e.Values = append(e.Values, 5, nan, gappy, Cell(float64(i%5-2)*1e300), float32(i%11)*1e-42, float32(i%2*10-5))
		e.Labels = append(e.Labels, tiers[i%2])
	}
	forEachLearner(t, func(t *testing.T, o Options) {
		wantF(t, restored(t, mustFit(t, e, o)), e, 1) // and no user is put in the class that has no examples

		blank := e
		blank.Table = Table{[]string{"constant"}, make([]float32, e.Len())}
		if p := mustFit(t, blank, o).NewPredictor().Probabilities([]float32{0}); !(math.Abs(floats.Sum(p)-1) < 1e-6) {
			t.Errorf("with nothing to go on, the probabilities are %v", p)
		}
		lone := e
		lone.Users = slices.Repeat([]string{"one user"}, e.Len())
		restored(t, mustFit(t, lone, o))
	})
}

func TestEveryLearnerTakesManyClasses(t *testing.T) {
	random, e := rand.New(rand.NewPCG(1, 1)), Examples{Table: Table{Columns: []string{"x", "y"}}}
	for i := range 360 {
		e.Values = append(e.Values, float32(i%3)+random.Float32()/2, float32(i/3%3)+random.Float32()/2)
		e.Labels = append(e.Labels, fmt.Sprint(i%9))
	}
	forEachLearner(t, func(t *testing.T, o Options) {
		o.Classes, o.Bags = nil, 5
		wantF(t, mustFit(t, e.Pick(num.Sequence[int](270)), o), e.Pick(num.Sequence[int](360)[270:]), 0.95)
	})
}

// ring has its classes inside and outside a circle, which no line parts.
func ring(n int, seed uint64) Examples {
	random, e := rand.New(rand.NewPCG(seed, 0)), Examples{Table: Table{Columns: []string{"x", "y"}}}
	for range n {
		x, y := random.NormFloat64(), random.NormFloat64()
		e.Values = append(e.Values, float32(x), float32(y))
		e.Labels = append(e.Labels, tiers[int(num.Indicator(x*x+y*y > 1.4))])
	}
	return e
}

func TestCurvedBoundariesNeedAKernelOrAnotherLearner(t *testing.T) {
	train, test, o := ring(600, 1), ring(1000, 2), using(spec.LearnerSVM)
	if f := judge(mustFit(t, train, o), test).MacroF; f > 0.8 {
		t.Errorf("a linear SVM scored %.3f on a ring", f)
	}
	o.Degree = 2
	wantF(t, mustFit(t, train, o), test, 0.98)
	wantF(t, mustFit(t, train, using(spec.LearnerAuto)), test, 0.96)
}

func TestAutoKeepsToItsBudget(t *testing.T) {
	train, o := ring(600, 1), using(spec.LearnerAuto)
	free := mustFit(t, train, o)
	o.Budget = time.Duration(free.Nanoseconds / 2)
	if tight := mustFit(t, train, o); tight.Nanoseconds > float64(o.Budget) {
		t.Errorf("%s takes %.0f ns, over a budget of %v", tight.Learner, tight.Nanoseconds, o.Budget)
	}
}

func TestHeldOutScoresAreNotFooledByRepeatedUsers(t *testing.T) {
	random, e := rand.New(rand.NewPCG(1, 1)), Examples{Table: Table{Columns: []string{"x"}}}
	for user := range 200 {
		x, label := random.Float32(), tiers[random.IntN(2)]
		for range 5 {
			e.Values, e.Labels, e.Users = append(e.Values, x), append(e.Labels, label), append(e.Users, fmt.Sprint(user))
		}
	}
	if f := mustFit(t, e, using(spec.LearnerKNN)).Scores.MacroF; f > 0.65 {
		t.Errorf("random labels scored %.3f held out", f)
	}
}

func TestOldExamplesFade(t *testing.T) {
	users := newCrowd(1)
	e := join(swapped(users.draw(900, 1, 0)), users.draw(450, 1, 300*day))
	wantF(t, mustFit(t, e, using(spec.LearnerTree)), users.draw(500, 1, 0), 0.95)
}

func TestPruningRemovesTestsThatOnlyFitNoise(t *testing.T) {
	rows := num.Sequence[int32](16)
	c := &gainRatio{classOf: make([]uint8, 16), draws: slices.Repeat([]uint8{1}, 16), counts: make([]int32, 2)}
	c.classOf[15] = 1
	// Quinlan's own example: leaves of 6, 9 and 1 right cases predict 3.273 errors, and one leaf fewer.
	got := c.pessimisticErrors(rows[:6]) + c.pessimisticErrors(rows[6:15]) + c.pessimisticErrors(rows[15:])
	if math.Abs(got-3.273) > 0.001 {
		t.Errorf("the leaves predict %.3f errors, want 3.273", got)
	}
	if !c.prunes(rows, [][]int32{rows[:6], rows[6:15], rows[15:]}) {
		t.Error("one odd case kept its own leaf")
	}
	copy(c.classOf[8:], slices.Repeat([]uint8{1}, 8))
	if c.prunes(rows, [][]int32{rows[:8], rows[8:]}) {
		t.Error("a perfect split was pruned")
	}
}

func TestRegressionTreeFitsStepsAndMissingValues(t *testing.T) {
	table, target := Table{Columns: []string{"noise", "x"}}, []float64(nil)
	for i := range 300 {
		x, y := float32(i%100), 1e9+10*num.Indicator(i%100 >= 40)
		if i%10 == 0 {
			x, y = nan, 1e9-7
		}
		table.Values, target = append(table.Values, float32(i*37%11), x), append(target, y)
	}
	tree := FitRegressionTree(table, target, 5)
	for x, want := range map[float32]float64{12.5: 1e9, 77.5: 1e9 + 10, nan: 1e9 - 7} {
		if got := tree.Predict([]float32{3, x}); math.Abs(got-want) > 1e-3 {
			t.Errorf("at %v the tree gives %v, want %v", x, got, want)
		}
	}
}

func TestDamagedModelsAreRefused(t *testing.T) {
	train := newCrowd(1).draw(100, 1, 0)
	forEachLearner(t, func(t *testing.T, o Options) {
		text := encode(t, mustFit(t, train, o))
		for old, edit := range map[string]string{`"bags":10`: `"bags":11`, `"chat",`: ``, `"members":[`: `"members":[{},`} {
			if err := json.Unmarshal([]byte(strings.Replace(text, old, edit, 1)), new(Model)); err == nil {
				t.Errorf("replacing %s with %s went unnoticed", old, edit)
			}
		}
	})
}

func FuzzModelsThatLoadCanClassify(f *testing.F) {
	train := newCrowd(1).draw(40, 1, 0)
	for i, learner := range append(spec.Learners[1:], spec.LearnerSVM) {
		o := using(learner)
		o.Bags, o.Degree = 3, 1+i/5
		m, _ := Fit(train, o)
		text, _ := json.Marshal(m)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var m *Model
		if json.Unmarshal(text, &m) == nil && m != nil {
			if class := m.NewPredictor().Classify(make([]float32, len(m.Columns)), -1, 0); class < 0 || class >= len(m.Classes) {
				t.Errorf("class %d of %d", class, len(m.Classes))
			}
		}
	})
}
