package learn_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

const specHead = `name: test
sources:
  events:
    topic: events
    user: user
    time: at
    fields: {amount: number, kind: text}
features:
  x: {op: sum, of: amount}
  y: {op: sum, of: amount}
  recency: {op: days_since_last}
  plan: {op: last, of: kind}
  label: {op: last, of: kind}
  items: {op: sum, of: amount, by: kind}
segmentations:
`

var schema = feature.Schema{
	{Name: "x"}, {Name: "y", Index: 1}, {Name: "recency", Index: 2},
	{Name: "plan", Kind: feature.Text}, {Name: "label", Kind: feature.Text, Index: 1},
	{Name: "items", Kind: feature.Vector},
}

// blob is a round group of users. Its taste picks their items and their label.
type blob struct {
	x, y  float64
	size  int
	taste int
}

var corners = []blob{{10, 10, 400, 0}, {30, 10, 300, 1}, {10, 30, 200, 2}}

func population(seed uint64, blobs ...blob) []feature.User {
	random := rand.New(rand.NewPCG(seed, 0))
	var users []feature.User
	for _, b := range blobs {
		for range b.size {
			u := point(b.x+random.NormFloat64(), b.y+random.NormFloat64())
			u.ID, u.Numbers[2] = fmt.Sprintf("u%05d", len(users)), 100*random.Float64()
			u.Texts = []string{[]string{"prepaid", "contract"}[len(users)%2], fmt.Sprint("class", b.taste)}
			for item := range 8 {
				if random.IntN(4) > 0 {
					value := float64(10*(item/2+1)) + random.Float64()
					u.Vectors[0] = append(u.Vectors[0], feature.Entry{Key: fmt.Sprintf("t%d-%d", b.taste, item), Value: value})
				}
			}
			users = append(users, u)
		}
	}
	return users
}

func point(x, y float64) feature.User {
	return feature.User{Values: feature.Values{
		Active:  true,
		Numbers: []float64{x, y, 0},
		Texts:   []string{"", ""},
		Vectors: make([][]feature.Entry, 1),
	}}
}

func examplesOf(users []feature.User) []feature.Example {
	var examples []feature.Example
	for i := 0; i < len(users); i += 5 {
		examples = append(examples, feature.Example{User: users[i]})
	}
	return examples
}

// rig drives a Learner, and checks after every call what must always hold.
type rig struct {
	*testing.T
	*learn.Learner
	set       *assign.Set
	at        int64
	announced map[string]bool
	log       []learn.Announcement
}

func parse(segmentations string) (*spec.Spec, error) {
	return spec.Parse("test.yaml", []byte(specHead+"  "+strings.ReplaceAll(segmentations, "\n", "\n  ")+"\n"), nil)
}

func newRig(t *testing.T, segmentations string) *rig {
	t.Helper()
	r := &rig{T: t, announced: map[string]bool{}}
	r.restart(segmentations, 1)
	return r
}

// restart continues in a new Learner from the Set's JSON alone.
func (r *rig) restart(segmentations string, seed uint64) {
	r.Helper()
	s, err := parse(segmentations)
	if err != nil {
		r.Fatal(err)
	}
	s.Seed = seed
	r.Learner, err = learn.New(s, schema)
	if err != nil {
		r.Fatal(err)
	}
	if r.set != nil {
		r.set = reread(r.T, r.set)
	}
	r.Resume(r.set, nil)
}

func marshal(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func reread(t *testing.T, set *assign.Set) *assign.Set {
	t.Helper()
	var copied assign.Set
	if err := json.Unmarshal([]byte(marshal(t, set)), &copied); err != nil {
		t.Fatal(err)
	}
	return &copied
}

func (r *rig) refit(users []feature.User) learn.Outcome {
	r.Helper()
	return r.take(func() learn.Outcome { return r.Refit(users, examplesOf(users), r.at) })
}

func (r *rig) update(users []feature.User) learn.Outcome {
	r.Helper()
	return r.take(func() learn.Outcome { return r.Update(users, r.at) })
}

func (r *rig) step(users []feature.User) learn.Outcome {
	r.Helper()
	return r.take(func() learn.Outcome { return r.Step(users, examplesOf(users), r.at) })
}

func (r *rig) must(out learn.Outcome, err error) learn.Outcome {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return r.take(func() learn.Outcome { return out })
}

func (r *rig) take(call func() learn.Outcome) learn.Outcome {
	r.Helper()
	r.at++
	before := marshal(r.T, r.set)
	out := call()
	if marshal(r.T, r.set) != before {
		r.Fatal("a published Set was changed in place")
	}
	if out.Changed != (out.Set != r.set) || out.Changed && r.set != nil && out.Set.Number <= r.set.Number {
		r.Fatal("Changed must mean a new Set with a higher number")
	}
	marshal(r.T, out.Announcements)
	for _, a := range out.Announcements {
		r.announced[a.Segmentation+a.Segment.String()] = a.Live
	}
	r.set, r.log = out.Set, append(r.log, out.Announcements...)
	if r.set == nil || len(r.set.Models) == 0 {
		return out
	}
	if err := r.set.Check(); err != nil {
		r.Fatal(err)
	}
	for _, m := range r.set.Models {
		names := map[string]bool{"": true}
		for _, segment := range m.Segments {
			if !r.announced[m.Segmentation+segment.ID.String()] || names[segment.Name] {
				r.Fatalf("%s %q was not announced as live, or its name is empty or repeated", segment.ID, segment.Name)
			}
			names[segment.Name] = true
		}
	}
	return out
}

// segments returns where the users are in the segmentation named s, starting from current if that is given.
func (r *rig) segments(users []feature.User, current ...assign.ID) []assign.ID {
	r.Helper()
	a, err := r.set.Bind(schema, []string{"s"})
	if err != nil {
		r.Fatal(err)
	}
	ids := make([]assign.ID, len(users))
	copy(ids, current)
	for i := range users {
		a.Assign([]byte(users[i].ID), &users[i].Values, ids[i:i+1], ids[i:i+1])
	}
	return ids
}

func (r *rig) segmentAt(x, y float64) assign.ID { return r.segments([]feature.User{point(x, y)})[0] }

func (r *rig) names() []string {
	var names []string
	for _, segment := range r.set.Model("s").Segments {
		names = append(names, segment.Name)
	}
	return names
}

// wantEvents checks the lineage announced since the last call, as in "split s4 [s1]".
func (r *rig) wantEvents(want ...string) {
	r.Helper()
	var got []string
	for _, a := range r.log {
		related := a.Into
		if a.Live {
			related = a.From
		}
		if a.Event != learn.Renamed {
			got = append(got, strings.TrimSuffix(fmt.Sprint(a.Event, " ", a.Segment, " ", related), " []"))
		}
	}
	r.log = nil
	if !slices.Equal(got, want) {
		r.Fatalf("announced %q, want %q", got, want)
	}
}

func (r *rig) wantNote(out learn.Outcome, part string) {
	r.Helper()
	if !strings.Contains(strings.Join(out.Notes, "\n"), part) {
		r.Fatalf("notes %q do not say %q", out.Notes, part)
	}
}

func distinct(ids []assign.ID) int { return len(slices.Compact(slices.Sorted(slices.Values(ids)))) }
