package classify

import "shoal/internal/num"

// Scores judge predictions against true classes. The slices are indexed by class.
type Scores struct {
	// Confusion is indexed by the actual class, then the predicted one.
	Confusion [][]int   `json:"confusion"`
	Recall    []float64 `json:"recall"`
	Precision []float64 `json:"precision"`
	F         []float64 `json:"f"`
	// MacroRecall and MacroF are means over the classes that actually occur.
	MacroRecall float64 `json:"macro_recall"`
	MacroF      float64 `json:"macro_f"`
	// Cost is the total over all mistakes.
	Cost float64 `json:"cost"`
}

// NewConfusion returns an empty confusion matrix.
func NewConfusion(classes int) [][]int { return grid[int](classes, classes) }

// Summarize works out the rates from Confusion.
func (s *Scores) Summarize() {
	rates := summarize(s.Confusion)
	rates.Confusion, rates.Cost = s.Confusion, s.Cost
	*s = rates
}

// score judges the decisions on the given rows.
func (l labelled) score(decisions, rows []int, costs [][]float64) Scores {
	s := Scores{Confusion: NewConfusion(len(costs))}
	for _, i := range rows {
		s.Confusion[l.classOf[i]][decisions[i]]++
		s.Cost += costs[l.classOf[i]][decisions[i]]
	}
	s.Summarize()
	return s
}

func summarize[T int | float64](confusion [][]T) Scores {
	rates := grid[float64](3, len(confusion))
	s, present := Scores{Recall: rates[0], Precision: rates[1], F: rates[2]}, 0.0
	for class, row := range confusion {
		var actual, predicted float64
		for other, count := range row {
			actual += float64(count)
			predicted += float64(confusion[other][class])
		}
		present += num.Indicator(actual > 0)
		right := float64(row[class])
		if right > 0 {
			s.Recall[class], s.Precision[class], s.F[class] = right/actual, right/predicted, 2*right/(actual+predicted)
			s.MacroRecall += s.Recall[class]
			s.MacroF += s.F[class]
		}
	}
	s.MacroRecall /= max(present, 1)
	s.MacroF /= max(present, 1)
	return s
}
