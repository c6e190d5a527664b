package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

// Candidate is the evidence for one number of clusters. Every field is finite.
type Candidate struct {
	K int `json:"k"`
	// Cost is the mean squared distance from a row to its centroid: the elbow curve.
	Cost float64 `json:"cost"`
	// Elbow says how sharply that curve bends here, from 0 to 1: by how much the fall to this k exceeds any later one.
	Elbow         float64 `json:"elbow"`
	Silhouette    float64 `json:"silhouette"`
	DaviesBouldin float64 `json:"davies_bouldin"`
	// Agreement is the mean adjusted Rand index between fits from different seeds, each on its own half of the rows.
	Agreement float64 `json:"agreement"`
	// Valley says how empty the space between the two least parted clusters is, from 0 to 1.
	Valley float64 `json:"valley"`
	// Evidence combines the measures into the chance that the rows really form K groups.
	Evidence float64 `json:"score"`

	meanValley float64
	// smallest is the size of the smallest cluster, as a share of the least that is worth acting on.
	smallest float64
	signals  signals
}

// signals are what Evidence is computed from, each on a scale of about 0 to 1.
type signals [9]float64

// weights are those of a logistic regression on generated rows, with and without groups.
// TestFitWeights fits them, and no real data takes part.
var weights = signals{-16.0, 6.3, 6.4, 2.5, -0.3, -0.8, 5.1, 7.6, -6.8}

// Beside a pile, two segments need a sharp elbow or an all but empty valley. These are set by eye, so that most
// generated pairs of groups pass, and the clipped frequencies of examples/hotel-bookings.yaml do not.
const (
	elbowOfTwoGroups  = 0.63
	valleyOfTwoGroups = 0.9
)

// costLeftByThird is the share of two clusters' cost under which a third shows that the rows go on dividing.
// Cutting one round group in half leaves more than this.
const costLeftByThird = 2.0 / 3

// judge measures fits of minK−1 clusters and up. The first and the last only serve for comparison.
// all holds the outliers too, since leaving them out would dig valleys that are not there.
func (p *problem) judge(
	all *matrix.Matrix, fits []*solution, agreements []float64, minK int, rng *rand.Rand,
) []Candidate {
	const silhouetteRows = 1500
	rows := num.Sample(p.x.Rows, silhouetteRows, rng.Uint64())
	elbows := p.elbows(fits)[1:]
	fits, agreements = fits[1:], agreements[1:]
	curve := make([]Candidate, len(fits))
	labellings := make([][]int32, len(fits))
	parallel(len(fits), len(fits)*passWork(p.x, minK), func(i int) {
		labellings[i] = num.Pick(fits[i].Labels, rows)
		curve[i] = p.measure(fits[i])
		curve[i].Valley, curve[i].meanValley = valleys(all, fits[i].Centroids)
		curve[i].K, curve[i].Elbow, curve[i].Agreement = minK+i, elbows[i], agreements[i]
	})
	for i, silhouette := range silhouettes(p.x.Select(rows), labellings) {
		curve[i].Silhouette = silhouette
	}

	// A fit has fewer clusters than were asked for once the distinct rows run out.
	count := 0
	for count < len(curve)-1 && len(fits[count].Sizes) == curve[count].K {
		count++
	}
	// Seeding stops once every row is a centroid, and so counts the distinct rows.
	const valuesPerGroup = 4
	distinctRows := (&problem{x: all}).seed(valuesPerGroup*(minK+count), rng).Rows
	for i := range count {
		c := &curve[i]
		c.signals = signalsOf(curve, i)
		c.Evidence = c.smallest / (1 + math.Exp(-floats.Dot(weights[:], c.signals[:])))
		// Binned or categorical rows have few distinct values. To list many of those is not to find groups.
		if c.K > mostHandyK && distinctRows < valuesPerGroup*c.K {
			c.Evidence = 0
		}
		if c.K == 2 && onlyPartsAPile(all, c, &curve[i+1]) {
			c.Evidence = min(c.Evidence, c.Elbow/2)
		}
	}
	return curve[:count]
}

func (p *problem) measure(fit *solution) Candidate {
	const leastShare, leastRows = 0.01, 5
	rows := float64(p.x.Rows)
	return Candidate{
		Cost:          fit.Cost / rows,
		DaviesBouldin: DaviesBouldin(p.x, fit.Labels),
		smallest:      min(1, float64(slices.Min(fit.Sizes))/max(leastRows, leastShare*rows)),
	}
}

// onlyPartsAPile reports whether two clusters are no more than a pile of clipped or zero values, and the rest.
// A pile stands apart as a group does, but the rest then goes on dividing.
func onlyPartsAPile(x *matrix.Matrix, two, three *Candidate) bool {
	piled, lopsided := piles(x)
	if lopsided && three.Cost < costLeftByThird*two.Cost {
		return true // as with dormant users, whom an empty valley parts from all the others
	}
	return piled && two.Elbow < elbowOfTwoGroups && two.Valley < valleyOfTwoGroups
}

// piles reports whether over a twentieth of the dense rows share some column's least or greatest value,
// and whether over a quarter do so in a column that has no pile at its other end.
func piles(x *matrix.Matrix) (piled, lopsided bool) {
	column := make([]float32, x.Rows)
	last, small, large := x.Rows-1, max(1, x.Rows/20), max(1, x.Rows/4)
	for j := range x.Cols {
		for i := range column {
			column[i] = x.Row(i).Value[j]
		}
		slices.Sort(column)
		atLeast, atGreatest := column[0] == column[small], column[last] == column[last-small]
		piled = piled || atLeast || atGreatest
		if atLeast != atGreatest && (column[0] == column[large] || column[last] == column[last-large]) {
			return true, true
		}
	}
	return piled, false
}

// signalsOf compares a candidate with the others. One centroid too many must cut a real cluster in two, so how
// sharply a measure worsens at the next k says more than its level, which favours coarse divisions.
func signalsOf(curve []Candidate, i int) signals {
	c, next := curve[i], curve[i+1]
	var bestSilhouette, laterValley float64
	for j, other := range curve {
		bestSilhouette = max(bestSilhouette, other.Silhouette)
		if j > i {
			laterValley = max(laterValley, other.Valley*other.smallest)
		}
	}
	return signals{
		1,
		c.Elbow,
		fraction(c.Silhouette, bestSilhouette),
		cliff(next.Silhouette, c.Silhouette),
		cliff(c.DaviesBouldin, next.DaviesBouldin),
		max(0, c.Agreement),
		c.Valley,
		c.meanValley,
		laterValley,
	}
}

// fraction is part/whole, held between 0 and 1.
func fraction(part, whole float64) float64 {
	if !(whole > 0) {
		return 1
	}
	return num.Clamp(part/whole, 0, 1)
}

// cliff is 1 once lower is a third below higher.
func cliff(lower, higher float64) float64 { return min(1, 3*(1-fraction(lower, higher))) }

// elbows compares falls in the logarithm of the cost. A floor under the cost keeps rows with few distinct
// values, whose cost ends at zero, from showing their steepest falls there.
func (p *problem) elbows(fits []*solution) []float64 {
	const floor = 0.02 // of the cost of a single cluster
	mean, _ := Means(p.x, make([]int32, p.x.Rows), 1)
	least := floor * p.assign(mean).Cost
	elbows := make([]float64, len(fits))
	later := 0.0
	for i := len(fits) - 1; i > 0; i-- {
		fall := math.Log((fits[i-1].Cost + least) / (fits[i].Cost + least))
		if fall > later {
			elbows[i], later = 1-later/fall, fall
		}
	}
	return elbows
}
