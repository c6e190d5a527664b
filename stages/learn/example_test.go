package learn_test

import (
	"fmt"

	"shoal/stages/assign"
	"shoal/stages/learn"
)

// A Learner makes a Set from a sample, and an Assigner applies it to one user at a time.
func Example() {
	s, _ := parse("size: {method: bands, features: [x], edges: [20], names: [small, large], settle: 2d}")
	learner, _ := learn.New(s, schema)
	set := learner.Refit(population(1, corners...), nil, 0).Set
	assigner, _ := set.Bind(schema, []string{"size"})

	segments, pending := make([]assign.ID, 1), make([]assign.Pending, 1)
	for days, x := range []float64{5, 25, 26, 27} {
		user := point(x, 0)
		assigner.Settle([]byte("ana"), &user.Values, int64(days)*day.Microseconds(), segments, pending, segments)
		fmt.Println(set.Name("size", segments[0]), pending[0].Waiting())
	}
	// Output:
	// small false
	// small true
	// small true
	// large false
}
