package cluster

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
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
// Unless Eps and MinPoints are both given, clusters of under 0.5% of the rows count as noise.
type DensityOptions struct {
	// Eps is the radius of a neighbourhood, as a spec gives it.
	Eps float64
	// Cosine says that the rows have unit length, and that Eps is 1 − cosine.
	Cosine bool
	// MinPoints is how many rows, itself included, lie within Eps of a core point.
	// Beyond 10,000 rows it is scaled to a sample of that size, but not below 3.
	MinPoints int
	Seed      uint64
}

// radiusOf turns a spec's eps into a distance between rows.
func radiusOf(eps float64, cosine bool) float64 {
	if cosine {
		return math.Sqrt(2 * eps)
	}
	return eps
}

// EpsOf turns a distance between rows into the eps that a spec would give for it.
func EpsOf(radius float64, cosine bool) float64 {
	if cosine {
		return radius * radius / 2
	}
	return radius
}

// Density is a DBSCAN model with its rows' assignment.
// A row belongs to the cluster of the nearest of Cores if that is within Epsilon, and is Noise otherwise.
type Density struct {
	// Epsilon is a distance between rows, not squared.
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
// A chosen eps has three digits, and giving it back as Eps gives the same fit.
func DBSCAN(x *matrix.Matrix, o DensityOptions) *Density {
	d := &Density{
		Epsilon:   radiusOf(o.Eps, o.Cosine),
		MinPoints: o.MinPoints,
		Cores:     x.Select(nil),
		Labels:    slices.Repeat([]int32{Noise}, x.Rows),
	}
	if x.Rows == 0 {
		return d
	}
	rng := rand.New(rand.NewPCG(o.Seed, 3))
	rows := num.Sample(x.Rows, densityRows, o.Seed)
	num.Shuffle(rows, rng)
	share := float64(len(rows)) / float64(x.Rows)
	minPoints := max(min(o.MinPoints, 3), int(math.Round(float64(o.MinPoints)*share)))
	if o.MinPoints <= 0 {
		minPoints = max(min(8, 2+len(rows)/10), int(math.Sqrt(float64(len(rows)))/4))
		d.MinPoints = int(math.Round(float64(minPoints) / share))
	}
	if minPoints > len(rows) {
		return d
	}
	smallest := 1
	if o.Eps <= 0 || o.MinPoints <= 0 {
		smallest = max(minPoints, len(rows)/200)
	}

	sample := x.Select(rows)
	spread, step := sample, 0.0
	if !o.Cosine {
		spread, step = dither(sample, rng)
	}
	var tree *reachTree
	if o.Eps <= 0 {
		tree = newReachTree(compact(spread), minPoints)
		d.Epsilon = tree.chooseEpsilon(smallest, o.Cosine)
	}
	// Where eps spans every step, the rows serve as they are.
	if step > d.Epsilon {
		sample = spread
	}
	if tree == nil || sample != spread {
		tree = newReachTree(compact(sample), minPoints)
	}

	limit := float32(d.Epsilon * d.Epsilon)
	cores, clusterOf := tree.cut(limit, smallest)
	if len(cores) == 0 {
		return d
	}
	cores = thinCores(compact(sample), cores, limit)
	d.Cores = sample.Select(cores)
	var clusters int
	d.CoreLabels, clusters = renumber(num.Pick(clusterOf, cores))
	d.Labels = d.Assign(x)
	d.Sizes, _ = (&problem{x: x}).count(d.Labels, clusters)
	return d
}

// Assign returns each row's cluster, or Noise.
func (d *Density) Assign(x *matrix.Matrix) []int32 {
	labels := slices.Repeat([]int32{Noise}, x.Rows)
	if d.Cores.Rows == 0 {
		return labels
	}
	nearest, distances := NewFinder(d.Cores).Assign(x)
	for i, core := range nearest {
		if distances[i] <= float32(d.Epsilon*d.Epsilon) {
			labels[i] = d.CoreLabels[core]
		}
	}
	return labels
}

// thinCores keeps the nearest core of each row that those already kept do not reach, and then others
// up to the usual number. The rows are in random order, so a shortfall is spread evenly.
func thinCores(x *matrix.Matrix, cores []int, limit float32) []int {
	if len(cores) <= usualCores {
		return cores
	}
	nearest, gaps := NewFinder(x.Select(cores)).Assign(x)
	finder := NewFinder(x)
	distances := make([]float32, x.Rows)
	reached := make([]bool, x.Rows)
	needed := make([]int8, x.Rows)
	count := 0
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
