package describe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"shoal/internal/num"
	"shoal/stages/classify"
)

// Relations shows how the features that shape a group's segments depend on one another.
type Relations struct {
	Features []string `json:"features"`
	// Relevance is each feature's cross-validated R² when a regression tree predicts its prepared value from
	// the others. High means redundant.
	Relevance []Number `json:"relevance"`
	// Correlation is Pearson's, over the users who have both values.
	Correlation [][]Number `json:"correlation"`
	// Scatter holds the first few Features, each with one value for each point of the group's Map.
	Scatter [][]Number `json:"scatter"`
}

const (
	// relevanceCells bounds rows × features², which the trees' time follows.
	relevanceCells = 1 << 18
	relevanceRows  = 8000
	// A leaf has at least minLeaf rows and 1/maxLeaves of them. Smaller ones fit noise, which hides a weak dependence.
	minLeaf      = 5
	maxLeaves    = 300
	minRelevance = 20
	folds        = 5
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

func pearson(xs, ys []float64) Number {
	if slices.ContainsFunc(xs, math.IsNaN) || slices.ContainsFunc(ys, math.IsNaN) {
		incomplete := func(i int) bool { return math.IsNaN(xs[i]) || math.IsNaN(ys[i]) }
		pairs := slices.DeleteFunc(num.Sequence[int](len(xs)), incomplete)
		xs, ys = num.Pick(xs, pairs), num.Pick(ys, pairs)
	}
	if len(xs) < 2 || floats.Min(xs) == floats.Max(xs) || floats.Min(ys) == floats.Max(ys) {
		return undefined
	}
	return Number(stat.Correlation(xs, ys, nil))
}

func relevance(columns []column, seed uint64) []Number {
	table := preparedSample(columns, seed)
	scores := make([]Number, len(columns))
	for target := range scores {
		scores[target] = crossValidate(table, target)
	}
	return scores
}

// preparedSample returns some users' prepared values, with NaN where missing. The users are chosen and ordered
// by a hash of their values, so that the order of the input does not matter.
func preparedSample(columns []column, seed uint64) [][]float32 {
	users := make([]num.Tagged[int], len(columns[0].values))
	for user := range users {
		hash := num.Mix(seed + 1)
		for _, c := range columns {
			hash = num.Mix(hash ^ uint64(math.Float32bits(float32(c.values[user]))))
		}
		users[user] = num.Tagged[int]{Tag: user, Value: num.Unit(hash)}
	}
	num.SortTagged(users)
	rows := make([][]float32, min(len(users), relevanceRows, relevanceCells/(len(columns)*len(columns))))
	for i := range rows {
		user := users[i*len(users)/len(rows)].Tag
		for _, c := range columns {
			rows[i] = append(rows[i], c.prepared(user))
		}
	}
	return rows
}

func (c column) prepared(user int) float32 {
	if x := c.values[user]; c.scale != nil && !math.IsNaN(x) {
		return c.scale.Apply(x)
	}
	return classify.Cell(c.values[user])
}

// crossValidate returns the R² of one column's predictions, each made by a tree that did not see its row.
func crossValidate(rows [][]float32, target int) Number {
	lacksTarget := func(row []float32) bool { return math.IsNaN(float64(row[target])) }
	rows = slices.DeleteFunc(slices.Clone(rows), lacksTarget)
	if len(rows) < minRelevance {
		return undefined
	}
	others := classify.Table{Columns: make([]string, len(rows[0])-1)}
	var truths []float64
	for _, row := range rows {
		others.Values = append(append(others.Values, row[:target]...), row[target+1:]...)
		truths = append(truths, float64(row[target]))
	}
	guesses := make([]float64, len(rows))
	for fold := range folds {
		training := slices.DeleteFunc(num.Sequence[int](len(rows)), func(i int) bool { return i%folds == fold })
		leaf := max(minLeaf, len(training)/maxLeaves)
		tree := classify.FitRegressionTree(others.Pick(training), num.Pick(truths, training), leaf)
		for i := fold; i < len(rows); i += folds {
			guesses[i] = tree.Predict(others.Row(i))
		}
	}
	return Number(stat.RSquaredFrom(guesses, truths, nil))
}
