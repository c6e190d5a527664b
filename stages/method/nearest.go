package method

import (
	"shoal/internal/num/matrix"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// centres puts a user with the nearest centroid.
type centres struct {
	encoder   *prepare.Encoder
	space     *prepare.Space
	finder    *cluster.Finder
	centroids *matrix.Matrix
	distances []float32
	// keep is 1 − margin.
	keep    float32
	largest int
	// positions are the centres by column, with any PCA undone; middle is the population's.
	positions [][]float32
	middle    []float32
}

func newCentres(b Binding) (*centres, error) {
	m, p := b.Model, b.Part
	encoder, err := p.Space.Bind(b.Schema)
	if err != nil {
		return nil, err
	}
	c := &centres{
		encoder:   encoder,
		space:     p.Space,
		finder:    cluster.NewFinder(p.Centres),
		centroids: p.Centres,
		keep:      float32(1 - m.Margin),
		distances: make([]float32, len(p.IDs)),
		middle:    make([]float32, p.Space.ColumnCount()),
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
	return c, nil
}

func (c *centres) Choose(_ []byte, v *feature.Values, current int) int {
	row, ok := c.encoder.Row(v)
	if !ok {
		return withoutDirection(c.encoder.Blank(v), current, c.largest)
	}
	nearest := c.finder.Distances(c.distances, row)
	if c.encoder.HasGap(v) {
		nearest = c.encoder.SkipGaps(c.distances, v, c.centroids)
	}
	return c.withMargin(nearest, current)
}

func (c *centres) withMargin(nearest, current int) int {
	if current != None && c.distances[nearest] >= c.keep*c.distances[current] {
		return current
	}
	return nearest
}

// withoutDirection places a user whose unit row is all zeros. One who has nothing at all has no segment.
// One who has only keys that the model does not know yet stays, or starts in the fallback.
func withoutDirection(blank bool, current, fallback int) int {
	switch {
	case blank:
		return None
	case current != None:
		return current
	}
	return fallback
}

// Explain weighs each column by how much of the gain in squared distance is its own.
func (c *centres) Explain(r *Ranking, v *feature.Values, from, to int) {
	row, origin, target := c.encoder.Columns(v), c.middle, c.positions[to]
	if from != None {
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
		r.Offer(j, gain)
	}
}

func (c *centres) Original(v *feature.Values, column int) float64 {
	return c.encoder.Original(v, column)
}
