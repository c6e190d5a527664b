package assign

import (
	"math"

	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// centres puts a user with the nearest centroid.
type centres struct {
	encoder   *prepare.Encoder
	space     *prepare.Space
	finder    *cluster.Finder
	distances []float32
	// keep is 1 − margin.
	keep    float32
	largest int
	// positions are the centres by column, with any PCA undone; middle is the population's.
	positions [][]float32
	middle    []float32
}

func newCentres(m *Model, p *Part, encoder *prepare.Encoder) *centres {
	c := &centres{
		encoder: encoder, space: p.Space, finder: cluster.NewFinder(p.Centres), keep: float32(1 - m.Margin),
		distances: make([]float32, len(p.IDs)), middle: make([]float32, p.Space.ColumnCount()),
	}
	for i, id := range p.IDs {
		position, share := p.Centres.Row(i).Value, m.Segment(id).Share
		if p.Space.PCA != nil {
			position = p.Space.PCA.Restore(position)
		}
		c.positions = append(c.positions, position)
		for j, x := range position {
			c.middle[j] += float32(share) * x
		}
		if share > m.Segment(p.IDs[c.largest]).Share {
			c.largest = i
		}
	}
	return c
}

func (c *centres) choose(v *feature.Values, current int) int {
	row, ok := c.encoder.Row(v)
	if !ok {
		return c.withoutDirection(v, current, c.largest)
	}
	nearest := c.finder.Distances(c.distances, row)
	if current != none && c.distances[nearest] >= c.keep*c.distances[current] {
		return current
	}
	return nearest
}

// withoutDirection places a user whose unit row is all zeros. One who has nothing at all has no segment.
// One who has only keys that the model does not know yet stays, or starts in the fallback.
func (c *centres) withoutDirection(v *feature.Values, current, fallback int) int {
	switch {
	case c.encoder.Blank(v):
		return none
	case current != none:
		return current
	}
	return fallback
}

// explain weighs each column by how much of the gain in squared distance is its own.
func (c *centres) explain(r *ranking, v *feature.Values, from, to int) {
	row, origin, target := c.encoder.Columns(v), c.middle, c.positions[to]
	if from != none {
		origin = c.positions[from]
	}
	pca := c.space.PCA
	if c.space.Unit && pca == nil {
		row.Normalize()
	}
	for i, x := range row.Value {
		j := row.Column(i)
		gain := float64((target[j] - origin[j]) * (2*x - origin[j] - target[j]))
		if pca != nil {
			gain /= pca.Deviations[j] * pca.Deviations[j]
		}
		r.offer(j, gain)
	}
}

func (c *centres) original(v *feature.Values, column int) float64 {
	return c.encoder.Original(v, column)
}

// cores puts a user with the nearest core point within ε, and otherwise in noise.
type cores struct {
	*centres
	points    *cluster.Finder
	labels    []int32
	distances []float32
	limit     float32
	noise     int
}

func newCores(p *Part, c *centres) *cores {
	d := p.Density
	return &cores{
		centres: c, points: cluster.NewFinder(d.Cores), labels: d.CoreLabels,
		distances: make([]float32, d.Cores.Rows), limit: float32(d.Epsilon * d.Epsilon), noise: len(p.IDs) - 1,
	}
}

func (c *cores) choose(v *feature.Values, current int) int {
	row, ok := c.encoder.Row(v)
	if !ok {
		return c.withoutDirection(v, current, c.noise)
	}
	nearest := c.points.Distances(c.distances, row)
	best, distance := int(c.labels[nearest]), c.distances[nearest]
	if distance > c.limit {
		best, distance = c.noise, c.limit
	}
	if current == none || current == best || current == c.noise {
		return best
	}
	own := float32(math.Inf(1))
	for i, label := range c.labels {
		if int(label) == current {
			own = min(own, c.distances[i])
		}
	}
	if distance >= c.keep*own {
		return current
	}
	return best
}
