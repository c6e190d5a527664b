package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/compare"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

var schema = feature.Schema{{Name: "spend"}}

// spenders spend 1 to 699 each.
func spenders() []feature.User {
	var users []feature.User
	for spend := 1; spend < 700; spend++ {
		values := feature.Values{Active: true, Numbers: []float64{float64(spend)}}
		users = append(users, feature.User{ID: fmt.Sprintf("u%03d", spend), Values: values})
	}
	return users
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newLearner(segmentations string) *learn.Learner {
	s := must(spec.Parse("shop.yaml", []byte(`
name: shop
sources: {orders: {topic: orders, user: user, time: at, fields: {amount: number}}}
features: {spend: {op: sum, of: amount}}
segmentations: {`+segmentations+`}`), nil))
	return must(learn.New(s, schema))
}

// preview compares the segmentation named tier.
func preview(live, candidate *assign.Set, slots []string) *compare.Diff {
	users := spenders()
	comparison := compare.New(
		compare.Side{Schema: schema, Slots: slots, Set: live},
		compare.Side{Schema: schema, Slots: slots, Set: candidate},
	)
	for i := range users {
		comparison.Add(users[i].ID, place(live, slots, &users[i]), place(candidate, slots, &users[i]))
	}
	return comparison.Result()
}

func place(set *assign.Set, slots []string, user *feature.User) compare.User {
	segments := make([]assign.ID, len(slots))
	must(set.Bind(schema, slots)).Assign(nil, &user.Values, segments, segments)
	return compare.User{Segments: segments, Values: &user.Values}
}

func bands(edges, names string) string {
	return "tier: {method: bands, features: [spend], edges: [" + edges + "], names: [" + names + "]}"
}

func TestThePreviewEqualsThePromotion(t *testing.T) {
	const (
		clusters = "tier: {features: [spend], k: 3, scale: none}"
		within   = ", within: {method: bands, split_by: tier, rules: {even: {when: spend % 2 == 0}, odd: {}}}"
	)
	three := bands("100, 500", "low, mid, high")
	cases := map[string]struct {
		live, candidate string
		// moved is that of the last segmentation, or -1 where any number would do.
		moved int64
	}{
		"named bands keep their ids by name": {three, bands("20, 110", "low, mid, high"), 470},
		"renamed bands keep their ids":       {three, bands("100, 500", "bronze, silver, gold"), 0},
		"a new name with new members is new": {three, bands("100, 400", "low, mid, top"), 300},
		"a band is added below":              {three, bands("10, 100, 500", "least, low, mid, high"), 9},
		"parts follow their band":            {three + within, bands("10, 100, 500", "least, low, mid, high") + within, 9},
		"bands become clusters":              {three, clusters, -1},
		"clusters multiply":                  {clusters, "tier: {features: [spend], k: 7, scale: none}", -1},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			users, slots := spenders(), []string{"tier"}
			if strings.Contains(c.live, "within") {
				slots = append(slots, "within")
			}
			live := newLearner(c.live).Refit(users, nil, 0).Set
			learner := newLearner(c.candidate)
			candidate := learner.Refit(users, nil, 0).Set
			diff := preview(live, candidate, slots)

			learner.Resume(live, nil)
			promoted, _ := learner.Promote(candidate, diff.Pairings(), 0)
			last, published := len(slots)-1, int64(0)
			before := must(live.Segments(schema, slots[last], users))
			after := must(promoted.Set.Segments(schema, slots[last], users))
			for i := range before {
				if before[i] != after[i] {
					published++
				}
			}
			previewed := diff.Segmentations[last].Moved
			if previewed != published || c.moved >= 0 && published != c.moved {
				t.Errorf("the preview moves %d users and the promotion %d, want %d", previewed, published, c.moved)
			}
		})
	}
}

func TestBandsStoredWithoutLabelsKeepTheirIDsByName(t *testing.T) {
	live := newLearner(bands("100, 500", "low, mid, high")).Refit(spenders(), nil, 0).Set
	for i := range live.Models[0].Segments {
		live.Models[0].Segments[i].Label = ""
	}
	candidate := newLearner(bands("20, 110", "low, mid, high")).Refit(spenders(), nil, 0).Set
	if moved := preview(live, candidate, []string{"tier"}).Segmentations[0].Moved; moved != 470 {
		t.Errorf("%d users move, want 470", moved)
	}
}

func Example() {
	live := newLearner(bands("500", "regular, vip")).Refit(spenders(), nil, 0).Set
	candidate := newLearner(bands("100", "regular, vip")).Refit(spenders(), nil, 0).Set
	for _, move := range preview(live, candidate, []string{"tier"}).Segmentations[0].Moves {
		fmt.Println(move.FromName, "to", move.ToName, move.Users, move.Same)
	}
	// Output:
	// regular to vip 400 false
	// regular to regular 99 true
	// vip to vip 200 true
}
