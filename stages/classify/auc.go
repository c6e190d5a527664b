package classify

import (
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// AUC is the chance that a positive case has a higher score than a negative one, with ties counting half.
// There must be one of each.
func AUC(scores []float64, positive []bool) float64 {
	scores, positive = slices.Clone(scores), slices.Clone(positive)
	stat.SortWeightedLabeled(scores, positive, nil)
	found, falselyFound, _ := stat.ROC(nil, scores, positive, nil)
	return integrate.Trapezoidal(falselyFound, found)
}
