package learn

import (
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/matrix"
)

const (
	// memory is the weight that one mini-batch leaves to all those before it.
	memory = 0.7
	// enoughMembers is how many users a mini-batch must hold, or be expected to, before it says anything about a cluster.
	enoughMembers = 20
	// certainty is how many standard errors a gain must be.
	certainty = 3
)

// follower runs mini-batch K-means beside a published part, from a copy of its centroids.
type follower struct {
	cluster.Online
	published *matrix.Matrix
}

// update returns m itself unless some centroids have moved enough to matter. lost says that one has starved or jumped.
func (r *revision) update(t *track, m *assign.Model, users []feature.User) (next *assign.Model, lost bool) {
	if m.Method != spec.MethodKMeans && m.Method != spec.MethodSpherical {
		return m, false
	}
	prepared, err := r.set.Prepare(r.schema, t.Name, users)
	if err != nil {
		return m, true
	}
	next = m
	for i, batch := range prepared {
		centres, partLost := t.follower(batch.Part).step(m, batch)
		if lost = lost || partLost; centres == nil {
			continue
		}
		if next == m {
			next = new(*m)
			next.Parts = slices.Clone(m.Parts)
		}
		next.Parts[i] = new(*batch.Part)
		next.Parts[i].Centres = centres
	}
	return next, lost
}

func (t *track) follower(p *assign.Part) *follower {
	f := t.followers[p.Value]
	if f == nil || f.published != p.Centres {
		f = &follower{cluster.Online{Centroids: p.Centres.Clone(), Weights: make([]float64, len(p.IDs)), Spherical: p.Space.Unit}, p.Centres}
		t.followers[p.Value] = f
	}
	return f
}

// step learns from a batch, and returns centroids to publish if they beat the published ones. Each batch
// judges before it teaches (Dawid's prequential test, 1984), so chasing noise never looks like a gain.
func (f *follower) step(m *assign.Model, batch assign.Prepared) (centres *matrix.Matrix, lost bool) {
	p, x := batch.Part, batch.Rows
	if x.Rows < enoughMembers {
		return nil, false
	}
	labels, published := cluster.NewFinder(p.Centres).Assign(x)
	means, sizes := centroidsOf(x, labels, len(p.IDs), f.Spherical)
	for c, size := range sizes {
		expected := m.Segment(p.IDs[c]).Share * float64(x.Rows)
		if size >= enoughMembers && jumped(p, c, means.Row(c)) || expected >= enoughMembers && float64(size) < expected/enoughMembers {
			return nil, true
		}
	}
	_, followed := f.Step(x, memory)

	gain, squares := 0.0, 0.0
	for i, distance := range published {
		d := float64(distance) - float64(followed[i])
		gain, squares = gain+d, squares+d*d
	}
	standardError := math.Sqrt(max(squares-gain*gain/float64(x.Rows), 0))
	if gain <= worthPublishing*stake(sum(followed), p.Centres, sizes) || gain <= certainty*standardError {
		return nil, false
	}
	f.published = f.Centroids.Clone()
	return f.published, false
}
