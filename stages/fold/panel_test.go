package fold_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/paged"
	"shoal/stages/panel"
)

const club = `
name: club
shards: 1
panel: 1MB
sources:
  orders: {topic: orders, user: user, time: at, fields: {amount: number}}
  labels: {topic: labels, user: user, time: at, fields: {label: text}}
features:
  spend: {source: orders, op: sum, of: amount, window: 10 days}
  label: {source: labels, op: last, of: label}
predictions:
  next: {expected: {source: orders, op: sum, of: amount}, within: 7d}
segmentations:
  class: {method: classifier, features: [spend], label: label}
`

// record is an order, or with no amount a label.
type record struct{ user, day, amount int }

// shard holds many users' rows, as a worker and Redis would.
type shard struct {
	*testing.T
	plan            *aggregate.Plan
	folder          *fold.Folder
	parts           paged.Memory
	heads, examples map[string][]byte
}

func newShard(t *testing.T, edits ...string) *shard {
	s := &shard{T: t, heads: map[string][]byte{}, examples: map[string][]byte{}}
	s.use(edits...)
	return s
}

func (s *shard) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shard) use(edits ...string) {
	parsed, err := spec.Parse("club.yaml", []byte(strings.NewReplacer(edits...).Replace(club)), nil)
	s.ok(err)
	s.plan, err = aggregate.Compile(parsed)
	s.ok(err)
	s.folder = fold.New(s.plan, nil)
	s.folder.Shard = fold.NewShard(&s.parts)
}

func (s *shard) pack(r record) aggregate.Event {
	const format = `{"user":"x","at":%d,"id":"%[1]d","amount":%d,"label":"a"}`
	text := fmt.Appendf(nil, format, day0/1e6+r.day*86400, r.amount)
	source := num.OneIf(r.amount == 0)
	decoded, err := s.plan.Source(source).NewDecoder().Message(text, math.MaxInt64)
	s.ok(err)
	event, err := s.plan.Pack(nil, source, decoded, aggregate.Position{})
	s.ok(err)
	return event
}

func (s *shard) commit(records []record, pack func(record) aggregate.Event) {
	for some := range slices.Chunk(records, 500) {
		var batch fold.Batch
		for _, r := range some {
			batch.Add(fmt.Append(nil, r.user), pack(r))
		}
		for user, events := range batch.All() {
			s.keep(s.folder.Apply(user, s.heads[string(user)], events))
		}
	}
}

func (s *shard) keep(result *fold.Result, err error) {
	s.ok(err)
	user := string(result.User)
	if len(result.Example) > 0 {
		s.examples[user] = slices.Clone(result.Example)
	}
	if result.Changed {
		s.parts.Store(result.User, result.Parts)
		s.heads[user] = slices.Clone(result.Row)
	}
	if result.Changed && len(result.Row) == 0 {
		delete(s.heads, user)
	}
}

func (s *shard) sweep(day int) {
	s.folder.Clock = day0 + int64(day)*aggregate.Day
	for user, head := range s.heads {
		s.keep(s.folder.Apply([]byte(user), head, fold.Events{}))
	}
}

func (s *shard) member(user string) fold.Member {
	return fold.Member{User: []byte(user), Row: s.heads[user], Shard: s.folder.Shard}
}

func (s *shard) model() string {
	var members []fold.Member
	for user := range s.heads {
		if panel.Admits([]byte(user), s.folder.PanelShare(s.folder.Timeline.Volume)) {
			members = append(members, s.member(user))
		}
	}
	models, _, err := s.folder.FitPredictions(s.Context(), members, nil)
	s.ok(err)
	text, err := json.Marshal(models)
	s.ok(err)
	return string(text)
}

func (s *shard) bytesInParts() (total int) {
	for user := range s.heads {
		for _, part := range s.parts.Parts([]byte(user)) {
			total += len(part.Data)
		}
	}
	return total
}

func orders(users, days int) (records []record) {
	random := rand.New(rand.NewPCG(1, 1))
	for day := range days {
		for user := range users {
			if random.IntN(4) <= user%4 {
				records = append(records, record{user, day, 1 + random.IntN(50)})
			}
		}
	}
	return records
}

func TestAFullPanelKeepsToItsBudgetInAnyOrder(t *testing.T) {
	records := orders(2500, 80)
	var models []string
	for range 2 {
		s := newShard(t)
		s.commit(records, s.pack)
		s.sweep(80)
		if size := s.bytesInParts(); size > 1e6 || size < 0.5e6 {
			t.Errorf("a panel of 1 MB takes %d bytes", size)
		}
		models = append(models, s.model())
		num.Shuffle(records, rand.New(rand.NewPCG(2, 2)))
	}
	if models[0] != models[1] || !strings.Contains(models[0], "boosted trees") {
		t.Errorf("the models differ, or lack trees: %.200s", models[0])
	}
}

func TestALateLabelOutsideThePanelMakesNoExample(t *testing.T) {
	s := newShard(t)
	s.folder.Timeline.Volume = 1 << 40
	s.commit([]record{{1, 1, 10}, {1, 2, 0}, {1, 9, 500}, {2, 1, 10}, {2, 9, 500}, {3, 1, 10}}, s.pack)
	s.commit([]record{{2, 2, 0}, {3, 2, 0}}, s.pack)
	for user, usable := range map[string]bool{"1": true, "2": false, "3": false} {
		examples, err := s.folder.Examples([]fold.Member{s.member(user)}, []fold.Member{{Row: s.examples[user]}})
		s.ok(err)
		if e := examples[0]; e.Active != usable || usable && e.Numbers[0] != 10 || e.Texts[0] != "a" {
			t.Errorf("the example of user %s is %+v", user, e)
		}
	}
}

func TestThePanelGoesWithItsUser(t *testing.T) {
	for name, end := range map[string]func(*shard){
		"erased":     func(s *shard) { s.keep(s.folder.Erase([]byte("0"), s.heads["0"])) },
		"long quiet": func(s *shard) { s.sweep(1000) },
		"not needed": func(s *shard) {
			s.use("predictions:\n  next", "#", "segmentations:\n  class", "#")
			s.sweep(1000)
		},
	} {
		s := newShard(t)
		s.commit(orders(1, 400), s.pack)
		s.sweep(420)
		if s.bytesInParts() == 0 {
			t.Fatal("a user who has lapsed is needed as an example")
		}
		end(s)
		if len(s.heads) > 0 || len(s.parts.Parts([]byte("0"))) > 0 {
			t.Errorf("%s: something is left", name)
		}
	}
}

func TestACarriedPanelLearnsAsAReplayDoes(t *testing.T) {
	edit := []string{"  label: {source", "  most: {source: orders, op: max, of: amount}\n  label: {source"}
	records := orders(200, 80)
	replayed, old := newShard(t, edit...), newShard(t)
	for _, s := range []*shard{replayed, old} {
		s.commit(records, s.pack)
		s.sweep(80)
	}
	carried := func(history []record) *shard {
		s := newShard(t, edit...)
		carry := aggregate.NewCarry(old.plan, s.plan, old.folder.Clock)
		carrier := fold.NewCarrier(carry, nil, nil, nil)
		for user, head := range old.heads {
			var err error
			s.heads[user], _, err = carrier.Row(old.folder.Shard, []byte(user), head)
			s.ok(err)
		}
		s.commit(history, func(r record) aggregate.Event { return carry.Added(nil, s.pack(r)) })
		s.sweep(80)
		return s
	}
	if !reflect.DeepEqual(carried(records).model(), replayed.model()) {
		t.Error("with the whole history, the model is not that of a replay")
	}
	if m := carried(records[len(records)/2:]).model(); !strings.Contains(m, "gamma-gamma alone") {
		t.Errorf("with half of the history, the model is %.200s", m)
	}
}
