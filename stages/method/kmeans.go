package method

import (
	"cmp"
	"slices"

	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/cluster"
	"shoal/stages/feature"
)

// The least gains that are worth a change, as shares of what is at stake: see stake.
const (
	// worthAdjusting is for a Refit to move the centroids. It is small because small steps move few users
	// to and fro, and because the users are rescored every interval in any case.
	worthAdjusting = 0.001
	// worthPublishing is for an Update to move them, at the price of another sweep.
	worthPublishing = 0.01
	// worthReplacing is for a fit from scratch. It must also gain priceOfMoving times the share of the users
	// that it moves.
	worthReplacing = 0.03
	priceOfMoving  = 0.25
)

// kMeans is the methods "kmeans" and "spherical". The second compares users by direction alone.
type kMeans struct{ spherical bool }

func (m kMeans) Name() string {
	if m.spherical {
		return spec.MethodSpherical
	}
	return spec.MethodKMeans
}

func (kMeans) Keys() []string { return append([]string{"k"}, clusteringKeys...) }

func (m kMeans) Plan(p *Plan) error {
	p.Options.Unit = m.spherical
	p.learnsSegments(p.K.Least)
	return p.UseFeatures(feature.Number, feature.Text, feature.Vector)
}

func (kMeans) Remark(j *Job, p *Part) {
	if len(p.IDs) < j.K.Least {
		j.Notef("has %d segments rather than %d, because it has no more distinct users", len(p.IDs), j.K.Least)
	}
}

func (kMeans) Check(p *Part) error {
	if p.Density != nil {
		return errMisfit
	}
	if err := checkCentres(p); err != nil || p.Variances == nil {
		return err
	}
	if !wellFormed(p.Variances, p.Centres.Rows, p.Centres.Cols) || p.Variances.Sparse() {
		return errMisfit
	}
	return nil
}

func (kMeans) Bind(b Binding) (Chooser, error) {
	c, err := newCentres(b)
	return &centroids{centres: c, binding: b}, err
}

// Fit makes the least change that keeps the model good. From least to most: leave the centroids;
// move them, and the scaling, to where their members now are; replace them by a fit from scratch.
func (kMeans) Fit(j *Job) *Draft {
	now := j.freshView()
	if now == nil {
		return nil
	}
	o := cluster.Options{Spherical: now.Space.Unit, Seed: j.Seed}
	choice := j.chooseK(now.Rows, o)
	if j.Cancelled() {
		return nil
	}
	fresh := cluster.Fit(now.Rows, choice.k, o)
	var d *Draft
	then := j.oldView(now)
	if then != nil {
		d = j.adjustCentroids(then, now, fresh)
	}
	if d == nil {
		centres, labels := largestFirst(fresh.Centroids, fresh.Labels, fresh.Sizes)
		d = NewDraft(Part{}, j.newClusters(centres.Rows))
		d.place(now, centres, labels)
	}
	d.Part.Variances = nil
	if !d.View.Rows.Sparse() {
		d.Part.Variances = variancesAround(d.View.Rows, d.Part.Centres, d.Labels)
	}
	d.Part.Choice, d.Part.ChoiceUsers, d.Part.Doubt = choice.curves, choice.users, choice.doubt
	return d
}

// adjustCentroids returns nil if the old centroids should give way to the fresh fit.
func (j *Job) adjustCentroids(then, now *View, fresh *cluster.Result) *Draft {
	old, k, spherical := j.Old.Part.Centres, len(fresh.Sizes), now.Space.Unit
	if old.Rows != k {
		return nil
	}
	labels, distances := cluster.NewFinder(old).Assign(then.Rows)
	carried := now.carry(labels, then)
	means, sizes := centroidsOf(now.Rows, carried, k, spherical)
	warm := cluster.Refine(now.Rows, means, spherical)
	if slices.Contains(sizes, 0) || len(warm.Sizes) < k || clearlyBetter(fresh, warm) {
		return nil
	}
	thenMeans, thenSizes := centroidsOf(then.Rows, labels, k, spherical)
	for c := range k {
		if jumped(&j.Old.Part, c, thenMeans.Row(c)) {
			return nil
		}
	}

	d := j.Old.adjusted()
	thenCost := total(spreadsAround(then.Rows, thenMeans, labels), thenSizes)
	lagging := sum(distances)-thenCost > worthAdjusting*stake(thenCost, thenMeans, thenSizes)
	carriedCost := total(spreadsAround(now.Rows, means, carried), sizes)
	misplaced := carriedCost-warm.Cost > worthAdjusting*stake(warm.Cost, warm.Centroids, warm.Sizes)
	if lagging || misplaced || !sameShape(then, now) {
		d.place(now, warm.Centroids, warm.Labels)
	} else {
		d.place(then, old, labels)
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
	price := max(worthReplacing, priceOfMoving*float64(moved)/float64(len(warm.Labels)))
	return gain > price*stake(warm.Cost, warm.Centroids, warm.Sizes)
}

func (j *Job) newClusters(k int) []Segment {
	segments := make([]Segment, k)
	for c := range segments {
		segments[c].Key = ClusterKey(j.Recipe, j.Seed, j.Value, c, j.Sample)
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
