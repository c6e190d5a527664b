package fold_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/paged"
)

// BenchmarkPredictionCost decodes, folds and scores events of the stream benchmark's job, one to a commit.
func BenchmarkPredictionCost(b *testing.B) {
	usage, err := os.ReadFile("../../bench/stream/usage.yaml")
	if err != nil {
		b.Fatal(err)
	}
	const prediction = `predictions:
  returns: {chance_of: {op: count}, within: 2d}
segmentations:
  risk: {method: bands, rules: {impossible: {when: returns > 1}, possible: {}}}
`
	b.Run("without", func(b *testing.B) { benchmarkUsage(b, string(usage)) })
	b.Run("with", func(b *testing.B) {
		benchmarkUsage(b, strings.Replace(string(usage), "segmentations:\n", prediction, 1))
	})
}

// benchmarkUsage gives each user a dozen events over two weeks to learn from, and then times further ones.
func benchmarkUsage(b *testing.B, text string) {
	const users, learned = 20_000, 12 * 20_000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s, err := spec.Parse("usage.yaml", []byte(text), nil)
	check(err)
	plan, err := aggregate.Compile(s)
	check(err)
	var slots []string
	for _, g := range s.Segmentations {
		slots = append(slots, g.Name)
	}
	var parts paged.Memory
	folder, decoder := fold.New(plan, slots), plan.Source(0).NewDecoder()
	folder.Shard = fold.NewShard(&parts)
	members := make([]fold.Member, users)
	for i := range members {
		members[i] = fold.Member{User: fmt.Append(nil, "u", i), Shard: folder.Shard}
	}
	random, records := rand.New(rand.NewPCG(1, 1)), make([][]byte, 2*learned)
	for i := range records {
		const record = `{"user_id":"u","at":%d,"service":"voice","amount":%d.25,"minutes":3.5,"megabytes":80.75}`
		records[i] = fmt.Appendf(nil, record, day0/1e6+5*i, random.IntN(50))
	}
	var batch fold.Batch
	var event aggregate.Event
	apply := func(record []byte) {
		m := &members[random.IntN(users)]
		decoded, err := decoder.Message(record, math.MaxInt64)
		check(err)
		event, err = plan.Pack(event[:0], 0, decoded, aggregate.Position{})
		check(err)
		batch.Reset()
		batch.Add(m.User, event)
		folder.Clock = event.Time()
		for user, events := range batch.All() {
			result, err := folder.Apply(user, m.Row, events)
			check(err)
			parts.Store(user, result.Parts)
			m.Row = append(m.Row[:0], result.Row...)
		}
	}
	for _, record := range records[:learned] {
		apply(record)
	}
	check(folder.Use(fitAll(b, plan, folder, members)))
	for i := 0; b.Loop(); i++ {
		apply(records[learned+i%learned])
	}
}

func fitAll(b *testing.B, plan *aggregate.Plan, folder *fold.Folder, members []fold.Member) *assign.Set {
	learner, err := learn.New(plan.Spec(), plan.Schema())
	if err != nil {
		b.Fatal(err)
	}
	models, _, err := folder.FitPredictions(b.Context(), members, nil)
	if err != nil || folder.UsePredictions(models) != nil {
		b.Fatal("the prediction cannot be fitted or used: ", err)
	}
	users, _, err := folder.Users(members)
	if err != nil {
		b.Fatal(err)
	}
	learner.UsePredictions(models)
	return learner.Refit(users, nil, folder.Clock).Set
}
