// Package method holds the ways of dividing users, and the models that they make. Each way is a Method with a
// file of its own, and is listed once, in this file.
//
// A Method sees one part of one segmentation at a time. Package learn gives it samples and passes ids from one fit
// to the next; package assign applies its parts to users. Neither knows one method from another.
package method

import (
	"fmt"
	"slices"

	"shoal/internal/num/matrix"
	"shoal/internal/spec"
)

var methods = []Method{
	kMeans{},
	kMeans{spherical: true},
	dbscan{},
	classifier{},
	bands{},
	neighbours{},
}

// Method is one way of dividing users. It has no state of its own.
type Method interface {
	// Name is the value of `method` in a spec and in a model.
	Name() string
	// Keys lists the options that it takes, besides method, features and profile.
	Keys() []string
	// Plan checks the kinds of a segmentation's features, and sets the plan's Columns and Options.
	Plan(p *Plan) error
	// Fit makes a part from a sample. It returns nil, with a note, if the sample allows none.
	Fit(j *Job) *Draft
	// Check reports whether a part that was read from a file is safe to bind.
	Check(p *Part) error
	// Bind readies a checked part for assigning users.
	Bind(b Binding) (Chooser, error)
}

// Remarker is a Method with notes that hold for as long as a part is in use, not only when it is fitted.
type Remarker interface {
	Remark(j *Job, p *Part)
}

// Digester is a Method that learns from more than the sample. A part is fitted again only if its digest changes.
type Digester interface {
	Digest(j *Job, d *Digest)
}

// Online is a Method that learns from mini-batches between refits.
type Online interface {
	NewFollower() Follower
}

// Follower follows slow drift in one part.
type Follower interface {
	// Follow learns from a batch of prepared rows. It returns p itself unless a changed copy is worth publishing.
	// lost says that the users have changed too much to follow, so that a refit is due.
	Follow(m *Model, p *Part, batch *matrix.Matrix) (next *Part, lost bool)
}

// clusteringKeys are the options of every method that clusters prepared rows.
var clusteringKeys = []string{"split_by", "margin", "settle", "clip", "scale", "bins", "min_usage", "pca"}

// All returns every method, the default first.
func All() []Method { return slices.Clone(methods) }

// Find returns the method with the given name.
func Find(name string) (Method, error) {
	for _, m := range methods {
		if m.Name() == name {
			return m, nil
		}
	}
	var names []string
	for _, m := range methods {
		names = append(names, m.Name())
	}
	return nil, fmt.Errorf("unknown method %q%s", name, spec.Hint(name, names))
}
