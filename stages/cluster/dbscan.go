package cluster

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
	"shoal/stages/matrix"
)

// Noise is the label of a row that DBSCAN puts in no cluster.
const Noise = -1

const (
	// densityRows is the most rows among which DBSCAN measures every pair. It samples beyond that.
	densityRows = 10000
	// Up to usualCores core points are all kept. Of more, as many are kept as it takes to reach
	// every clustered row, within these bounds, since live assignment measures each one.
	usualCores, maxCores = 2048, 4096
)

// DensityOptions are DBSCAN's settings. The zero value chooses them all.
type DensityOptions struct {
	// Epsilon is the radius of a neighbourhood, not squared. For a cosine distance d it is √(2d).
	// When it is chosen automatically, clusters of under 0.5% of the rows count as noise.
	Epsilon float64
	// MinPoints is how many rows, itself included, lie within Epsilon of a core point.
	// Beyond 10,000 rows it is scaled to a sample of that size, but not below 3.
	MinPoints int
	Seed      uint64
}

// Density is a DBSCAN model with its rows' assignment.
// A row belongs to the cluster of the nearest of Cores if that is within Epsilon, and is Noise otherwise.
type Density struct {
	Epsilon   float64
	MinPoints int
	// Cores is a bounded set of core points that stands for them all, in the form of the input.
	// It has no rows when there is no cluster. Search it with a Finder.
	Cores      *matrix.Matrix
	CoreLabels []int32
	Labels     []int32
	// Sizes has one element for each cluster.
	Sizes []int
}

// DBSCAN finds clusters of any shape as connected dense regions (Ester, Kriegel, Sander and Xu, 1996).
func DBSCAN(x *matrix.Matrix, o DensityOptions) *Density {
	d := &Density{Epsilon: o.Epsilon, MinPoints: o.MinPoints, Cores: x.Select(nil), Labels: slices.Repeat([]int32{Noise}, x.Rows)}
	if x.Rows == 0 {
		return d
	}
	rows := num.Sample(x.Rows, densityRows, o.Seed)
	rand.New(rand.NewPCG(o.Seed, 3)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	share := float64(len(rows)) / float64(x.Rows)
	minPoints := max(min(o.MinPoints, 3), int(math.Round(float64(o.MinPoints)*share)))
	if o.MinPoints <= 0 {
		minPoints = max(min(8, 2+len(rows)/10), int(math.Sqrt(float64(len(rows)))/4))
		d.MinPoints = int(math.Round(float64(minPoints) / share))
	}
	if minPoints > len(rows) {
		return d
	}
	sample, smallest := compact(x.Select(rows)), 1
	tree := newReachTree(sample, minPoints)
	if o.Epsilon <= 0 {
		smallest = max(minPoints, len(rows)/200)
		d.Epsilon = tree.chooseEpsilon(smallest)
	}
	limit := float32(d.Epsilon * d.Epsilon)
	cores, clusterOf := tree.cut(limit, smallest)
	if len(cores) == 0 {
		return d
	}
	cores = thinCores(sample, cores, limit)
	d.Cores, d.CoreLabels = x.Select(num.Pick(rows, cores)), num.Pick(clusterOf, cores)
	d.label(x, limit)
	return d
}

// label numbers the clusters in the order of their first cores, and assigns the rows.
func (d *Density) label(x *matrix.Matrix, limit float32) {
	var clusters int
	d.CoreLabels, clusters = renumber(d.CoreLabels)
	d.Sizes = make([]int, clusters)
	nearest, distances := NewFinder(d.Cores).Assign(x)
	for i, core := range nearest {
		if distances[i] <= limit {
			d.Labels[i] = d.CoreLabels[core]
			d.Sizes[d.Labels[i]]++
		}
	}
}

// thinCores keeps the nearest core of each row that those already kept do not reach, and then others
// up to the usual number. The rows are in random order, so a shortfall is spread evenly.
func thinCores(x *matrix.Matrix, cores []int, limit float32) []int {
	if len(cores) <= usualCores {
		return cores
	}
	nearest, gaps := NewFinder(x.Select(cores)).Assign(x)
	finder, distances := NewFinder(x), make([]float32, x.Rows)
	reached, needed, count := make([]bool, x.Rows), make([]int8, x.Rows), 0
	for i := 0; i < x.Rows && count < maxCores; i++ {
		core := cores[nearest[i]]
		if reached[i] || gaps[i] > limit || needed[core] == 1 {
			continue
		}
		needed[core], count = 1, count+1
		finder.Distances(distances, x.Row(core))
		for j, distance := range distances {
			reached[j] = reached[j] || distance <= limit
		}
	}
	slices.SortStableFunc(cores, func(a, b int) int { return cmp.Compare(needed[b], needed[a]) })
	return cores[:max(count, usualCores)]
}
