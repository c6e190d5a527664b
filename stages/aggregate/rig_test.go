package aggregate_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/feature"
	"shoal/stages/paged"
)

const header = `
name: shop
timezone: America/Bogota
sources:
  orders:
    topic: orders
    user: user
    time: at
    id: {from: id, optional: true}
    updated: {from: updated, optional: true}
    fields:
      amount: {type: number, optional: true}
      channel: {type: text, optional: true}
      tags: {type: text, optional: true, split: "|"}
      status: {type: text, default: ok}
    where: status != "cancelled"
segmentations:
  all: {method: kmeans, features: [orders], k: 2}
features:
  orders: {op: count}
`

const everyOperation = `
  priced: {op: count, of: amount}
  spend: {op: sum, of: amount}
  web_spend: {op: sum, of: amount, where: channel == "web", window: 2 months}
  mean: {op: mean, of: amount}
  least: {op: min, of: amount}
  most: {op: max, of: amount, window: 2 weeks}
  first_amount: {op: first, of: amount}
  last_channel: {op: last, of: channel, window: 3 months}
  tenure: {op: days_since_first}
  recency: {op: days_since_last}
  days_active: {op: periods_active, window: 40 days}
  monthly: {op: per_period, of: amount, where: channel == "web", window: 6 months}
  heat: {op: count, half_life: 10d}
  warm_mean: {op: mean, of: amount, half_life: 10d}
  by_tag: {op: sum, of: amount, by: tags, window: 3 months}
  tag_count: {op: count, by: tags, window: 3 months}
  share: {expr: tag_mean / basket}
  tag_mean: {expr: by_tag / tag_count}
  basket: {expr: spend / orders}
  nothing: {expr: (spend - spend) / (orders - orders)}
`

func compile(t testing.TB, features string) *aggregate.Plan {
	t.Helper()
	plan, err := tryCompile(features)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func tryCompile(features string) (*aggregate.Plan, error) {
	s, err := spec.Parse("shop.yaml", []byte(header+strings.TrimPrefix(features, "\n")), nil)
	if err != nil {
		return nil, err
	}
	return aggregate.Compile(s)
}

func pack(t testing.TB, plan *aggregate.Plan, records ...string) (events []aggregate.Event) {
	t.Helper()
	decoder := plan.Source(0).NewDecoder()
	for order, record := range records {
		decoded, err := decoder.Message([]byte(`{"user":"ana",`+record+`}`), math.MaxInt64)
		if errors.Is(err, decode.ErrFiltered) {
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", record, err)
		}
		event, err := plan.Pack(nil, 0, decoded, aggregate.Position{Offset: int64(order)})
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, event)
	}
	return events
}

// foldInto stores the row again after every few events, as commits would.
func foldInto(t testing.TB, plan *aggregate.Plan, events []aggregate.Event, perCommit int, clock int64) (state []byte) {
	t.Helper()
	row := plan.NewRow()
	for commit := range slices.Chunk(events, perCommit) {
		err := row.Load(state)
		for _, e := range commit {
			err = errors.Join(err, row.Fold(e))
		}
		row.Expire(clock, math.MaxInt64)
		var appendErr error
		state, appendErr = row.Append(nil)
		must(t, errors.Join(err, appendErr))
	}
	return state
}

// features flattens a row's features: vectors as NAME[KEY], texts as NAME=TEXT. Missing ones are absent.
func features(t testing.TB, plan *aggregate.Plan, state []byte, clock int64) map[string]float64 {
	t.Helper()
	row := plan.NewRow()
	if err := row.Load(state); err != nil {
		t.Fatal(err)
	}
	return flatten(t, plan, row, clock)
}

func flatten(t testing.TB, plan *aggregate.Plan, row *aggregate.Row, clock int64) map[string]float64 {
	t.Helper()
	values, _, err := row.Derive(clock)
	if err != nil {
		t.Fatal(err)
	}
	flat := map[string]float64{}
	for _, column := range plan.Schema() {
		switch column.Kind {
		case feature.Number:
			if value := values.Numbers[column.Index]; !math.IsNaN(value) {
				flat[column.Name] = value
			}
		case feature.Text:
			flat[column.Name+"="+values.Texts[column.Index]] = 1
		case feature.Vector:
			for _, entry := range values.Vectors[column.Index] {
				flat[column.Name+"["+entry.Key+"]"] = entry.Value
			}
		}
	}
	return flat
}

func same(t testing.TB, got, want map[string]float64) {
	t.Helper()
	for name, w := range want {
		if g, ok := got[name]; !ok || math.Abs(g-w) > 1e-9*math.Abs(w) {
			t.Errorf("%s = %v (present: %v), want %v", name, g, ok, w)
		}
	}
	for name, g := range got {
		if _, ok := want[name]; !ok {
			t.Errorf("%s = %v, want it missing", name, g)
		}
	}
}

func at(t testing.TB, text string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// store keeps users' heads and parts as a shard does, and counts the bytes that pass.
type store struct {
	testing.TB
	plan   *aggregate.Plan
	row    *aggregate.Row
	memory paged.Memory
	shard  *paged.Shard
	heads  map[string][]byte

	read, written int
}

func newStore(t testing.TB, plan *aggregate.Plan) *store {
	s := &store{TB: t, plan: plan, row: plan.NewRow(), heads: map[string][]byte{}}
	s.shard = paged.NewShard(s)
	return s
}

func (s *store) Load(user []byte, numbers []uint32) ([][]byte, error) {
	values, err := s.memory.Load(user, numbers)
	for _, value := range values {
		s.read += len(value)
	}
	return values, err
}

// commit folds events into a user's row, calls each of also, and stores the row.
func (s *store) commit(user string, horizon int64, events []aggregate.Event, also ...func()) {
	s.Helper()
	must(s, s.row.Open(s.shard, []byte(user), s.heads[user]))
	for _, e := range events {
		must(s, s.row.Fold(e))
	}
	s.row.Expire(horizon, math.MaxInt64)
	for _, call := range also {
		call()
	}
	head, err := s.row.Append(nil)
	must(s, err)
	parts := s.row.Parts(nil)
	s.heads[user] = head
	s.written += len(head)
	for _, part := range parts {
		s.written += len(part.Data)
	}
	s.memory.Store([]byte(user), parts)
	s.memory.Store(nil, s.shard.Unsaved())
}

// features reads a user as another process would.
func (s *store) features(user string, clock int64) map[string]float64 {
	s.Helper()
	row := s.plan.NewRow()
	must(s, row.Open(paged.NewShard(s), []byte(user), s.heads[user]))
	return flatten(s, s.plan, row, clock)
}

func (s *store) size(user string) int {
	size := len(s.heads[user])
	for _, part := range s.memory.Parts([]byte(user)) {
		size += len(part.Data)
	}
	return size
}
