package classify

import (
	"math"
	"slices"
	"sync"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/wire"
	"shoal/stages/cluster"
)

const (
	neighbourCount = 5
	// shortlist is how many neighbours one search finds for all the bags, each of which lacks about a third of them.
	shortlist = 24
	// maxReferences bounds the rows kept, and so the time to classify.
	maxReferences = 20_000
)

// neighbours is k-nearest neighbours under Euclidean distance. The bags share one copy of the rows.
type neighbours struct {
	Scaler  scaler               `json:"scaler"`
	Rows    wire.Packed[float32] `json:"rows"`
	Classes []uint8              `json:"classes"`
	// Draws says how often each bag drew each row.
	Draws [][]uint8 `json:"draws"`

	index  sync.Once
	finder *cluster.Finder
}

// fitNeighbours, when weighted, stretches each column by its relevance, so that noise counts for less.
func fitNeighbours(d *dataset, v view, weighted bool) *neighbours {
	data := d.scaled(v)
	n := &neighbours{Scaler: slices.Clone(data.scaler)}
	if weighted {
		for j, share := range d.relevance(data.Table) {
			n.Scaler[j].Factor *= float32(math.Sqrt(share))
		}
	}
	kept := slices.DeleteFunc(d.bounded(maxReferences), func(row int) bool {
		return !slices.ContainsFunc(d.bags, func(draws []uint8) bool { return draws[row] > 0 })
	})
	n.Rows, n.Classes = scaleTable(d.Pick(kept), n.Scaler).Values, num.Pick(d.classOf, kept)
	for _, draws := range d.bags {
		n.Draws = append(n.Draws, num.Pick(draws, kept))
	}
	return n
}

func (n *neighbours) newVoter(s shape) voter {
	n.index.Do(func() {
		n.finder = cluster.NewFinder(&matrix.Matrix{Rows: len(n.Classes), Cols: s.columns, Values: n.Rows})
	})
	return &neighbourVoter{neighbours: n, row: make([]float32, s.columns), distances: make([]float32, len(n.Classes))}
}

func (n *neighbours) nanoseconds(s shape) float64 {
	return scalingNanoseconds(n.Scaler) + searchNanoseconds(len(n.Classes), s.columns)
}

func searchNanoseconds(rows, columns int) float64 {
	return float64(rows)*(float64(columns)*productNanoseconds+testNanoseconds/2) + shortlist*shortlist*testNanoseconds
}

func (n *neighbours) check(s shape) error {
	rows := len(n.Classes)
	shaped := len(n.Scaler) == s.columns && len(n.Rows) == rows*s.columns && isGrid(n.Draws, s.bags, rows)
	if rows == 0 || !shaped || int(slices.Max(n.Classes)) >= s.classes {
		return errShape
	}
	return nil
}

type neighbourVoter struct {
	*neighbours
	row, distances []float32
	nearest        []int32 // nearest first
	space          [shortlist]int32
}

func (v *neighbourVoter) read(row []float32) {
	scaleRow(v.Scaler, v.row, row)
	v.finder.Distances(v.distances, matrix.Row{Value: v.row})
	nearest, limit := v.space[:0], float32(0)
	for i, distance := range v.distances {
		if len(nearest) < shortlist {
			nearest = append(nearest, 0)
		} else if distance >= limit {
			continue
		}
		at := len(nearest) - 1
		for ; at > 0 && v.distances[nearest[at-1]] > distance; at-- {
			nearest[at] = nearest[at-1]
		}
		nearest[at] = int32(i)
		limit = v.distances[nearest[len(nearest)-1]]
	}
	v.nearest = nearest
}

func (v *neighbourVoter) vote(bag int, probabilities []float64) {
	clear(probabilities)
	found := 0
	for _, row := range v.nearest {
		draws := min(int(v.Draws[bag][row]), neighbourCount-found)
		probabilities[v.Classes[row]] += float64(draws)
		found += draws
		if found == neighbourCount {
			break
		}
	}
	normalize(probabilities)
}
