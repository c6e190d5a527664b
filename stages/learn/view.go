package learn

import (
	"slices"

	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/matrix"
	"shoal/stages/prepare"
)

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
