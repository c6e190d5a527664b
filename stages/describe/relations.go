package describe

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"shoal/internal/num"
	"shoal/stages/classify"
)

// Relations shows how the features that shape a group's segments depend on one another.
type Relations struct {
	Features []string `json:"features"`
	// Relevance is each feature's held-out R² when a regression tree predicts it from the others. High means redundant.
	Relevance []Number `json:"relevance"`
	// Correlation is Pearson's, over the users who have both values.
	Correlation [][]Number `json:"correlation"`
	// Scatter holds the first few Features, each with one value for each point of the group's Map.
	Scatter [][]Number `json:"scatter"`
}

const (
	// relevanceCells bounds rows × features², which the trees' time follows.
	relevanceCells = 1 << 20
	relevanceRows  = 8000
	// A leaf has at least minLeaf rows and 1/maxLeaves of them. Smaller ones fit noise, which hides a weak dependence.
	minLeaf      = 5
	maxLeaves    = 300
	minRelevance = 20
)

// relate compares the columns. drawn lists the users on the map.
func relate(columns []column, drawn []int, seed uint64) *Relations {
	if len(columns) < 2 {
		return nil
	}
	r := &Relations{Correlation: correlations(columns), Relevance: relevance(columns, seed)}
	for _, c := range columns {
		r.Features = append(r.Features, c.name)
	}
	for _, c := range first(columns, maxScatter) {
		points := make([]Number, len(drawn))
		for i, user := range drawn {
			points[i] = Number(c.values[user])
		}
		r.Scatter = append(r.Scatter, points)
	}
	return r
}

func correlations(columns []column) [][]Number {
	table := make([][]Number, len(columns))
	for a := range columns {
		table[a] = make([]Number, len(columns))
		for b := range a + 1 {
			table[a][b] = pearson(columns[a].values, columns[b].values)
			table[b][a] = table[a][b]
		}
	}
	return table
}

// pearson works from the first complete pair, so that a large mean does not drown the spread.
func pearson(xs, ys []float64) Number {
	var n, x0, y0, sx, sy, sxx, syy, sxy float64
	for i, x := range xs {
		y := ys[i]
		if math.IsNaN(x) || math.IsNaN(y) {
			continue
		}
		if n++; n == 1 {
			x0, y0 = x, y
		}
		x, y = x-x0, y-y0
		sx, sy, sxx, syy, sxy = sx+x, sy+y, sxx+x*x, syy+y*y, sxy+x*y
	}
	return ratio(sxy-sx*sy/n, math.Sqrt(sxx-sx*sx/n)*math.Sqrt(syy-sy*sy/n))
}

// relevance trains on three quarters of a sample and scores on the rest.
func relevance(columns []column, seed uint64) []Number {
	users := num.Sample(len(columns[0].values), min(relevanceRows, relevanceCells/(len(columns)*len(columns))), seed)
	var train, test []int
	for i, user := range users {
		if i%4 == 3 {
			test = append(test, user)
		} else {
			train = append(train, user)
		}
	}
	scores := make([]Number, len(columns))
	for target := range columns {
		scores[target] = undefined
		x, y := others(columns, target, train)
		testX, testY := others(columns, target, test)
		if len(y) < minRelevance || len(testY) < 2 {
			continue
		}
		tree, guesses := classify.FitRegressionTree(x, y, max(minLeaf, len(y)/maxLeaves)), make([]float64, len(testY))
		for i := range guesses {
			guesses[i] = tree.Predict(testX.Row(i))
		}
		scores[target] = Number(stat.RSquaredFrom(guesses, testY, nil))
	}
	return scores
}

// others returns the target column and a table of the rest, for the users who have the target.
func others(columns []column, target int, users []int) (x classify.Table, y []float64) {
	x = classify.Table{Columns: make([]string, len(columns)-1), Values: make([]float32, 0, len(users)*len(columns))}
	for _, user := range users {
		if value := columns[target].values[user]; !math.IsNaN(value) {
			y = append(y, value)
			for j, c := range columns {
				if j != target {
					x.Values = append(x.Values, classify.Cell(c.values[user]))
				}
			}
		}
	}
	return x, y
}
