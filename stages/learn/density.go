package learn

import (
	"math"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/cluster"
)

// regrouped is the share of the users that a new DBSCAN fit must place differently to replace the old one.
const regrouped = 0.03

func fitDensity(j *job) *draft {
	now := j.freshView()
	if now == nil {
		return nil
	}
	o := cluster.DensityOptions{Epsilon: j.Eps, MinPoints: j.MinPoints, Seed: j.revision.seed}
	if now.space.Unit {
		o.Epsilon = math.Sqrt(2 * j.Eps)
	}
	fit := cluster.DBSCAN(now.x, o)
	noise := len(fit.Sizes)
	if noise == 0 {
		j.note("waits: no %d of its %d users lie within eps of one; raise eps or lower min_points", fit.MinPoints, now.x.Rows)
		return nil
	}
	labels := slices.Clone(fit.Labels)
	for i, label := range labels {
		if label == cluster.Noise {
			labels[i] = int32(noise)
		}
	}
	if d := j.keepDensity(now, labels, noise+1); d != nil {
		return d
	}
	segments := j.newClusters(noise + 1)
	segments[noise] = assign.Segment{Key: "noise " + j.value, Name: j.prefixed(j.value, "noise"), Noise: true}
	d := newDraft(assign.Part{Density: &assign.Density{Epsilon: fit.Epsilon, MinPoints: fit.MinPoints, Cores: fit.Cores, CoreLabels: fit.CoreLabels}}, segments)
	means, _ := cluster.Means(now.x, labels, noise+1)
	d.settle(now, means, labels)
	return d
}

// keepDensity returns the old part, measured anew, if it groups the users much as the fresh labels do.
func (j *job) keepDensity(now *view, fresh []int32, k int) *draft {
	then := j.oldView()
	if then == nil {
		return nil
	}
	old, noise := j.old.part.Density, int32(len(j.old.segments)-1)
	labels, distances := cluster.NewFinder(old.Cores).Assign(then.x)
	for i, core := range labels {
		if labels[i] = old.CoreLabels[core]; distances[i] > float32(old.Epsilon*old.Epsilon) {
			labels[i] = noise
		}
	}
	matching, alike := cluster.Match(now.carry(labels, then), fresh, len(j.old.segments), k), 0
	for o, n := range matching.NewOf {
		if n != cluster.Unmatched && (o == int(noise)) == (n == k-1) {
			alike += matching.Overlap[o][n]
		}
	}
	if float64(alike) < (1-regrouped)*float64(len(fresh)) {
		return nil
	}
	d := j.old.adjusted()
	means, _ := cluster.Means(then.x, labels, len(d.segments))
	d.settle(then, means, labels)
	return d
}
