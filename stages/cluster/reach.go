package cluster

import (
	"cmp"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// reachTree holds DBSCAN's clusters for every ε at once. It is the minimum spanning tree in which two rows are
// as far apart as the least ε that makes them neighbouring core points (Campello, Moulavi and Sander, 2013).
type reachTree struct {
	minPoints int
	// reach is the least squared ε that makes each row a core point.
	reach []float32
	// links are sorted by length.
	links []link
	// dimension estimates that of the rows' neighbourhoods: density falls with this power of the radius.
	dimension float64
}

type link struct {
	a, b   int
	length float32
}

func newReachTree(x *matrix.Matrix, minPoints int) *reachTree {
	t := &reachTree{minPoints: minPoints, reach: make([]float32, x.Rows)}
	finder := NewFinder(x)
	inner := make([]float32, x.Rows)
	half := minPoints / 2
	finder.forDistances(x, func(i int, distances []float32) {
		least := leastOf(distances, minPoints)
		t.reach[i], inner[i] = least[minPoints-1], least[half]
	})
	// The radius grows as the root of the number of neighbours (Levina and Bickel, NIPS 2004).
	growth, counted := 0.0, 0.0
	for i, reach := range t.reach {
		if inner[i] > 0 {
			growth = growth + math.Log(float64(reach/inner[i]))/2
			counted = counted + 1
		}
	}
	t.dimension = 1
	if growth > 0 {
		t.dimension = math.Log(float64(minPoints-1)/float64(half)) * counted / growth
	}
	t.grow(x, finder)
	return t
}

// leastOf returns the n least values in ascending order, overwriting values.
func leastOf(values []float32, n int) []float32 {
	least := values[:n]
	slices.Sort(least)
	for _, v := range values[n:] {
		if v < least[n-1] {
			at, _ := slices.BinarySearch(least, v)
			copy(least[at+1:], least[at:])
			least[at] = v
		}
	}
	return least
}

// grow finds the links by Prim's algorithm.
func (t *reachTree) grow(x *matrix.Matrix, finder *Finder) {
	outside := make([]link, x.Rows-1)
	distances := make([]float32, x.Rows)
	for i := range outside {
		outside[i] = link{b: i + 1, length: float32(math.Inf(1))}
	}
	for last := 0; len(outside) > 0; {
		finder.Distances(distances, x.Row(last))
		next, shortest := 0, float32(math.Inf(1))
		for i := range outside {
			l := &outside[i]
			if distances[l.b] < l.length {
				if length := max(distances[l.b], t.reach[last], t.reach[l.b]); length < l.length {
					l.a, l.length = last, length
				}
			}
			if l.length < shortest {
				next, shortest = i, l.length
			}
		}
		t.links = append(t.links, outside[next])
		last = outside[next].b
		outside = slices.Delete(outside, next, next+1)
	}
	slices.SortStableFunc(t.links, func(a, b link) int { return cmp.Compare(a.length, b.length) })
}

// cut returns the core points at squared radius limit, in clusters of at least smallest of them,
// and each row's cluster.
func (t *reachTree) cut(limit float32, smallest int) (cores []int, clusterOf []int32) {
	f := t.newForest()
	for _, l := range t.links {
		if l.length <= limit {
			f.join(f.root(l.a), f.root(l.b))
		}
	}
	clusterOf = make([]int32, len(t.reach))
	for i, reach := range t.reach {
		if root := f.root(i); reach <= limit && f.sizes[root] >= smallest {
			cores = append(cores, i)
			clusterOf[i] = int32(root)
		}
	}
	return cores, clusterOf
}

// chooseEpsilon returns the knee of the sorted reaches, past which rows are outliers. But clusters that touch
// have merged by then, so it also tries stopping short of each merger across a real valley in the density,
// and keeps the ε whose clusters say most about the rows: the one with the greatest entropy.
func (t *reachTree) chooseEpsilon(smallest int, cosine bool) float64 {
	// A density counted from n neighbours is off by about 1/√n in its logarithm, so chance seldom digs this deep.
	valley := 2.8 / math.Sqrt(float64(t.minPoints))
	f, knee := t.newForest(), t.knee()
	information := func(root int) float64 {
		if f.sizes[root] < smallest {
			return 0
		}
		share := float64(f.sizes[root]) / float64(len(t.reach))
		return -share * math.Log(share)
	}
	// Links of equal length fall together, so a candidate is the state before the first of them.
	var entropy, entropyBefore, radius, radiusBefore, chosen, most float64
	for _, l := range t.links {
		next := math.Sqrt(float64(l.length))
		if next > knee {
			break
		}
		if next > radius {
			entropyBefore, radiusBefore, radius = entropy, radius, next
		}
		a, b := f.root(l.a), f.root(l.b)
		peak := func(root int) bool {
			return f.sizes[root] >= smallest && t.dimension*math.Log(radius*float64(f.sizes[root])/f.radii[root]) > valley
		}
		if entropyBefore > most && peak(a) && peak(b) {
			chosen, most = (radiusBefore+radius)/2, entropyBefore
		}
		entropy -= information(a) + information(b)
		entropy += information(f.join(a, b))
	}
	if most > max(0, entropy) {
		return roundRadius(chosen, cosine, math.Floor)
	}
	return roundRadius(knee, cosine, math.Ceil)
}

// roundRadius gives a radius an eps of three significant digits, which a report can print exactly.
func roundRadius(radius float64, cosine bool, round func(float64) float64) float64 {
	eps := EpsOf(radius, cosine)
	if eps == 0 {
		return 0
	}
	scale := math.Pow(10, 2-math.Floor(math.Log10(eps)))
	return radiusOf(round(eps*scale)/scale, cosine)
}

// knee returns the radius at which the upper half of the sorted reaches sags furthest below its chord.
func (t *reachTree) knee() float64 {
	upper := slices.Sorted(slices.Values(t.reach))[len(t.reach)/2:]
	knee := simd.Sqrt(upper[0])
	low := simd.Sqrt(upper[0])
	high := simd.Sqrt(upper[len(upper)-1])
	deepest := float32(0)
	for i, reach := range upper {
		if sag := low + (high-low)*float32(i+1)/float32(len(upper)) - simd.Sqrt(reach); sag >= deepest {
			knee, deepest = simd.Sqrt(reach), sag
		}
	}
	// Rows at exactly this distance, as on a grid, must stay inside whatever the rounding.
	return float64(knee) * (1 + 1e-4)
}

// forest is a union-find structure over the rows. Each root has its tree's size and the sum of its rows' radii.
type forest struct {
	parents, sizes []int
	radii          []float64
}

func (t *reachTree) newForest() *forest {
	f := &forest{num.Sequence[int](len(t.reach)), slices.Repeat([]int{1}, len(t.reach)), make([]float64, len(t.reach))}
	for i, reach := range t.reach {
		f.radii[i] = math.Sqrt(float64(reach))
	}
	return f
}

func (f *forest) root(i int) int {
	for f.parents[i] != i {
		f.parents[i] = f.parents[f.parents[i]]
		i = f.parents[i]
	}
	return i
}

func (f *forest) join(a, b int) (root int) {
	f.parents[b] = a
	f.sizes[a] += f.sizes[b]
	f.radii[a] += f.radii[b]
	return a
}
