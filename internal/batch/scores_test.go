package batch

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/describe"
)

// lapsedShop has customers who ordered a few times in half a year, and one who is still buying two years on.
func lapsedShop(t *testing.T, segmentation string) Job {
	random := rand.New(rand.NewPCG(1, 1))
	start := time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)
	orders := bytes.NewBufferString("user,at,amount\n")
	order := func(user, day int) {
		at := start.AddDate(0, 0, day).Format(time.DateOnly)
		fmt.Fprintf(orders, "u%d,%s,%.2f\n", user, at, 100*random.Float64())
	}
	for user := 1; user <= 1000; user++ {
		for range 1 + random.IntN(6) {
			order(user, random.IntN(180))
		}
	}
	for day := 0; day < 730; day += 3 {
		order(0, day)
	}
	text := `
name: shop
sources: {orders: {user: user, time: at, fields: {amount: number}}}
features:
  recency: {op: days_since_last}
  orders: {op: count}
  spend: {op: sum, of: amount}
  draw: {expr: 'bucket(user, "salt")'}
segmentations: {score: ` + segmentation + "}"
	return jobOn(must(spec.Parse("shop.yaml", []byte(text), nil)), writeFile(t, "orders.csv", orders.Bytes()))
}

func reportOf(t *testing.T, job Job) (*Run, *describe.Report) {
	job.Out = must(results.Create(t.TempDir(), "csv"))
	t.Cleanup(job.Out.Discard)
	run := must(Events(t.Context(), job))
	return run, must(run.Write(t.Context(), job.Out))
}

func TestScoresOfLongSilentUsersEndWhereTheEdgesPutThem(t *testing.T) {
	job := lapsedShop(t, "{method: bands, features: [recency, orders, spend], bins: 5}")
	job.Every = 14 * 24 * time.Hour
	run, _ := reportOf(t, job)
	model, assigner := run.Set.Models[0], must(run.Set.Bind(run.Schema, run.slots))
	wrong := 0
	err := run.users.newReader()(0, 1001, func(m member) {
		exact := make([]assign.ID, 1)
		assigner.Assign(m.id, m.values, exact, exact)
		held, right := model.Segment(m.held[0]).Scores, model.Segment(exact[0]).Scores
		if !slices.Equal(held, right) {
			wrong++
		}
	})
	if err != nil || wrong > 0 {
		t.Errorf("%d users hold a wrong score, a year after their last order: %v", wrong, err)
	}
}

func TestStabilityOfScoresIsThatOfTheirEdges(t *testing.T) {
	for _, features := range []string{"[recency, spend]", "[spend, draw]"} {
		job := lapsedShop(t, "{method: bands, bins: 3, features: "+features+"}")
		job.Every = 60 * 24 * time.Hour
		_, report := reportOf(t, job)
		if stability := report.Segmentations[0].Groups[0].Resample; !(stability > 0.7) {
			t.Errorf("scores of %s have a stability of %.2f", features, stability)
		}
	}
}
