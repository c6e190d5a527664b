// Package affinity finds which shows are alike, from how the same ads fare on them, and
// predicts how an ad will fare on a show where it has not run.
//
// An ad is a user, and a show is a key of that user's sparse vector. Nothing else depends on
// the trade: with the two swapped it finds alike ads, and with ratings it finds alike films.
package affinity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits that bound a model's size, whatever its input.
const (
	// MaxShows is how many shows a model holds; those with the fewest ads are left out.
	MaxShows = 20_000
	// MaxNeighbours is the longest list of pairs that a show keeps.
	MaxNeighbours = 100
	// pairBudget is shared by all shows, although each may always keep its neighbours.
	pairBudget = 50_000
	tableShows = 40
)

// Options are the settings of a fit. Zero means the default, except for Margin.
type Options struct {
	// Neighbours is how many nearest shows are listed for each show and averaged in a prediction. Default 5.
	Neighbours int `json:"neighbours"`
	// MinShared is how many ads must have run on both shows of a pair. Default 5.
	MinShared int `json:"min_shared"`
	// MaxDeviation is the limit on the standard deviation of a pair's signed differences. The default is
	// the pooled deviation within shows, which two typical shows meet when they correlate above 0.5.
	MaxDeviation float64 `json:"max_deviation"`
	// Margin is how much nearer, as a share of the distance, a show must be to displace a neighbour of the previous model.
	Margin float64 `json:"margin"`
	// Seed picks the held-out cells.
	Seed uint64 `json:"seed"`
}

// Model is an immutable fit. Its JSON form round-trips exactly.
type Model struct {
	// Options has the defaults filled in.
	Options Options `json:"options"`
	// Shows are sorted by name.
	Shows []Show `json:"shows"`
	// LeftOut counts the shows beyond MaxShows.
	LeftOut int `json:"left_out,omitempty"`
	Ads     int `json:"ads"`
	// Mean, Min and Max are over all cells.
	Mean float64 `json:"mean"`
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
	// Method is the prediction that did best on held-out cells.
	Method Method `json:"method"`
	// Prior is the weight, in neighbours, of the baseline in the blended prediction.
	Prior float64 `json:"prior"`
	// HeldOut is nil when there were too few cells to hold any out.
	HeldOut *HeldOut `json:"held_out,omitempty"`
	Table   Table    `json:"table"`
}

// Show is one show and those most like it.
type Show struct {
	Name string  `json:"name"`
	Ads  int     `json:"ads"`
	Mean float64 `json:"mean"`
	// Pairs are the kept pairs. The show's neighbours come first, nearest first; the rest follow,
	// nearest first, and serve predictions for ads that did not run on the neighbours.
	Pairs []Pair `json:"pairs,omitempty"`
}

// Pair compares a show with another, over the ads that ran on both.
type Pair struct {
	// Other is an index into Model.Shows.
	Other  int32 `json:"other"`
	Shared int32 `json:"shared"`
	// Distance is the mean absolute difference.
	Distance float32 `json:"distance"`
	// Offset is the mean of this show's value minus the other's, and Deviation that difference's sample standard
	// deviation.
	Offset    float32 `json:"offset"`
	Deviation float32 `json:"deviation"`
}

// Table is the full distance table of the shows with the most ads, kept pairs or not.
type Table struct {
	Shows []string `json:"shows"`
	// Cells are indexed like Shows, by row and column.
	Cells [][]Cell `json:"cells"`
}

// Cell is one entry of the Table. With no shared ads it has no distance.
type Cell struct {
	Shared    int32   `json:"shared"`
	Distance  float32 `json:"distance"`
	Deviation float32 `json:"deviation"`
	Kept      bool    `json:"kept,omitempty"`
}

// Neighbour is a Pair with the other show's name.
type Neighbour struct {
	Show      string  `json:"show"`
	Distance  float32 `json:"distance"`
	Offset    float32 `json:"offset"`
	Deviation float32 `json:"deviation"`
	Shared    int32   `json:"shared"`
}

// Find returns a show's index in Shows.
func (m *Model) Find(show string) (int, bool) {
	return slices.BinarySearchFunc(m.Shows, show, func(s Show, name string) int { return strings.Compare(s.Name, name) })
}

// Names returns the shows' names, sorted.
func (m *Model) Names() []string {
	names := make([]string, len(m.Shows))
	for i := range m.Shows {
		names[i] = m.Shows[i].Name
	}
	return names
}

// Neighbours returns the shows most like the given one, nearest first: none if it is unknown or has no kept pair.
func (m *Model) Neighbours(show string) []Neighbour {
	i, ok := m.Find(show)
	if !ok {
		return nil
	}
	var out []Neighbour
	for _, pair := range m.nearest(i) {
		out = append(out, m.named(pair))
	}
	return out
}

func (m *Model) nearest(show int) []Pair {
	pairs := m.Shows[show].Pairs
	return pairs[:min(len(pairs), m.Options.Neighbours)]
}

func (m *Model) named(p Pair) Neighbour {
	return Neighbour{
		Show:      m.Shows[p.Other].Name,
		Distance:  p.Distance,
		Offset:    p.Offset,
		Deviation: p.Deviation,
		Shared:    p.Shared,
	}
}

// Likeness compares two models' neighbours, over the shows of both that have some in either.
type Likeness struct {
	Shows, Changed int
	// Agreement is the mean Jaccard index of a show's two sets of neighbours, or 0 with no shows.
	Agreement float64
}

// Compare says how alike two models' neighbours are.
func (m *Model) Compare(other *Model) (l Likeness) {
	for i := range m.Shows {
		j, ok := other.Find(m.Shows[i].Name)
		if !ok {
			continue
		}
		ours, theirs, shared := m.nearest(i), other.nearest(j), 0
		for _, pair := range ours {
			if slices.ContainsFunc(theirs, func(p Pair) bool { return other.Shows[p.Other].Name == m.Shows[pair.Other].Name }) {
				shared++
			}
		}
		if either := len(ours) + len(theirs) - shared; either > 0 {
			l.Shows, l.Changed = l.Shows+1, l.Changed+min(either-shared, 1)
			l.Agreement += float64(shared) / float64(either)
		}
	}
	l.Agreement /= float64(max(l.Shows, 1))
	return l
}

// Check reports whether a model that was read from a file is safe to use.
func (m *Model) Check() error {
	if m.Options.Neighbours < 1 || m.Prior <= 0 || !slices.Contains([]Method{Nearest, Corrected, Blended}, m.Method) {
		return errors.New("the affinity model lacks its neighbours, prior or method")
	}
	if size := len(
		m.Table.Shows,
	); len(m.Table.Cells) != size ||
		slices.ContainsFunc(m.Table.Cells, func(row []Cell) bool { return len(row) != size }) {
		return errors.New("the distance table is not square")
	}
	for i, show := range m.Shows {
		if i > 0 && m.Shows[i-1].Name >= show.Name || show.Ads < 1 {
			return fmt.Errorf("show %q is repeated, out of order or has no ads", show.Name)
		}
		for _, pair := range show.Pairs {
			if pair.Other < 0 || int(pair.Other) >= len(m.Shows) {
				return fmt.Errorf("show %q is paired with a show that the model lacks", show.Name)
			}
		}
	}
	return nil
}
