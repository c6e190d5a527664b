package affinity

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"shoal/stages/feature"
)

// Fit compares the shows, which are the keys of each ad's Vectors[vector]. With a previous
// model, which may be nil, neighbours change only by Options.Margin. It takes time in
// proportion to the sum over ads of the square of their number of shows.
func Fit(ads []feature.User, vector int, o Options, previous *Model) *Model {
	o.Neighbours = min(cmp.Or(o.Neighbours, 5), MaxNeighbours)
	o.MinShared = cmp.Or(o.MinShared, 5)
	g := newGrid(ads, vector)

	var trial verdict
	var wait sync.WaitGroup
	wait.Go(func() { trial = holdOut(g, ads, o) })
	m := g.fit(o)
	wait.Wait()

	m.Method, m.Prior, m.HeldOut = trial.method, trial.prior, trial.scores
	if m.HeldOut != nil {
		m.HeldOut.Agreement = m.Compare(trial.model).Agreement
	}
	if previous != nil {
		m.favour(previous)
	}
	m.trim()
	return m
}

// differences accumulates one show's values minus another's.
type differences struct{ count, sum, absolute, squares float64 }

func (d differences) pair(other int32) Pair {
	mean := d.sum / d.count
	variance := max(d.squares-d.sum*mean, 0) / max(d.count-1, 1)
	return Pair{
		Other:     other,
		Shared:    int32(d.count),
		Distance:  float32(d.absolute / d.count),
		Offset:    float32(mean),
		Deviation: float32(math.Sqrt(variance)),
	}
}

// fit compares each show with every later one that shares an ad with it.
func (g grid) fit(o Options) *Model {
	m, pooled := g.summarise()
	o.MaxDeviation = cmp.Or(o.MaxDeviation, pooled)
	m.Options = o
	inTable := m.startTable()
	lists := make([]shortlist, len(m.Shows))
	totals := make([]differences, len(m.Shows))
	for show, column := range g.columns(m.Shows) {
		for places := range slices.Chunk(column, batch) {
			g.accumulate(totals, places)
		}
		for other := show + 1; other < len(totals); other++ {
			if totals[other].count == 0 {
				continue
			}
			pair := totals[other].pair(int32(other))
			totals[other] = differences{}
			kept := int(pair.Shared) >= o.MinShared && float64(pair.Deviation) <= o.MaxDeviation
			if a, b := inTable[show], inTable[other]; a >= 0 && b >= 0 {
				c := Cell{Shared: pair.Shared, Distance: pair.Distance, Deviation: pair.Deviation, Kept: kept}
				m.Table.Cells[a][b], m.Table.Cells[b][a] = c, c
			}
			if kept {
				lists[show].offer(pair)
				pair.Other, pair.Offset = int32(show), 0-pair.Offset
				lists[other].offer(pair)
			}
		}
		m.Shows[show].Pairs = lists[show].best()
	}
	return m
}

// batch is how many rows are fetched at once.
const batch = 32

// accumulate adds the differences between each cell and the rest of its row. The rows are scattered
// through memory, so it reads all their first cells before using any, and their cache misses overlap.
func (g grid) accumulate(totals []differences, places []place) {
	var own [batch]float64
	for i, p := range places {
		own[i] = g.cells[p.at].value
	}
	for i, p := range places {
		for _, c := range g.cells[p.at+1 : p.end] {
			d, gap := &totals[c.show], own[i]-c.value
			d.count++
			d.sum += gap
			d.absolute += math.Abs(gap)
			d.squares += gap * gap
		}
	}
}

// startTable picks the table's shows, and returns each show's place in it, or -1.
func (m *Model) startTable() []int {
	order, places := make([]int, len(m.Shows)), make([]int, len(m.Shows))
	for i := range order {
		order[i], places[i] = i, -1
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.Shows[b].Ads, m.Shows[a].Ads) })
	order = order[:min(len(order), tableShows)]
	slices.Sort(order)
	for at, show := range order {
		places[show] = at
		row := make([]Cell, len(order))
		row[at] = Cell{Shared: int32(m.Shows[show].Ads), Kept: true}
		m.Table.Shows, m.Table.Cells = append(m.Table.Shows, m.Shows[show].Name), append(m.Table.Cells, row)
	}
	return places
}

func byDistance(a, b Pair) int {
	if a.Distance < b.Distance {
		return -1
	} else if a.Distance > b.Distance {
		return 1
	}
	return cmp.Or(cmp.Compare(b.Shared, a.Shared), cmp.Compare(a.Other, b.Other))
}

// shortlist keeps the MaxNeighbours nearest of the pairs that it is offered.
type shortlist struct {
	pairs []Pair
	full  bool
}

func (s *shortlist) offer(p Pair) {
	if s.full && p.Distance > s.pairs[MaxNeighbours-1].Distance {
		return
	}
	s.pairs = append(s.pairs, p)
	if len(s.pairs) == 2*MaxNeighbours {
		s.pairs, s.full = s.best(), true
	}
}

func (s *shortlist) best() []Pair {
	slices.SortFunc(s.pairs, byDistance)
	return s.pairs[:min(len(s.pairs), MaxNeighbours)]
}

// favour keeps each show's previous neighbours until others are nearer by the margin.
func (m *Model) favour(previous *Model) {
	for i := range m.Shows {
		pairs, count := m.Shows[i].Pairs, m.Options.Neighbours
		before := previous.Neighbours(m.Shows[i].Name)
		if len(pairs) <= count || len(before) == 0 {
			continue
		}
		discount := map[int32]float64{}
		for _, neighbour := range before {
			if other, ok := m.Find(neighbour.Show); ok {
				discount[int32(other)] = m.Options.Margin
			}
		}
		slices.SortStableFunc(pairs, func(a, b Pair) int {
			return cmp.Compare(float64(a.Distance)*(1-discount[a.Other]), float64(b.Distance)*(1-discount[b.Other]))
		})
		slices.SortFunc(pairs[:count], byDistance)
		slices.SortFunc(pairs[count:], byDistance)
	}
}

// trim cuts every show's pairs to the greatest common length that fits the budget.
func (m *Model) trim() {
	length := MaxNeighbours
	for ; length > m.Options.Neighbours; length-- {
		total := 0
		for i := range m.Shows {
			total += min(len(m.Shows[i].Pairs), length)
		}
		if total <= pairBudget {
			break
		}
	}
	for i := range m.Shows {
		pairs := m.Shows[i].Pairs
		m.Shows[i].Pairs = slices.Clone(pairs[:min(len(pairs), length)])
	}
}
