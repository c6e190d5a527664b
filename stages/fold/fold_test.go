package fold_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/changelog"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
)

const shop = `
name: shop
sources:
  orders: {topic: orders, user: user, time: at, fields: {amount: number}}
  labels: {topic: labels, user: user, time: at, fields: {label: text}}
features:
  spend: {source: orders, op: sum, of: amount, window: 10 days}
  label: {source: labels, op: last, of: label}
segmentations:
  value: {method: kmeans, features: [spend], k: 2, scale: none, settle: 0s}
  class: {method: classifier, features: [spend], label: label}
`

const day0 = 20_000 * aggregate.Day

// rig follows one user through a shard with no servers.
type rig struct {
	*testing.T
	plan    *aggregate.Plan
	learner *learn.Learner
	set     *assign.Set
	folder  *fold.Folder
	user    []byte
	row     []byte
	batch   fold.Batch
	example []byte
}

func newRig(t *testing.T) *rig {
	s, err := spec.Parse("shop.yaml", []byte(shop), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, user: []byte("a\"na\n")}
	r.plan, err = aggregate.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	r.learner, err = learn.New(s, r.plan.Schema())
	if err != nil {
		t.Fatal(err)
	}
	r.folder = fold.New(r.plan, []string{"value"})
	r.centres(10, 100)
	return r
}

func (r *rig) centres(low, high float64) {
	users := make([]feature.User, 200)
	for i := range users {
		spend := []float64{low, high}[i%2] + float64(i%5-2)/10
		users[i].ID = fmt.Sprintf("%03d", i)
		users[i].Values = feature.Values{Active: true, Numbers: []float64{spend}, Texts: []string{""}}
	}
	r.set = r.learner.Refit(users, nil, day0).Set
	if err := r.folder.Use(r.set); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) add(source, day int, field string) {
	text := fmt.Appendf(nil, `{"user":"x","at":%d,%s}`, day0/1e6+day*86400, field)
	record, err := r.plan.Source(source).NewDecoder().Message(text, math.MaxInt64)
	if err != nil {
		r.Fatal(err)
	}
	event, err := r.plan.Pack(nil, source, record, aggregate.Position{})
	if err != nil {
		r.Fatal(err)
	}
	r.batch.Add(r.user, event)
}

func (r *rig) order(day int, amount float64) { r.add(0, day, fmt.Sprint(`"amount":`, amount)) }

// commit folds the events so far at a clock, and wants that transcript of changes.
func (r *rig) commit(day int, want string) {
	r.Helper()
	r.folder.Clock = day0 + int64(day)*aggregate.Day
	r.batch.Touch(r.user)
	for user, events := range r.batch.All() {
		r.want(want)(r.folder.Apply(user, r.row, events))
	}
	r.batch.Reset()
}

func (r *rig) want(want string) func(*fold.Result, error) {
	return func(result *fold.Result, err error) {
		r.Helper()
		if err != nil {
			r.Fatal(err)
		}
		var got []string
		for i := range result.Changes {
			var m changelog.Message
			err := json.Unmarshal(r.folder.AppendChange(nil, &result.Changes[i]), &m)
			if err != nil || m.User != string(r.user) {
				r.Fatalf("%v: %+v", err, m)
			}
			got = append(got, fmt.Sprintf("%s>%s %s", r.level(m.From), r.level(m.To), m.Cause))
		}
		if result.Tombstone != 0 {
			got = append(got, "tombstone")
		}
		if strings.Join(got, ", ") != want {
			r.Fatalf("got %q, want %q", got, want)
		}
		if result.Changed {
			r.row = slices.Clone(result.Row)
		}
		if len(result.Example) > 0 {
			r.example = slices.Clone(result.Example)
		}
	}
}

func (r *rig) id(level string) assign.ID {
	segments := r.set.Model("value").Segments
	if segments[0].Typical[0] < segments[1].Typical[0] == (level == "low") {
		return segments[0].ID
	}
	return segments[1].ID
}

func (r *rig) level(id *string) string {
	switch {
	case id == nil:
		return ""
	case *id == r.id("low").String():
		return "low"
	}
	return "high"
}

func TestEachMoveHasItsCause(t *testing.T) {
	r := newRig(t)
	r.order(0, 54)
	r.commit(0, ">low first")
	r.order(1, 1.5) // just over the boundary, and within the margin
	r.commit(1, "")
	r.order(5, 10)
	r.commit(5, "low>high activity")
	r.centres(40, 130)
	r.commit(5, "high>low model")
	r.order(6, 60)
	r.commit(6, "low>high activity")
	r.commit(10, "high>low time")
	r.commit(16, "low> time, tombstone")
	r.commit(400, "") // until then, the panel keeps them for a late label
	if len(r.row) > 0 {
		t.Error("an expired row is kept")
	}
}

func TestErasedEventsStayGone(t *testing.T) {
	r := newRig(t)
	r.order(0, 100)
	r.commit(0, ">high first")
	r.folder.Erasures = r.folder.Erasures.Add(fold.NewErasure(r.user, day0+aggregate.Day))
	r.want("high> erased, tombstone")(r.folder.Erase(r.user, r.row))
	r.order(0, 100)
	r.commit(1, "")
	r.order(1, 100)
	r.order(2, 5)
	r.commit(2, ">low first")
}

func TestRestate(t *testing.T) {
	for name, c := range map[string]struct {
		heard        fold.Heard
		level        string
		whole, noRow bool
		want         string
	}{
		"our own record":             {heard: fold.Heard{Version: 1}, level: "high"},
		"a lost commit that agrees":  {heard: fold.Heard{Version: 7}, level: "high"},
		"a lost commit that differs": {heard: fold.Heard{Version: 7}, level: "low", want: "low>high resync"},
		"a late write after ours": {
			heard: fold.Heard{Version: 1, Overtaken: true}, level: "high", want: "high>high resync",
		},
		"only a late write":          {level: "high", want: "high>high resync"},
		"an older build that agrees": {level: "high", whole: true},
		"never published":            {heard: fold.Heard{Tombstone: true}, whole: true, want: ">high resync"},
		"a user who has no row": {
			heard: fold.Heard{Version: 7}, level: "low", noRow: true, want: "low> resync, tombstone",
		},
		"a tombstone, perhaps late":   {heard: fold.Heard{Version: 7, Tombstone: true}, noRow: true, want: "tombstone"},
		"a tombstone that comes last": {heard: fold.Heard{Version: 7, Tombstone: true}, noRow: true, whole: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if !c.noRow {
				r.order(0, 100)
				r.commit(0, ">high first")
			}
			if c.level != "" {
				c.heard.Segments = map[string]assign.ID{"value": r.id(c.level)}
			}
			r.folder.Version = 10
			r.want(c.want)(r.folder.Restate(r.user, r.row, c.heard, c.whole, changelog.Resync))
			version := c.heard.Version
			if c.want != "" {
				version = 11
			}
			if stored, _, err := r.folder.Read(r.user, r.row); err != nil || !c.noRow && stored.Version != version {
				t.Errorf("the row has version %d, and the topic %d (%v)", stored.Version, version, err)
			}
		})
	}
}

func TestAnExampleHasTheFeaturesOfItsLabelsTime(t *testing.T) {
	r := newRig(t)
	r.order(3, 500)
	r.add(1, 2, `"label":"light"`)
	r.order(1, 10)
	r.commit(3, ">high first")
	r.order(4, 500)
	r.commit(4, "")
	examples, err := r.folder.Examples([]fold.Member{{User: r.user, Row: r.row}}, []fold.Member{{Row: r.example}})
	if err != nil {
		t.Fatal(err)
	}
	example := examples[0]
	if err != nil || example.Numbers[0] != 10 || example.Texts[0] != "light" || example.At != day0+2*aggregate.Day {
		t.Errorf("%+v, %v", example, err)
	}
}

func TestTimelineIgnoresStrays(t *testing.T) {
	for name, c := range map[string]struct {
		later []int64
		want  int64
	}{
		"nothing more":                {nil, 299},
		"the next days":               {[]int64{300, 304}, 304},
		"a mistyped year":             {[]int64{2500}, 299},
		"several mistyped years":      {[]int64{900, 2500, 2501, 9000}, 299},
		"traffic after a long outage": {slices.Repeat([]int64{700}, 150), 700},
	} {
		t.Run(name, func(t *testing.T) {
			days := slices.Clone(c.later)
			for i := range int64(3000) {
				days = append(days, i%300)
			}
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(days), func(i, j int) { days[i], days[j] = days[j], days[i] })
			var shards [3]fold.Timeline
			for i, day := range days {
				shards[i%3].Observe(day * aggregate.Day)
			}
			var all, stored fold.Timeline
			for i := range shards {
				text, _ := shards[i].MarshalText()
				if err := stored.UnmarshalText(text); err != nil {
					t.Fatal(err)
				}
				all.Merge(&stored)
			}
			if got := all.Latest() / aggregate.Day; got != c.want {
				t.Errorf("day %d, want %d", got, c.want)
			}
		})
	}
}

func TestSampleIsTheSameInAnyOrder(t *testing.T) {
	draw := func(seed uint64) (users []string) {
		sample := fold.NewSample(50, 4)
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(2000) {
			sample.Offer(fmt.Append(nil, i%1000), nil)
		}
		for _, member := range sample.Members() {
			users = append(users, string(member.User))
		}
		return users
	}
	if a, b := draw(1), draw(2); len(slices.Compact(a)) != 50 || !slices.Equal(a, b) {
		t.Errorf("%v\n%v", a, b)
	}
}
