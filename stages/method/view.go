package method

import (
	"slices"
	"strings"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// View is a sample in one space.
type View struct {
	Space   *prepare.Space
	Encoder *prepare.Encoder
	// Users are those who have one of Rows, and places their indexes in the sample.
	Users  []feature.User
	places []int
	Rows   *matrix.Matrix
}

// newView prepares the users that a model may learn from: those with no wild value, and with their gaps completed.
func newView(space *prepare.Space, encoder *prepare.Encoder, users []feature.User, tame *prepare.Encoder) *View {
	x, places := encoder.CompleteMatrix(users, tame.Tame)
	return &View{space, encoder, num.Pick(users, places), places, x}
}

// freshView estimates the scaling anew. It returns nil, with a note, if there is nothing to cluster.
func (j *Job) freshView() *View {
	space, encoder := j.fitSpace(j.Users)
	if space == nil {
		return nil
	}
	v := newView(space, encoder, j.Users, encoder)
	if v.Rows.Rows == 0 {
		j.Notef("waits for users whose features are not all zero")
		return nil
	}
	return v
}

// oldView returns nil if there is no old part that can be applied to the sample. The fresh view says who is
// wild, since a value that the old scaling never saw may by now be ordinary.
func (j *Job) oldView(now *View) *View {
	if j.Old == nil {
		return nil
	}
	space := j.Old.Part.Space
	encoder, err := space.Bind(j.Schema)
	if err != nil {
		return nil // A feature has changed its kind.
	}
	return newView(space, encoder, j.Users, now.Encoder)
}

// fitSpace returns nil, with a note, if no feature is of any use.
func (j *Job) fitSpace(users []feature.User) (*prepare.Space, *prepare.Encoder) {
	var previous *prepare.Space
	if j.Old != nil {
		previous = j.Old.Part.Space
	}
	space := prepare.Fit(j.Columns, users, j.Options, previous)
	if len(space.Fields) > 0 {
		encoder, _ := space.Bind(j.Schema) // It was fitted on columns of this schema.
		return space, encoder
	}
	if len(users) == 1 {
		j.Notef("waits for more than one user")
		return nil, nil
	}
	var reasons []string
	for _, left := range space.LeftOut[:min(len(space.LeftOut), 3)] {
		reasons = append(reasons, left.Feature+" is "+left.Reason)
	}
	j.Notef("skipped until a feature tells its %d users apart: %s", len(users), strings.Join(reasons, "; "))
	return nil, nil
}

// carry moves labels from the rows of another view of the same sample to v's. Rows that the other lacks get -1.
func (v *View) carry(labels []int32, from *View) []int32 {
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

// sameShape reports whether the older view has the newer's features, and all but a few of its values.
func sameShape(then, now *View) bool {
	const lostValues = 0.02
	if !slices.Equal(then.Space.Features(), now.Space.Features()) {
		return false
	}
	count := func(v *View) (values float64) {
		for _, i := range num.Sample(len(now.Users), BatchSize, 0) {
			v.Encoder.Originals(&now.Users[i].Values, func(int, float64) { values++ })
		}
		return values
	}
	return count(then) >= (1-lostValues)*count(now)
}

// place gives a draft its centres in a view, and their members.
func (d *Draft) place(v *View, centres *matrix.Matrix, labels []int32) {
	d.Part.Space, d.Part.Centres, d.Part.Spreads = v.Space, centres, spreadsAround(v.Rows, centres, labels)
	d.View, d.Labels = v, labels
	if d.Part.Density == nil {
		d.Labels = v.withGapsSkipped(labels, centres)
	}
}

// withGapsSkipped puts each user who has a gap where assignment will, rather than where their completed row lies.
func (v *View) withGapsSkipped(labels []int32, centres *matrix.Matrix) []int32 {
	labels = slices.Clone(labels)
	finder := cluster.NewFinder(centres)
	distances := make([]float32, centres.Rows)
	for i := range v.Users {
		values := &v.Users[i].Values
		if v.Encoder.HasGap(values) {
			row, _ := v.Encoder.Row(values)
			finder.Distances(distances, row)
			labels[i] = int32(v.Encoder.SkipGaps(distances, values, centres))
		}
	}
	return labels
}
