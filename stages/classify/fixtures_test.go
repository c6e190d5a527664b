package classify

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"shoal/internal/spec"
)

var (
	tiers = []string{"low", "medium", "high"}
	day   = (24 * time.Hour).Microseconds()
)

// crowd makes subscribers whose class shows in their video and chat usage, and not in their mail.
type crowd struct {
	random *rand.Rand
	made   int
	// noise is the deviation of the logarithm of usage, where classes are 1 apart.
	noise float64
}

func newCrowd(seed uint64) *crowd { return &crowd{random: rand.New(rand.NewPCG(seed, 0)), noise: 0.2} }

// draw returns new users, 70% low and 15% each of the others, with usage multiplied by scale.
func (c *crowd) draw(n int, scale float64, at int64) Examples {
	e := Examples{Table: Table{Columns: []string{"chat", "mail", "video"}}}
	for range n {
		tier := [20]int{14: 1, 15: 1, 16: 1, 17: 2, 18: 2, 19: 2}[c.random.IntN(20)]
		for _, level := range []float64{float64(tier), c.random.NormFloat64() / 2, float64(tier) + 5} {
			e.Values = append(e.Values, float32(scale*math.Exp(level+c.noise*c.random.NormFloat64())))
		}
		c.made++
		e.Labels = append(e.Labels, tiers[tier])
		e.Users = append(e.Users, fmt.Sprint("u", c.made))
		e.Times = append(e.Times, at)
	}
	return e
}

func join(a, b Examples) Examples {
	return Examples{
		Table:  Table{a.Columns, slices.Concat(a.Values, b.Values)},
		Labels: slices.Concat(a.Labels, b.Labels),
		Users:  slices.Concat(a.Users, b.Users),
		Times:  slices.Concat(a.Times, b.Times),
	}
}

// swapped exchanges medium and high.
func swapped(e Examples) Examples {
	e.Labels = slices.Clone(e.Labels)
	for i, label := range e.Labels {
		e.Labels[i] = map[string]string{"low": "low", "medium": "high", "high": "medium"}[label]
	}
	return e
}

func using(learner string) Options {
	return Options{Classifier: spec.Classifier{Learner: learner, Classes: tiers}, Seed: 1}
}

func mustFit(t *testing.T, e Examples, o Options) *Model {
	t.Helper()
	m, err := Fit(e, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func judge(m *Model, e Examples) Scores {
	s := Scores{Confusion: NewConfusion(len(m.Classes))}
	for i, p := range m.ProbabilitiesOf(e.Table) {
		s.Confusion[slices.Index(m.Classes, e.Labels[i])][LeastRisk(p, m.Costs)]++
	}
	s.Summarize()
	return s
}

func wantF(t *testing.T, m *Model, e Examples, least float64) {
	t.Helper()
	if s := judge(m, e); s.MacroF < least {
		t.Errorf("macro F is %.3f, want at least %g; confusion %v", s.MacroF, least, s.Confusion)
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func restored(t *testing.T, m *Model) (out *Model) {
	t.Helper()
	if err := json.Unmarshal([]byte(encode(t, m)), &out); err != nil {
		t.Fatal(err)
	}
	return out
}
