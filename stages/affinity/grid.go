package affinity

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"shoal/stages/feature"
)

// maxValue keeps differences of values within float32.
const maxValue = math.MaxFloat32 / 4

// cell is an ad's value on one show.
type cell struct {
	show  int32
	value float64
}

// grid is the ads by the shows, as sparse rows sorted by show.
type grid struct {
	names []string
	// rows lie end to end in cells.
	rows    [][]cell
	cells   []cell
	leftOut int
}

func newCell(show int, value float64) cell {
	return cell{int32(show), max(-maxValue, min(value, maxValue))}
}

// newGrid has one row for each ad, in the same order.
func newGrid(ads []feature.User, vector int) grid {
	counts, total := map[string]int{}, 0
	for i := range ads {
		for _, entry := range ads[i].Vectors[vector] {
			counts[entry.Key]++
			total++
		}
	}
	g := grid{names: slices.Sorted(maps.Keys(counts)), rows: make([][]cell, len(ads))}
	if len(g.names) > MaxShows {
		slices.SortStableFunc(g.names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
		g.names, g.leftOut = g.names[:MaxShows], len(g.names)-MaxShows
		slices.Sort(g.names)
	}
	index := make(map[string]int, len(g.names))
	for i, name := range g.names {
		index[name] = i
	}
	g.cells = make([]cell, 0, total)
	for i := range ads {
		start := len(g.cells)
		for _, entry := range ads[i].Vectors[vector] {
			if show, ok := index[entry.Key]; ok {
				g.cells = append(g.cells, newCell(show, entry.Value))
			}
		}
		g.rows[i] = g.cells[start:]
	}
	return g
}

// place is where a show's cell is among all of a grid's, and where its row ends.
type place struct{ at, end int32 }

// columns lists each show's cells.
func (g grid) columns(shows []Show) [][]place {
	columns := make([][]place, len(shows))
	for i := range shows {
		columns[i] = make([]place, 0, shows[i].Ads)
	}
	at := int32(0)
	for _, row := range g.rows {
		end := at + int32(len(row))
		for _, c := range row {
			columns[c.show] = append(columns[c.show], place{at, end})
			at++
		}
	}
	return columns
}

// summarise starts a model with the grid's means and range, and returns the pooled standard deviation within shows.
func (g grid) summarise() (*Model, float64) {
	m := &Model{Shows: make([]Show, len(g.names)), LeftOut: g.leftOut}
	cells := 0
	for _, row := range g.rows {
		m.Ads += min(len(row), 1)
		for _, c := range row {
			cells++
			if cells == 1 {
				m.Min, m.Max = c.value, c.value
			}
			m.Min, m.Max, m.Mean = min(m.Min, c.value), max(m.Max, c.value), m.Mean+c.value
			m.Shows[c.show].Ads++
			m.Shows[c.show].Mean += c.value
		}
	}
	m.Mean /= float64(max(cells, 1))
	freedom := cells
	for i := range m.Shows {
		show := &m.Shows[i]
		show.Name, show.Mean = g.names[i], show.Mean/float64(max(show.Ads, 1))
		freedom -= min(show.Ads, 1)
	}
	squares := 0.0
	for _, row := range g.rows {
		for _, c := range row {
			gap := c.value - m.Shows[c.show].Mean
			squares += gap * gap
		}
	}
	return m, math.Sqrt(squares / float64(max(freedom, 1)))
}
