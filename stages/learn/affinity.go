package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/affinity"
	"shoal/stages/assign"
)

// fitAffinity gives each show one segment, which stands for its set of neighbours. The margin keeps that set calm.
func fitAffinity(j *job) *draft {
	var previous *affinity.Model
	if j.old != nil {
		previous = j.old.part.Affinity
	}
	o := affinity.Options{Neighbours: j.Neighbours, MinShared: j.MinShared, MaxDeviation: j.MaxDeviation, Margin: j.margin(), Seed: j.revision.seed}
	model := affinity.Fit(j.users, j.columns[0].Index, o, previous)
	if len(model.Shows) == 0 {
		j.note("skipped, because %s is empty for every user", j.Features[0])
		return nil
	}
	d := &draft{part: assign.Part{Affinity: model, IDs: make([]assign.ID, len(model.Shows))}, adopted: j.old == nil}
	for i, show := range model.Names() {
		var names []string
		for _, neighbour := range model.Neighbours(show) {
			names = append(names, neighbour.Show)
		}
		if len(names) == 0 {
			continue
		}
		slices.Sort(names)
		d.segments = append(d.segments, assign.Segment{
			Key:  fmt.Sprintf("neighbours %016x", xxhash.Sum64(fmt.Appendf(nil, "%q %q", show, names))),
			Name: show + " is like " + strings.Join(names, ", "),
		})
		d.part.IDs[i] = assign.ID(len(d.segments))
	}
	if len(d.segments) == 0 {
		j.note("no two keys of %s share %d users and are alike yet", j.Features[0], model.Options.MinShared)
	}
	return d
}
