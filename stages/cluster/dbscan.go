package cluster

import (
	"math"
	"slices"

	"shoal/stages/matrix"
)

// Noise is the label of a row that DBSCAN puts in no cluster.
const Noise = -1

// DensityOptions are DBSCAN's settings. The zero value chooses them all.
type DensityOptions struct {
	// Epsilon is the radius of a neighbourhood, not squared. For a cosine distance d it is √(2d).
	Epsilon float64
	// MinPoints is how many rows, itself included, lie within Epsilon of a core point.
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
	d := &Density{Epsilon: o.Epsilon, MinPoints: o.MinPoints, Labels: slices.Repeat([]int32{Noise}, x.Rows)}
	if d.MinPoints == 0 {
		d.MinPoints = 10
	}
	s := x.Select(Sample(x.Rows, 1500, o.Seed))
	finder, reach, all := NewFinder(s), make([]float32, s.Rows), make([]float32, s.Rows)
	for i := range reach {
		finder.Distances(all, s.Row(i))
		slices.Sort(all)
		reach[i] = all[min(d.MinPoints, s.Rows)-1]
	}
	if d.Epsilon == 0 && s.Rows > 0 {
		d.Epsilon = math.Sqrt(float64(slices.Sorted(slices.Values(reach))[s.Rows*9/10]))
	}
	limit, seen := float32(d.Epsilon*d.Epsilon), make([]bool, s.Rows)
	var cores []int
	for first := range reach {
		if seen[first] || reach[first] > limit {
			continue
		}
		seen[first] = true
		for cores = append(cores, first); len(d.CoreLabels) < len(cores); {
			finder.Distances(all, s.Row(cores[len(d.CoreLabels)]))
			d.CoreLabels = append(d.CoreLabels, int32(len(d.Sizes)))
			for j, distance := range all {
				if !seen[j] && reach[j] <= limit && distance <= limit {
					seen[j], cores = true, append(cores, j)
				}
			}
		}
		d.Sizes = append(d.Sizes, 0)
	}
	if d.Cores = s.Select(cores); len(cores) > 0 {
		nearest, distances := NewFinder(d.Cores).Assign(x)
		for i, core := range nearest {
			if distances[i] <= limit {
				d.Labels[i] = d.CoreLabels[core]
				d.Sizes[d.Labels[i]]++
			}
		}
	}
	return d
}
