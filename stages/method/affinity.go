package method

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/affinity"
	"shoal/stages/feature"
)

// neighbours is the method "affinity". It segments the keys of a vector, such as shows, rather than users.
type neighbours struct{}

func (neighbours) Name() string { return spec.MethodAffinity }

func (neighbours) Keys() []string {
	return []string{"margin", "neighbours", "min_shared", "max_deviation"}
}

func (neighbours) Plan(p *Plan) error {
	if p.Neighbours > affinity.MaxNeighbours {
		return p.Errorf("neighbours", "neighbours is %d; give at most %d", p.Neighbours, affinity.MaxNeighbours)
	}
	return p.UseFeatures(feature.Vector)
}

// Fit gives each show one segment, which stands for its set of neighbours. The margin keeps that set calm.
func (neighbours) Fit(j *Job) *Draft {
	var previous *affinity.Model
	if j.Old != nil {
		previous = j.Old.Part.Affinity
	}
	o := affinity.Options{
		Neighbours:   j.Neighbours,
		MinShared:    j.MinShared,
		MaxDeviation: j.MaxDeviation,
		Margin:       j.ModelMargin(),
		Seed:         j.Seed,
	}
	model := affinity.Fit(j.Users, j.Columns[0].Index, o, previous)
	if len(model.Shows) == 0 {
		j.Notef("skipped, because %s is empty for every user", j.Features[0])
		return nil
	}
	d := &Draft{Part: Part{Affinity: model, IDs: make([]ID, len(model.Shows))}, Adopted: j.Old == nil}
	for i, show := range model.Names() {
		var names []string
		for _, neighbour := range model.Neighbours(show) {
			names = append(names, neighbour.Show)
		}
		if len(names) == 0 {
			continue
		}
		slices.Sort(names)
		d.Segments = append(d.Segments, Segment{
			Key:  fmt.Sprintf("%s%016x", neighboursKey, xxhash.Sum64(fmt.Appendf(nil, "%q %q", show, names))),
			Name: show + " is like " + strings.Join(names, ", "),
		})
		d.Part.IDs[i] = ID(len(d.Segments))
	}
	if len(d.Segments) == 0 {
		j.Notef("no two keys of %s share %d users and are alike yet", j.Features[0], model.Options.MinShared)
	}
	return d
}

func (neighbours) Remark(j *Job, p *Part) {
	if p.Affinity.LeftOut > 0 {
		j.Notef("left out the %d rarest keys of %s", p.Affinity.LeftOut, j.Features[0])
	}
}

func (neighbours) Check(p *Part) error {
	if p.Affinity == nil || p.Space != nil || len(p.IDs) != len(p.Affinity.Shows) {
		return errMisfit
	}
	return p.Affinity.Check()
}

func (neighbours) Bind(b Binding) (Chooser, error) {
	index := make(subjects, len(b.Part.IDs))
	for i, name := range b.Part.Subjects() {
		index[name] = i
	}
	return index, nil
}

// subjects finds a show's segment by its name alone, so no feature speaks for a move.
type subjects map[string]int

func (s subjects) Choose(show []byte, _ *feature.Values, _ int) int {
	if i, ok := s[string(show)]; ok {
		return i
	}
	return None
}

func (subjects) Decisive(_ *feature.Values, _, to int) int { return to }

func (subjects) Explain(*Ranking, *feature.Values, int, int) {}

func (subjects) Original(*feature.Values, int) float64 { return math.NaN() }
