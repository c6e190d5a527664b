package learn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/matrix"
)

// The least gains that are worth a change, as shares of what is at stake: see stake.
const (
	// worthAdjusting is for a Refit to move the centroids. It is small because small steps move few users
	// to and fro, and because the users are rescored every interval in any case.
	worthAdjusting = 0.001
	// worthPublishing is for an Update to move them, at the price of another sweep.
	worthPublishing = 0.01
	// worthReplacing is for a fit from scratch. It must also gain priceOfMoving times the share of the users that it moves.
	worthReplacing = 0.03
	priceOfMoving  = 0.25
)

// fitCentroids makes the least change that keeps the model good. From least to most: leave the centroids;
// move them, and the scaling, to where their members now are; replace them by a fit from scratch.
func fitCentroids(j *job) *draft {
	now := j.freshView()
	if now == nil {
		return nil
	}
	o := cluster.Options{Spherical: now.space.Unit, Seed: j.revision.seed}
	choice := j.chooseK(now.x, o)
	fresh := cluster.Fit(now.x, choice.k, o)
	var d *draft
	if then := j.oldView(); then != nil {
		d = j.adjustCentroids(then, now, fresh)
	}
	if d == nil {
		centres, labels := largestFirst(fresh.Centroids, fresh.Labels, fresh.Sizes)
		d = newDraft(assign.Part{}, j.newClusters(centres.Rows))
		d.settle(now, centres, labels)
	}
	d.part.Choice, d.part.ChoiceUsers, d.part.Doubt = choice.curves, choice.users, choice.doubt
	return d
}

// adjustCentroids returns nil if the old centroids should give way to the fresh fit.
func (j *job) adjustCentroids(then, now *view, fresh *cluster.Result) *draft {
	old, k, spherical := j.old.part.Centres, len(fresh.Sizes), now.space.Unit
	if old.Rows != k {
		return nil
	}
	labels, distances := cluster.NewFinder(old).Assign(then.x)
	carried := now.carry(labels, then)
	means, sizes := centroidsOf(now.x, carried, k, spherical)
	warm := cluster.Refine(now.x, means, spherical)
	if slices.Contains(sizes, 0) || len(warm.Sizes) < k || clearlyBetter(fresh, warm) {
		return nil
	}
	thenMeans, thenSizes := centroidsOf(then.x, labels, k, spherical)
	for c := range k {
		if jumped(&j.old.part, c, thenMeans.Row(c)) {
			return nil
		}
	}

	d := j.old.adjusted()
	thenCost := total(spreadsAround(then.x, thenMeans, labels), thenSizes)
	lagging := sum(distances)-thenCost > worthAdjusting*stake(thenCost, thenMeans, thenSizes)
	misplaced := total(spreadsAround(now.x, means, carried), sizes)-warm.Cost > worthAdjusting*stake(warm.Cost, warm.Centroids, warm.Sizes)
	if lagging || misplaced || !sameShape(then, now) {
		d.settle(now, warm.Centroids, warm.Labels)
	} else {
		d.settle(then, old, labels)
	}
	return d
}

// clearlyBetter weighs a fit from scratch against the old centroids at their best.
func clearlyBetter(fresh, warm *cluster.Result) bool {
	gain, k := warm.Cost-fresh.Cost, len(warm.Sizes)
	if gain > 0 && starved(warm.Sizes) && !starved(fresh.Sizes) {
		return true
	}
	matching, moved := cluster.Match(warm.Labels, fresh.Labels, k, k), len(warm.Labels)
	for o, n := range matching.NewOf {
		if n != cluster.Unmatched {
			moved -= matching.Overlap[o][n]
		}
	}
	return gain > max(worthReplacing, priceOfMoving*float64(moved)/float64(len(warm.Labels)))*stake(warm.Cost, warm.Centroids, warm.Sizes)
}

// clusterKey starts the key of a segment that was found in the data, as opposed to declared.
const clusterKey = "cluster "

func (j *job) newClusters(k int) []assign.Segment {
	segments := make([]assign.Segment, k)
	for c := range segments {
		segments[c].Key = fmt.Sprintf("%s%016x", clusterKey, xxhash.Sum64(fmt.Append(nil, j.recipe, j.revision.seed, j.value, c, j.sample)))
	}
	return segments
}

// largestFirst orders clusters by size, so that equal fits from different seeds get equal ids.
func largestFirst(centres *matrix.Matrix, labels []int32, sizes []int) (*matrix.Matrix, []int32) {
	order, rank := make([]int, len(sizes)), make([]int32, len(sizes))
	for c := range order {
		order[c] = c
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), slices.Compare(centres.Row(a).Value, centres.Row(b).Value))
	})
	for place, c := range order {
		rank[c] = int32(place)
	}
	ranked := make([]int32, len(labels))
	for i, c := range labels {
		ranked[i] = rank[c]
	}
	return centres.Select(order), ranked
}
