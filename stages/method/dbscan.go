package method

import (
	"math"
	"slices"

	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/cluster"
	"shoal/stages/feature"
)

// regrouped is the share of the users that a new DBSCAN fit must place differently to replace the old one.
const regrouped = 0.03

// dbscan is the method of that name: dense regions are segments, and all other users are noise.
type dbscan struct{}

func (dbscan) Name() string { return spec.MethodDBSCAN }

func (dbscan) Keys() []string {
	return append([]string{"eps", "min_points", "distance"}, clusteringKeys...)
}

func (dbscan) Plan(p *Plan) error {
	p.learnsSegments(2)
	err := p.UseFeatures(feature.Number, feature.Text, feature.Vector)
	allVectors := !slices.ContainsFunc(p.Columns, func(c feature.Column) bool { return c.Kind != feature.Vector })
	p.Options.Unit = p.Distance == spec.DistanceCosine || p.Distance == "" && allVectors
	return err
}

func (dbscan) Check(p *Part) error {
	if err := checkCentres(p); err != nil {
		return err
	}
	d, noise := p.Density, len(p.IDs)-1
	switch {
	case d == nil || len(d.CoreLabels) == 0 || !wellFormed(d.Cores, len(d.CoreLabels), p.Space.Width()):
		return errMisfit
	case slices.Min(d.CoreLabels) < 0 || int(slices.Max(d.CoreLabels)) >= noise:
		return errMisfit
	}
	return nil
}

func (dbscan) Fit(j *Job) *Draft {
	now := j.freshView()
	if now == nil {
		return nil
	}
	o := cluster.DensityOptions{Eps: j.Eps, Cosine: now.Space.Unit, MinPoints: j.MinPoints, Seed: j.Seed}
	fit := cluster.DBSCAN(now.Rows, o)
	noise := len(fit.Sizes)
	if noise == 0 {
		j.Notef("waits: no %d of its %d users lie within eps of one; raise eps or lower min_points",
			fit.MinPoints, now.Rows.Rows)
		return nil
	}
	labels := slices.Clone(fit.Labels)
	for i, label := range labels {
		if label == cluster.Noise {
			labels[i] = int32(noise)
		}
	}
	d := j.keepDensity(now, labels, noise+1)
	if d != nil {
		return d
	}
	segments := j.newClusters(noise + 1)
	segments[noise] = Segment{Key: "noise " + j.inKey(j.Value), Name: j.Prefixed("noise"), Noise: true}
	density := &Density{Epsilon: fit.Epsilon, MinPoints: fit.MinPoints, Cores: fit.Cores, CoreLabels: fit.CoreLabels}
	d = NewDraft(Part{Density: density}, segments)
	means, _ := cluster.Means(now.Rows, labels, noise+1)
	d.place(now, means, labels)
	return d
}

// keepDensity returns the old part, measured anew, if it groups the users much as the fresh labels do.
func (j *Job) keepDensity(now *View, fresh []int32, k int) *Draft {
	then := j.oldView(now)
	if then == nil {
		return nil
	}
	old, noise := j.Old.Part.Density, int32(len(j.Old.Segments)-1)
	labels, distances := cluster.NewFinder(old.Cores).Assign(then.Rows)
	for i, core := range labels {
		labels[i] = old.CoreLabels[core]
		if distances[i] > float32(old.Epsilon*old.Epsilon) {
			labels[i] = noise
		}
	}
	matching, alike := cluster.Match(now.carry(labels, then), fresh, len(j.Old.Segments), k), 0
	for o, n := range matching.NewOf {
		if n != cluster.Unmatched && (o == int(noise)) == (n == k-1) {
			alike += matching.Overlap[o][n]
		}
	}
	if float64(alike) < (1-regrouped)*float64(len(fresh)) {
		return nil
	}
	d := j.Old.adjusted()
	means, _ := cluster.Means(then.Rows, labels, len(d.Segments))
	d.place(then, means, labels)
	return d
}

// cores puts a user with the nearest core point within ε, and otherwise in noise.
type cores struct {
	*centres
	points    *cluster.Finder
	rows      *matrix.Matrix
	labels    []int32
	distances []float32
	limit     float32
	noise     int
}

func (dbscan) Bind(b Binding) (Chooser, error) {
	centres, err := newCentres(b)
	d := b.Part.Density
	return &cores{
		centres:   centres,
		points:    cluster.NewFinder(d.Cores),
		rows:      d.Cores,
		labels:    d.CoreLabels,
		distances: make([]float32, d.Cores.Rows),
		limit:     float32(d.Epsilon * d.Epsilon),
		noise:     len(b.Part.IDs) - 1,
	}, err
}

func (c *cores) Choose(_ []byte, v *feature.Values, current int) int {
	row, ok := c.encoder.Row(v)
	if !ok {
		return withoutDirection(c.encoder.Blank(v), current, c.noise)
	}
	nearest := c.points.Distances(c.distances, row)
	if c.encoder.HasGap(v) {
		nearest = c.encoder.SkipGaps(c.distances, v, c.rows)
	}
	best, distance := int(c.labels[nearest]), c.distances[nearest]
	if distance > c.limit {
		best, distance = c.noise, c.limit
	}
	if current == None || current == best || current == c.noise {
		return best
	}
	if distance >= c.keep*c.distanceTo(current) {
		return current
	}
	return best
}

// distanceTo is the squared distance of the user last chosen for from a segment's nearest core. Noise starts at ε.
func (c *cores) distanceTo(segment int) float32 {
	if segment == c.noise {
		return c.limit
	}
	nearest := float32(math.Inf(1))
	for i, label := range c.labels {
		if int(label) == segment {
			nearest = min(nearest, c.distances[i])
		}
	}
	return nearest
}

func (c *cores) Decisive(_ *feature.Values, from, to int) int {
	return onlyIf(c.distanceTo(to) < (1-decisiveMargin)*c.distanceTo(from), to)
}
