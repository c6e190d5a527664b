package evaluate

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/classify"
)

const (
	smoteNeighbours = 5
	// smotePool bounds the rows searched for neighbours, which keeps the time linear.
	smotePool = 2000
)

// random returns a generator for one purpose, so that changing one step leaves the others' draws alone.
func random(seed uint64, purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(seed, xxhash.Sum64String(purpose)))
}

func rowsByLabel(e classify.Examples) map[string][]int {
	rows := map[string][]int{}
	for row, label := range e.Labels {
		rows[label] = append(rows[label], row)
	}
	return rows
}

func (p Protocol) resample(e classify.Examples) classify.Examples {
	if len(p.Thin) > 0 {
		e = thin(e, p.Thin, random(p.Seed, "thin"))
	}
	if len(p.SMOTE) > 0 {
		// A synthetic row is held out of a bag together with the row that it was made from.
		e = SMOTE(withUsers(e), p.SMOTE, p.Seed)
	}
	return e
}

// withUsers makes each row a user, unless there are users already.
func withUsers(e classify.Examples) classify.Examples {
	if e.Users == nil {
		for row := range e.Len() {
			e.Users = append(e.Users, strconv.Itoa(row+1))
		}
	}
	return e
}

// thin keeps as many rows as it can in the given proportions.
func thin(e classify.Examples, shares map[string]float64, random *rand.Rand) classify.Examples {
	byLabel, scale := rowsByLabel(e), math.Inf(1)
	for label, rows := range byLabel {
		scale = min(scale, float64(len(rows))/shares[label])
	}
	var kept []int
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		num.Shuffle(byLabel[label], random)
		kept = append(kept, byLabel[label][:int(math.Round(scale*shares[label]))]...)
	}
	slices.Sort(kept)
	return e.Pick(kept)
}

// SMOTE brings each named class up to its size with rows that lie between one of its own and a near
// neighbour (Chawla et al., JAIR 16, 2002). A new row belongs to the user of the row it was made from.
func SMOTE(e classify.Examples, sizes map[string]float64, seed uint64) classify.Examples {
	random := random(seed, "smote")
	byLabel := rowsByLabel(e)
	unit := unitScaled(e.Table)
	e.Values = slices.Clip(e.Values)
	e.Labels = slices.Clip(e.Labels)
	e.Users = slices.Clip(e.Users)
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		rows := byLabel[label]
		num.Shuffle(rows, random)
		neighbours := make([][]int, len(rows))
		for made := range int(sizes[label]) - len(rows) {
			i := made % len(rows)
			if neighbours[i] == nil {
				neighbours[i] = nearest(unit, rows[i], rows[:min(len(rows), smotePool)])
			}
			toward := e.Row(neighbours[i][random.IntN(len(neighbours[i]))])
			gap := random.Float32()
			for j, x := range e.Row(rows[i]) {
				if x != toward[j] && !math.IsNaN(float64(toward[j])) {
					x = (1-gap)*x + gap*toward[j]
				}
				e.Values = append(e.Values, x)
			}
			e.Labels = append(e.Labels, label)
			if e.Users != nil {
				e.Users = append(e.Users, e.Users[rows[i]])
			}
		}
	}
	return e
}

// nearest returns the row's neighbours in the pool, or the row itself if it has no others.
func nearest(unit *matrix.Matrix, row int, pool []int) []int {
	type neighbour struct {
		row      int
		distance float64
	}
	var others []neighbour
	for _, other := range pool {
		if other != row {
			others = append(others, neighbour{other, matrix.SquaredDistance(unit.Row(row), unit.Row(other))})
		}
	}
	if others == nil {
		return []int{row}
	}
	slices.SortFunc(others, func(a, b neighbour) int { return cmp.Or(cmp.Compare(a.distance, b.distance), a.row-b.row) })
	rows := make([]int, min(smoteNeighbours, len(others)))
	for i := range rows {
		rows[i] = others[i].row
	}
	return rows
}

// unitScaled maps each column to the range 0 to 1, with missing values at 0.
func unitScaled(t classify.Table) *matrix.Matrix {
	unit := matrix.NewDense(t.Len(), len(t.Columns))
	column := make([]float32, t.Len())
	for j := range t.Columns {
		for i := range column {
			column[i] = t.Row(i)[j]
		}
		scaler := num.MinMax(column)
		for i, x := range column {
			if !math.IsNaN(float64(x)) {
				unit.Row(i).Value[j] = float32(scaler.Apply(float64(x)))
			}
		}
	}
	return unit
}
