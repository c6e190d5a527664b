package learn_test

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/learn"
	"shoal/stages/prepare"
)

type purchase struct {
	day              time.Time
	quantity, amount float64
}

var cdnowSchema = feature.Schema{
	{Name: "recency"}, {Name: "frequency", Index: 1}, {Name: "amount", Index: 2}, {Name: "quantity", Index: 3},
}

func readCDNOW(t *testing.T) map[string][]purchase {
	file, err := os.Open(testenv.Data(t, "cdnow.txt"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	purchases, lines := map[string][]purchase{}, bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); {
		var customer, day string
		var p purchase
		if _, err = fmt.Sscan(lines.Text(), &customer, &day, &p.quantity, &p.amount); err == nil {
			p.day, err = time.Parse("20060102", day)
		}
		if err != nil {
			t.Fatal(err)
		}
		purchases[customer] = append(purchases[customer], p)
	}
	return purchases
}

func customersOn(day time.Time, ids []string, purchases map[string][]purchase) []feature.User {
	users := make([]feature.User, len(ids))
	for i, id := range ids {
		var last time.Time
		var count, amount, quantity float64
		for _, p := range purchases[id] {
			if p.day.After(day) {
				continue
			}
			count, amount, quantity = count+1, amount+p.amount, quantity+p.quantity
			if p.day.After(last) {
				last = p.day
			}
		}
		numbers := []float64{day.Sub(last).Hours() / 24, count, amount / count, quantity / count}
		users[i] = feature.User{ID: id, Values: feature.Values{Active: true, Numbers: numbers}}
	}
	return users
}

// costRatio compares the segments' sum of squares, in the week's own scaling, with that of a fit from scratch.
func costRatio(users []feature.User, segments []assign.ID) float64 {
	options := prepare.Options{Clip: spec.ClipIQR, Scale: spec.ScaleMinMax}
	encoder, _ := prepare.Fit(cdnowSchema, users, options, nil).Bind(cdnowSchema)
	x, _ := encoder.Matrix(users, nil)
	labels := make([]int32, len(segments))
	for i, id := range segments {
		labels[i] = int32(id)
	}
	means, _ := cluster.Means(x, labels, int(slices.Max(labels))+1)
	cost := 0.0
	for i, c := range labels {
		cost += matrix.SquaredDistance(x.Row(i), means.Row(int(c)))
	}
	return cost / cluster.Fit(x, 5, cluster.Options{Seed: 101}).Cost
}

// Run it with -v for the figures.
func TestAYearOfCDNOWIsCalm(t *testing.T) {
	g := &spec.Segmentation{
		Name:     "value",
		Features: []string{"recency", "frequency", "amount", "quantity"},
		K:        spec.ExactK(5),
		Clip:     spec.ClipIQR,
		Scale:    spec.ScaleMinMax,
	}
	if err := g.Check(g.Features, nil); err != nil {
		t.Fatal(err)
	}
	features := []*spec.Feature{{Name: "recency", Op: spec.DaysSinceLast}}
	learner, err := learn.New(&spec.Spec{Seed: 1, Features: features, Segmentations: []*spec.Segmentation{g}}, cdnowSchema)
	if err != nil {
		t.Fatal(err)
	}
	purchases := readCDNOW(t)
	ids := slices.Sorted(maps.Keys(purchases))
	earlier, current := make([]assign.ID, len(ids)), make([]assign.ID, len(ids))
	pending := make([]assign.Pending, len(ids))
	const weeks = 53
	changes, flips, mean, worst := 0, 0, 0.0, 0.0
	for week := range weeks {
		day := time.Date(1997, 7, 1+7*week, 0, 0, 0, 0, time.UTC)
		users, next := customersOn(day, ids, purchases), make([]assign.ID, len(ids))
		assigner, err := learner.Step(users, nil, day.UnixMicro()).Set.Bind(cdnowSchema, []string{"value"})
		if err != nil {
			t.Fatal(err)
		}
		for i := range users {
			assigner.Settle(nil, &users[i].Values, day.UnixMicro(), current[i:i+1], pending[i:i+1], next[i:i+1])
			if week > 0 && next[i] != current[i] {
				changes++
				if next[i] == earlier[i] {
					flips++
				}
			}
		}
		ratio := costRatio(users, next)
		earlier, current, mean, worst = current, next, mean+ratio/weeks, max(worst, ratio)
	}
	t.Logf("%d changes, %d flips; cost against a weekly refit: %.4f on average, %.4f at worst",
		changes, flips, mean, worst)
	if changes > 10_000 || flips > 50 || mean > 1.06 {
		t.Error("want at most 10,000 changes, 50 flips and 1.06 on average")
	}
}
