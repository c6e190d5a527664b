package method

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/cluster"
)

const (
	// memory is the weight that one mini-batch leaves to all those before it.
	memory = 0.7
	// enoughMembers is how many of a cluster's users a mini-batch must hold, or be expected to, to say anything of it.
	enoughMembers = 20
	// certainty is how many standard errors a gain must be.
	certainty = 3
)

// BatchSize is the number of users in a mini-batch.
const BatchSize = 4096

// follower runs mini-batch K-means beside a published part, from a copy of its centroids.
type follower struct {
	online    cluster.Online
	published *matrix.Matrix
}

func (kMeans) NewFollower() Follower { return &follower{} }

func (f *follower) Follow(m *Model, p *Part, batch *matrix.Matrix) (next *Part, lost bool) {
	if f.published != p.Centres {
		f.published = p.Centres
		f.online = cluster.Online{
			Centroids: p.Centres.Clone(),
			Weights:   make([]float64, len(p.IDs)),
			Spherical: p.Space.Unit,
		}
	}
	centres, lost := f.step(m, p, batch)
	if centres == nil {
		return p, lost
	}
	next = new(*p)
	next.Centres = centres
	return next, lost
}

// step learns from a batch, and returns centroids to publish if they beat the published ones. Each batch
// judges before it teaches (Dawid's prequential test, 1984), so chasing noise never looks like a gain.
func (f *follower) step(m *Model, p *Part, x *matrix.Matrix) (centres *matrix.Matrix, lost bool) {
	if x.Rows < enoughMembers {
		return nil, false
	}
	x = withoutStrays(x, p)
	labels, published := cluster.NewFinder(p.Centres).Assign(x)
	means, sizes := centroidsOf(x, labels, len(p.IDs), f.online.Spherical)
	for c, size := range sizes {
		expected := m.Segment(p.IDs[c]).Share * float64(x.Rows)
		starving := expected >= enoughMembers && float64(size) < expected/enoughMembers
		if starving || size >= enoughMembers && jumped(p, c, means.Row(c)) {
			return nil, true
		}
	}
	_, followed := f.online.Step(x, memory)

	gain, squares := 0.0, 0.0
	for i, distance := range published {
		d := float64(distance) - float64(followed[i])
		gain, squares = gain+d, squares+d*d
	}
	standardError := math.Sqrt(max(squares-gain*gain/float64(x.Rows), 0))
	if gain <= worthPublishing*stake(sum(followed), p.Centres, sizes) || gain <= certainty*standardError {
		return nil, false
	}
	f.published = f.online.Centroids.Clone()
	return f.published, false
}

// withoutStrays leaves out the rows that lie far from every centroid, if they are only a few. Many are a new group.
func withoutStrays(x *matrix.Matrix, p *Part) *matrix.Matrix {
	const farOut = 100 // times the widest cluster's mean squared distance
	_, distances := cluster.NewFinder(p.Centres).Assign(x)
	limit := farOut * slices.Max(p.Spreads)
	near := slices.DeleteFunc(num.Sequence[int](x.Rows), func(i int) bool { return float64(distances[i]) > limit })
	strays := x.Rows - len(near)
	if strays == 0 || strays > 2+x.Rows/500 {
		return x
	}
	return x.Select(near)
}
