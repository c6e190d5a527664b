package fold_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"shoal/internal/generate"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/paged"
)

// workload is a shard whose users have a history and a model, and the events that come next.
type workload struct {
	testing.TB
	plan   *aggregate.Plan
	folder *fold.Folder
	parts  paged.Memory
	heads  map[string][]byte
	next   []nextEvent
}

type nextEvent struct {
	user, head []byte
	events     fold.Events
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// newWorkload folds about history events for each user, and holds back the last fiftieth of them all.
func newWorkload(t testing.TB, job string, users, history int) *workload {
	s, records := recordsOf(t, job, users, users*history)
	plan, err := aggregate.Compile(s)
	check(t, err)
	var slots []string
	for _, segmentation := range s.Segmentations {
		slots = append(slots, segmentation.Name)
	}
	w := &workload{TB: t, plan: plan, folder: fold.New(plan, slots), heads: map[string][]byte{}}
	w.folder.Shard = fold.NewShard(&w.parts)

	decoder := plan.Source(0).NewDecoder()
	var batch fold.Batch
	for i := range users * history {
		record, err := decoder.Message(records(), math.MaxInt64)
		if err != nil {
			continue
		}
		at := aggregate.Position{Partition: 3, Offset: int64(1_000_000 + i), Timestamp: record.Time + 86_400_123_000}
		event, err := plan.Pack(nil, 0, record, at)
		check(t, err)
		if i >= users*history*49/50 {
			single := &fold.Batch{}
			single.Add(record.User, event)
			for user, events := range single.All() {
				w.next = append(w.next, nextEvent{user: user, events: events})
			}
			continue
		}
		batch.Add(record.User, event)
		w.folder.Clock = max(w.folder.Clock, record.Time)
		if (i+1)%(users*history/50) == 0 {
			w.commit(&batch)
		}
	}
	w.commit(&batch)
	w.fit(s)
	for i := range w.next {
		w.next[i].head = w.heads[string(w.next[i].user)]
	}
	return w
}

func (w *workload) commit(batch *fold.Batch) {
	for user, events := range batch.All() {
		w.apply(user, events)
	}
	batch.Reset()
}

func (w *workload) apply(user []byte, events fold.Events) *fold.Result {
	result, err := w.folder.Apply(user, w.heads[string(user)], events)
	check(w, err)
	if result.Changed {
		w.heads[string(user)] = slices.Clone(result.Row)
		w.parts.Store(user, result.Parts)
	}
	w.parts.Store(nil, w.folder.Shard.Unsaved())
	return result
}

// fit gives every user their segments.
func (w *workload) fit(s *spec.Spec) {
	sample := fold.NewSample(fold.SampleUsers, 1)
	for user, head := range w.heads {
		sample.OfferFrom(w.folder.Shard, []byte(user), head)
	}
	users, _, err := w.folder.Users(sample.Members())
	check(w, err)
	learner, err := learn.New(s, w.plan.Schema())
	check(w, err)
	check(w, w.folder.Use(learner.Refit(users, nil, w.folder.Clock).Set))
	w.folder.Version = w.folder.Clock
	for _, member := range sample.Members() {
		w.apply(member.User, fold.Events{})
	}
}

// meanSize is the bytes stored for a user, with their share of the keys that users have in common.
func (w *workload) meanSize() (row, shared int) {
	for user, head := range w.heads {
		row += len(head)
		for _, part := range w.parts.Parts([]byte(user)) {
			row += len(part.Data)
		}
	}
	for _, part := range w.parts.Parts(nil) {
		shared += len(part.Data)
	}
	return row / len(w.heads), shared / len(w.heads)
}

// recordsOf returns a job's spec, and a function that gives its records in turn.
func recordsOf(t testing.TB, job string, users, events int) (*spec.Spec, func() []byte) {
	if job == "usage" {
		return usageRecords(t, users)
	}
	s, err := spec.Preset(job)
	check(t, err)
	g, err := generate.New(job, generate.Options{Seed: 11, Users: users, Events: int64(events)})
	check(t, err)
	return s, func() []byte { return g.Next().Value }
}

func usageRecords(t testing.TB, users int) (*spec.Spec, func() []byte) {
	text, err := os.ReadFile("../../bench/stream/usage.yaml")
	check(t, err)
	s, err := spec.Parse("usage.yaml", text, nil)
	check(t, err)
	random, at := rand.New(rand.NewPCG(1, 1)), 1767225600
	return s, func() []byte {
		user := random.IntN(users)
		service := []string{"voice", "video", "music", "games"}[(user+random.IntN(2+user%3))%4]
		amount := func(i int) float64 { return float64(random.IntN(1000*(1+(user+3*i)%10))) / 100 }
		at++
		return fmt.Appendf(nil, `{"user_id":"u%d","at":%d,"service":%q,"amount":%v,"minutes":%v,"megabytes":%v}`,
			user, at, service, amount(0), amount(1), amount(2))
	}
}
