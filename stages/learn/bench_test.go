package learn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

// wide returns a learner for 16 numbers, half of them with long tails, and users in ten groups.
func wide(b *testing.B, count int, k spec.K) (*learn.Learner, feature.Schema, []feature.User) {
	g, columns := &spec.Segmentation{Name: "s", K: k}, feature.Schema{}
	for j := range 16 {
		g.Features = append(g.Features, fmt.Sprint("f", j))
		columns = append(columns, feature.Column{Name: g.Features[j], Index: j})
	}
	random, users := rand.New(rand.NewPCG(1, 1)), make([]feature.User, count)
	for i := range users {
		users[i].Active = true
		for j := range columns {
			x := 2*math.Sin(float64(i%10*(j+1)*7)) + random.NormFloat64()
			if j%2 == 1 {
				x = math.Exp(x)
			}
			users[i].Numbers = append(users[i].Numbers, x)
		}
	}
	if err := g.Check(g.Features, nil); err != nil {
		b.Fatal(err)
	}
	learner, err := learn.New(&spec.Spec{Segmentations: []*spec.Segmentation{g}}, columns)
	if err != nil {
		b.Fatal(err)
	}
	return learner, columns, users
}

func BenchmarkAssign(b *testing.B) {
	learner, columns, users := wide(b, 1024, spec.ExactK(10))
	a, _ := learner.Refit(users, nil, 0).Set.Bind(columns, []string{"s"})
	ids := make([]assign.ID, len(users))
	for i := 0; b.Loop(); i = (i + 1) % len(users) {
		a.Assign(nil, &users[i].Values, ids[i:i+1], ids[i:i+1])
	}
}

func BenchmarkFirstFit(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		for _, k := range []spec.K{spec.ExactK(10), spec.AutoK} {
			name, _ := k.MarshalText()
			b.Run(fmt.Sprintf("users=%d/k=%s", count, name), func(b *testing.B) {
				learner, _, users := wide(b, count, k)
				for b.Loop() {
					learner.Resume(nil, nil)
					learner.Refit(users, nil, 0)
				}
			})
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	learner, _, users := wide(b, learn.BatchSize, spec.ExactK(10))
	learner.Refit(users, nil, 0)
	for b.Loop() {
		learner.Update(users, 0)
	}
}
