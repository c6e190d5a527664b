package learn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/matrix"
	"shoal/stages/prepare"
)

// Gains are shares of what is at stake: see stake.
var (
	// WorthMoving is the gain for which centroids move.
	WorthMoving = 0.01
	// WorthReplacing is the further gain for which a fit from scratch replaces them.
	WorthReplacing = 0.03
	Converge       = 1
)

// starvedShare is the size, against an even share of the users, under which a cluster is starved.
const starvedShare = 0.01

// view is a sample in one space.
type view struct {
	space   *prepare.Space
	encoder *prepare.Encoder
	// users are those who have a row, and places their indexes in the sample.
	users  []feature.User
	places []int
	x      *matrix.Matrix
}

func newView(space *prepare.Space, encoder *prepare.Encoder, users []feature.User) *view {
	x, places := encoder.Matrix(users, nil)
	return &view{space, encoder, pick(users, places), places, x}
}

// freshView estimates the scaling anew. It returns nil, with a note, if there is nothing to cluster.
func (j *job) freshView() *view {
	space, encoder := j.fitSpace(j.users)
	if space == nil {
		return nil
	}
	v := newView(space, encoder, j.users)
	if v.x.Rows == 0 {
		j.note("waits for users whose features are not all zero")
		return nil
	}
	return v
}

// oldView returns nil if there is no old part that can be applied to the sample.
func (j *job) oldView() *view {
	if j.old == nil {
		return nil
	}
	if encoder := j.encoder(j.old.part.Space); encoder != nil {
		return newView(j.old.part.Space, encoder, j.users)
	}
	return nil
}

// carry moves labels from the rows of another view of the same sample to v's. Rows that the other lacks get -1.
func (v *view) carry(labels []int32, from *view) []int32 {
	carried := slices.Repeat([]int32{-1}, len(v.places))
	at := 0
	for i, place := range v.places {
		for at < len(from.places) && from.places[at] < place {
			at++
		}
		if at < len(from.places) && from.places[at] == place {
			carried[i] = labels[at]
		}
	}
	return carried
}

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
	if d.adopted || d.part.Centres != j.old.part.Centres {
		delete(j.followers, j.value)
	}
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
	atStake := stake(warm.Cost, warm.Centroids, warm.Sizes)
	gain := warm.Cost - fresh.Cost
	if slices.Contains(sizes, 0) || len(warm.Sizes) < k || gain > WorthReplacing*atStake || gain > 0 && starved(warm.Sizes) && !starved(fresh.Sizes) {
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
	lagging := sum(distances)-thenCost > WorthMoving*stake(thenCost, thenMeans, thenSizes)
	misplaced := total(spreadsAround(now.x, means, carried), sizes)-warm.Cost > WorthMoving*atStake
	if !lagging && !misplaced && sameShape(then, now) {
		d.settle(then, old, labels)
		return d
	}
	if Converge == 0 {
		d.settle(now, warm.Centroids, warm.Labels)
		return d
	}
	for range Converge - 1 {
		carried, _ = cluster.NewFinder(means).Assign(now.x)
		means, _ = centroidsOf(now.x, carried, k, spherical)
	}
	carried, _ = cluster.NewFinder(means).Assign(now.x)
	d.settle(now, means, carried)
	return d
}

// sameShape reports whether the older view still has the features, and all but a few of the values, that the newer has.
func sameShape(then, now *view) bool {
	const lostValues = 0.02
	if !slices.Equal(then.space.Features(), now.space.Features()) {
		return false
	}
	count := func(v *view) (values float64) {
		for _, i := range cluster.Sample(len(now.users), BatchSize, 0) {
			v.encoder.Originals(&now.users[i].Values, func(int, float64) { values++ })
		}
		return values
	}
	return count(then) >= (1-lostValues)*count(now)
}

// settle gives a draft its centres in a view, and measures their members.
func (d *draft) settle(v *view, centres *matrix.Matrix, labels []int32) {
	d.part.Space, d.part.Centres, d.part.Spreads = v.space, centres, spreadsAround(v.x, centres, labels)
	d.profile = newProfile(v, labels, len(d.segments))
	for c := range d.segments {
		d.segments[c].Share = round(float64(d.profile.sizes[c]) / float64(max(len(labels), 1)))
		d.segments[c].Typical = d.profile.typical[c]
	}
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
	return centres.Select(order), pickLabels(rank, labels)
}

func pickLabels(rank, labels []int32) []int32 {
	ranked := make([]int32, len(labels))
	for i, c := range labels {
		ranked[i] = rank[c]
	}
	return ranked
}

func centroidsOf(x *matrix.Matrix, labels []int32, k int, spherical bool) (*matrix.Matrix, []int) {
	means, sizes := cluster.Means(x, labels, k)
	if spherical {
		means.Normalize()
	}
	return means, sizes
}

// spreadsAround returns each cluster's mean squared distance from its dense centre.
func spreadsAround(x, centres *matrix.Matrix, labels []int32) []float64 {
	spreads, sizes := make([]float64, centres.Rows), make([]int, centres.Rows)
	for i, c := range labels {
		if c < 0 {
			continue
		}
		sizes[c]++
		// |x − c|² = |c|² + Σ x·(x − 2c) needs only the entries that a sparse row has.
		row, centre, part := x.Row(i), centres.Row(int(c)).Value, 0.0
		for e, value := range row.Value {
			part += float64(value) * (float64(value) - 2*float64(centre[row.Column(e)]))
		}
		spreads[c] += part
	}
	for c, size := range sizes {
		if size > 0 {
			spreads[c] = max(spreads[c]/float64(size)+centres.Row(c).SquaredNorm(), 0)
		}
	}
	return spreads
}

func total(spreads []float64, sizes []int) (cost float64) {
	for c, size := range sizes {
		cost += spreads[c] * float64(size)
	}
	return cost
}

func sum(values []float32) (total float64) {
	for _, x := range values {
		total += float64(x)
	}
	return total
}

// stake is what a gain in the sum of squares is measured against: the sum within the clusters or, where
// that is mostly noise that no centroid could explain (as in wide sparse rows), the smaller sum between them.
// It is never so small that rounding could pass for a gain.
func stake(within float64, centres *matrix.Matrix, sizes []int) float64 {
	middle, users := make([]float32, centres.Cols), 0
	for c, size := range sizes {
		users += size
		for column, x := range centres.Row(c).Value {
			middle[column] += (x - middle[column]) * float32(size) / float32(max(users, 1))
		}
	}
	between := 0.0
	for c, size := range sizes {
		between += float64(size) * matrix.SquaredDistance(centres.Row(c), matrix.Row{Value: middle})
	}
	return max(min(within, between), 1e-3*max(within, between))
}

func starved(sizes []int) bool {
	users := 0
	for _, size := range sizes {
		users += size
	}
	return float64(slices.Min(sizes)*len(sizes)) < starvedShare*float64(users)
}

// jumped reports whether a group of users lies so far from a part's centre c that it is another group:
// over halfway to the next centre, in any direction, and well outside the cluster's own spread.
func jumped(p *assign.Part, c int, mean matrix.Row) bool {
	centre := p.Centres.Row(c)
	distance := matrix.SquaredDistance(centre, mean)
	if distance <= p.Spreads[c] {
		return false
	}
	for other := range p.Centres.Rows {
		if other != c && distance > matrix.SquaredDistance(centre, p.Centres.Row(other))/4 {
			return true
		}
	}
	return false
}

const (
	// maxAutoK is the most segments that `k: auto` considers; usersForEach keeps them from being mere individuals.
	maxAutoK     = 20
	usersForEach = 5
	// Each refit adds to the doubt the score by which the best k beats the present one, less doubtSlack.
	// k changes when that sum reaches doubtLimit: Page's CUSUM test (Biometrika 41, 1954).
	doubtSlack = 0.04
	doubtLimit = 0.12
)

type kChoice struct {
	k      int
	curves *cluster.Choice
	users  int
	doubt  float64
}

func (j *job) chooseK(x *matrix.Matrix, o cluster.Options) kChoice {
	if j.K != spec.AutoK {
		return kChoice{k: int(j.K)}
	}
	curves := cluster.ChooseK(x, 2, max(2, min(maxAutoK, x.Rows/usersForEach)), o)
	best := kChoice{k: max(curves.K, 1), curves: &curves, users: len(j.users)}
	if j.old == nil || j.old.part.Choice == nil || len(j.users) >= growth*j.old.part.ChoiceUsers {
		return best
	}
	old := &j.old.part
	score := func(k int) float64 {
		if i := slices.IndexFunc(curves.Curve, func(c cluster.Candidate) bool { return c.K == k }); i >= 0 {
			return curves.Curve[i].Score
		}
		return 0
	}
	doubt := max(0, old.Doubt+score(best.k)-score(len(old.IDs))-doubtSlack)
	switch {
	case best.k == len(old.IDs):
		best.users = max(best.users, old.ChoiceUsers)
		return best
	case doubt >= doubtLimit:
		return best
	}
	return kChoice{k: len(old.IDs), curves: old.Choice, users: old.ChoiceUsers, doubt: doubt}
}
