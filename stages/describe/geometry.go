package describe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// The costlier measures use a uniform part of the sample.
const (
	judgedRows     = 10_000
	silhouetteRows = 1500
)

// Quality judges a group's segments among its prepared rows. Bands and classes, which
// use no distance, are judged on their features as `scale: auto` would prepare them.
type Quality struct {
	// Spread is the root of the share of the variance that is left within segments.
	Spread Number `json:"spread"`
	// Silhouette and DaviesBouldin leave noise out.
	Silhouette    Number `json:"silhouette"`
	DaviesBouldin Number `json:"davies_bouldin"`
	// Resample is the adjusted Rand index against a fit on a bootstrap resample.
	Resample Number `json:"resample"`
}

// geometry is a cohort among its prepared rows.
type geometry struct {
	*cohort
	// rows is nil if no feature varies. userOf gives each row's user, because some users have no row.
	rows      *matrix.Matrix
	userOf    []int
	rowLabels []int32
	// completed is rows with the gaps filled as they are for a fit.
	completed *matrix.Matrix
	// centres is each segment's mean, or nil if it has no row; radii is its root mean squared distance from that.
	centres [][]float64
	radii   []float64
	spread  Number
}

func (c *cohort) space() *prepare.Space {
	if c.part.Centres != nil {
		return c.part.Space
	}
	columns := slices.DeleteFunc(c.features(), func(f feature.Column) bool { return !c.shapes(f.Name) })
	users := num.Pick(c.users, num.Sample(len(c.users), judgedRows, c.Spec.Seed))
	return prepare.Fit(columns, users, prepare.Options{Scale: spec.ScaleAuto}, nil)
}

func (c *cohort) measure() *geometry {
	g := &geometry{
		cohort:  c,
		centres: make([][]float64, len(c.segments)),
		radii:   make([]float64, len(c.segments)),
		spread:  undefined,
	}
	space := c.space()
	encoder, err := space.Bind(c.schema)
	if err != nil || len(space.Fields) == 0 {
		return g
	}
	rows, userOf := encoder.Matrix(c.users, nil)
	if rows.Rows == 0 {
		return g
	}
	g.rows = rows
	g.userOf = userOf
	g.rowLabels = num.Pick(c.labels, userOf)
	g.completed = rows
	if slices.ContainsFunc(space.Fields, func(f prepare.Field) bool { return f.Missing > 0 }) {
		if completed, _ := encoder.Matrix(encoder.Complete(c.users), nil); completed.Rows == rows.Rows {
			g.completed = completed
		}
	}

	sizes := make([]float64, len(c.segments))
	squares := make([]float64, len(c.segments))
	for i, label := range g.rowLabels {
		sizes[label]++
		if g.centres[label] == nil {
			g.centres[label] = make([]float64, rows.Cols)
		}
		rows.Row(i).AddTo(g.centres[label], 1)
		squares[label] += rows.Row(i).SquaredNorm()
	}
	middle := make([]float64, rows.Cols)
	n := float64(rows.Rows)
	within := 0.0
	for label, centre := range g.centres {
		if centre != nil {
			floats.AddScaled(middle, 1/n, centre)
			floats.Scale(1/sizes[label], centre)
			g.radii[label] = radius(squares[label]/sizes[label], centre)
			within += sizes[label] / n * g.radii[label] * g.radii[label]
		}
	}
	whole := radius(floats.Sum(squares)/n, middle)
	g.spread = ratio(math.Sqrt(within), whole)
	for label, s := range c.segments {
		if s.Detail != nil && g.centres[label] != nil {
			s.Detail.Spread = ratio(g.radii[label], whole)
		}
	}
	return g
}

// radius is the root mean squared distance of rows from their centre, given their mean squared length.
func radius(meanSquare float64, centre []float64) float64 {
	if variance := meanSquare - floats.Dot(centre, centre); variance > 1e-10*meanSquare {
		return math.Sqrt(variance)
	}
	return 0
}

func (g *geometry) judge() Quality {
	q := Quality{Spread: g.spread, Silhouette: undefined, DaviesBouldin: undefined, Resample: undefined}
	if g.rows == nil {
		return q
	}
	judged := num.Sample(g.rows.Rows, judgedRows, g.Spec.Seed)
	rows := g.rows.Select(judged)
	labels := num.Pick(g.rowLabels, judged)
	q.Resample = g.againstResample(labels, judged)

	clusters := map[int32]bool{}
	for i, label := range labels {
		if g.segments[label].Noise {
			labels[i] = cluster.Noise
		} else {
			clusters[label] = true
		}
	}
	if len(clusters) > 1 {
		q.Silhouette = Number(cluster.SampledSilhouette(rows, labels, silhouetteRows, g.Spec.Seed))
		q.DaviesBouldin = Number(cluster.DaviesBouldin(rows, labels))
	}
	return q
}

// drawn lists the users on the map and in the scatter matrix.
func (c *cohort) drawn() []int { return num.Sample(len(c.users), maxPoints, c.Spec.Seed) }

func (g *geometry) draw() *Map {
	if g.rows == nil {
		return nil
	}
	const planeRows = 2000
	p := newPlane(g.rows.Select(num.Sample(g.rows.Rows, planeRows, g.Spec.Seed)))
	m := &Map{Variance: p.variance, Segments: []assign.ID{}}
	for _, user := range g.drawn() {
		point := [2]Number{undefined, undefined}
		if row, ok := slices.BinarySearch(g.userOf, user); ok {
			point = p.project(g.rows.Row(row).Dot)
		}
		m.X = append(m.X, point[0])
		m.Y = append(m.Y, point[1])
		m.Segments = append(m.Segments, g.segments[g.labels[user]].ID)
	}
	for label, s := range g.segments {
		if centre := g.centres[label]; s.Detail != nil && centre != nil {
			s.Detail.Centre = p.project(func(axis []float64) float64 { return floats.Dot(centre, axis) })
		}
	}
	return m
}
