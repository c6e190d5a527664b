package fold_test

import (
	"fmt"
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

func ExampleFolder() {
	s, _ := spec.Parse("shop.yaml", []byte(shop), nil)
	plan, _ := aggregate.Compile(s)
	decoder := plan.Source(0).NewDecoder()
	var batch fold.Batch
	for _, amount := range []int{20, 15} {
		record, _ := decoder.Message(fmt.Appendf(nil, `{"user":"ana","at":"2026-03-01","amount":%d}`, amount), math.MaxInt64)
		event, _ := plan.Pack(nil, 0, record, aggregate.Position{})
		batch.Add(record.User, event)
	}

	folder := fold.New(plan, []string{"value"})
	for user, events := range batch.All() {
		result, _ := folder.Apply(user, nil, events)
		head := slices.Clone(result.Row) // what a worker would store
		_, values, _ := folder.Read(user, head)
		fmt.Printf("%s has spent %v\n", user, values.Numbers[0])
	}
	// Output: ana has spent 35
}
