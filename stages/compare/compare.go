// Package compare tells how two generations of a pipeline differ, user by user.
package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

const (
	// tolerance is the relative difference within which two sums count as equal.
	tolerance    = 1e-9
	keptExamples = 3
)

// Side is one generation.
type Side struct {
	Name   string
	Schema feature.Schema
	Slots  []string
	Set    *assign.Set
}

// User is a user on one side. The zero User has no row there.
type User struct {
	Segments []assign.ID
	Values   *feature.Values
}

// Diff is the result of a comparison.
type Diff struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Users are in either generation. OnlyFrom and OnlyTo have features in just one.
	Users    int64 `json:"users"`
	OnlyFrom Count `json:"only_from"`
	OnlyTo   Count `json:"only_to"`
	// Features lists those that both have and that differ for some user.
	Features        []FeatureDiff  `json:"features"`
	AddedFeatures   []string       `json:"added_features,omitempty"`
	RemovedFeatures []string       `json:"removed_features,omitempty"`
	Segmentations   []Segmentation `json:"segmentations"`
	// FeaturesAgree is the audit's verdict: the same users, with the same values for every shared feature,
	// and clocks that agree.
	FeaturesAgree bool `json:"features_agree"`
	// The features are compared at the later clock, so a wrong clock shows only here.
	FromClock   time.Time `json:"from_clock,omitzero"`
	ToClock     time.Time `json:"to_clock,omitzero"`
	ClocksAgree bool      `json:"clocks_agree"`

	pairings map[string]learn.Pairing
}

// Pairings returns what the segments were matched by. A promotion that is given it does what the Diff shows.
func (d *Diff) Pairings() map[string]learn.Pairing { return d.pairings }

// SetClocks adds the two generations' clocks to the verdict. While events flow, one is always a little ahead.
func (d *Diff) SetClocks(from, to time.Time) {
	d.FromClock = from
	d.ToClock = to
	d.ClocksAgree = from.Sub(to).Abs() <= time.Hour
	d.FeaturesAgree = d.FeaturesAgree && d.ClocksAgree
}

// Count is a number of users, with the first few in order of id.
type Count struct {
	Users    int64    `json:"users"`
	Examples []string `json:"examples,omitempty"`
}

// FeatureDiff counts the users for whom a feature differs.
type FeatureDiff struct {
	Feature string `json:"feature"`
	Count
}

// Segmentation is the matrix of moves in one segmentation.
type Segmentation struct {
	Name string `json:"name"`
	// Moved counts the users outside the cells that are Same.
	Moved int64  `json:"moved"`
	Moves []Move `json:"moves"`
}

// Move is one cell of the matrix. The two sides number their segments independently, and 0 is no segment.
type Move struct {
	From     assign.ID `json:"from"`
	FromName string    `json:"from_name"`
	To       assign.ID `json:"to"`
	ToName   string    `json:"to_name"`
	// Same says that the two are one segment, so that a promotion would publish no change for these users.
	Same bool `json:"same"`
	Count
}

// Comparison gathers a Diff.
type Comparison struct {
	from, to Side
	diff     Diff
	shared   []sharedFeature
	matrices []*matrix
}

type sharedFeature struct {
	from, to feature.Column
	differs  Count
}

type matrix struct {
	name     string
	from, to int // slots, or -1
	cells    map[[2]assign.ID]*Count
}

// New starts a comparison.
func New(from, to Side) *Comparison {
	c := &Comparison{from: from, to: to, diff: Diff{From: from.Name, To: to.Name, Features: []FeatureDiff{}}}
	for _, column := range from.Schema {
		if other, ok := to.Schema.Find(column.Name); ok {
			c.shared = append(c.shared, sharedFeature{from: column, to: other})
		} else {
			c.diff.RemovedFeatures = append(c.diff.RemovedFeatures, column.Name)
		}
	}
	for _, column := range to.Schema {
		if _, ok := from.Schema.Find(column.Name); !ok {
			c.diff.AddedFeatures = append(c.diff.AddedFeatures, column.Name)
		}
	}
	for i, name := range slices.Concat(from.Slots, to.Slots) {
		if i < len(from.Slots) || !slices.Contains(from.Slots, name) {
			c.matrices = append(c.matrices, &matrix{
				name:  name,
				from:  slices.Index(from.Slots, name),
				to:    slices.Index(to.Slots, name),
				cells: map[[2]assign.ID]*Count{},
			})
		}
	}
	return c
}

func (c *Count) add(user string) {
	c.Users++
	at, _ := slices.BinarySearch(c.Examples, user)
	if at < keptExamples {
		c.Examples = slices.Insert(c.Examples, at, strings.Clone(user))
		c.Examples = c.Examples[:min(len(c.Examples), keptExamples)]
	}
}

func (u User) active() bool { return u.Values != nil && u.Values.Active }

func (u User) segment(slot int) assign.ID {
	if slot < 0 || slot >= len(u.Segments) {
		return 0
	}
	return u.Segments[slot]
}

// Add compares one user, and keeps nothing of its arguments.
func (c *Comparison) Add(user string, from, to User) {
	switch {
	case from.active() && to.active():
		for i := range c.shared {
			f := &c.shared[i]
			if !f.equal(from.Values, to.Values) {
				f.differs.add(user)
			}
		}
	case from.active():
		c.diff.OnlyFrom.add(user)
	case to.active():
		c.diff.OnlyTo.add(user)
	}
	if from.active() || to.active() {
		c.diff.Users++
	}
	for _, m := range c.matrices {
		cell := [2]assign.ID{from.segment(m.from), to.segment(m.to)}
		if cell != [2]assign.ID{} {
			if m.cells[cell] == nil {
				m.cells[cell] = &Count{}
			}
			m.cells[cell].add(user)
		}
	}
}

func (f *sharedFeature) equal(from, to *feature.Values) bool {
	switch {
	case f.from.Kind != f.to.Kind:
		return false
	case f.from.Kind == feature.Number:
		return near(from.Numbers[f.from.Index], to.Numbers[f.to.Index])
	case f.from.Kind == feature.Text:
		return from.Texts[f.from.Index] == to.Texts[f.to.Index]
	}
	return slices.EqualFunc(from.Vectors[f.from.Index], to.Vectors[f.to.Index], func(a, b feature.Entry) bool {
		return a.Key == b.Key && near(a.Value, b.Value)
	})
}

func near(a, b float64) bool {
	return math.Abs(a-b) <= tolerance*max(math.Abs(a), math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
}

// Result returns the Diff of all users added.
func (c *Comparison) Result() *Diff {
	diff := c.diff
	for _, f := range c.shared {
		if f.differs.Users > 0 {
			diff.Features = append(diff.Features, FeatureDiff{f.from.Name, f.differs})
		}
	}
	diff.FeaturesAgree = len(diff.Features) == 0 && diff.OnlyFrom.Users == 0 && diff.OnlyTo.Users == 0
	diff.pairings = c.pairings()
	ids := learn.Preview(c.from.Set, c.to.Set, diff.pairings)
	for _, m := range c.matrices {
		if len(m.cells) > 0 {
			diff.Segmentations = append(diff.Segmentations, c.moves(m, ids[m.name]))
		}
	}
	return &diff
}

func (c *Comparison) pairings() map[string]learn.Pairing {
	pairings := map[string]learn.Pairing{}
	for _, m := range c.matrices {
		var p learn.Pairing
		for cell, count := range m.cells {
			p.Live = append(p.Live, cell[0])
			p.Candidate = append(p.Candidate, cell[1])
			p.Users = append(p.Users, int(count.Users))
		}
		pairings[m.name] = p
	}
	return pairings
}

// moves lists a matrix's cells by the segment that they leave, the largest first. promoted holds the id that
// each segment of the second side would have on the first.
func (c *Comparison) moves(m *matrix, promoted map[assign.ID]assign.ID) Segmentation {
	cells := slices.SortedFunc(maps.Keys(m.cells), func(a, b [2]assign.ID) int {
		return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(m.cells[b].Users, m.cells[a].Users), cmp.Compare(a[1], b[1]))
	})
	s := Segmentation{Name: m.name}
	for _, cell := range cells {
		from, to := cell[0], cell[1]
		move := Move{
			From:     from,
			FromName: c.from.Set.Name(m.name, from),
			To:       to,
			ToName:   c.to.Set.Name(m.name, to),
			Same:     from != 0 && promoted[to] == from,
			Count:    *m.cells[cell],
		}
		if !move.Same {
			s.Moved += move.Users
		}
		s.Moves = append(s.Moves, move)
	}
	return s
}
