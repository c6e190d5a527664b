package describe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// Input is what a report is made from. Describe changes none of it.
type Input struct {
	Spec   *spec.Spec
	Schema feature.Schema
	// Set is nil while there is no model.
	Set *assign.Set
	// Users is a uniform sample. Segments is indexed like it, and then like Slots, which names segmentations.
	Users    []feature.User
	Slots    []string
	Segments [][]assign.ID
	// Sizes and Population count all users, sampled or not.
	Sizes      map[string]map[assign.ID]int64
	Population int64
	// At is the pipeline's clock, in microseconds since the Unix epoch.
	At    int64
	Notes []string
	// Previous is what the previous interval's call returned, or nil.
	Previous *Snapshot
}

// describer holds what the parts of one report share.
type describer struct {
	Input
	options   spec.Report
	report    *Report
	divisions map[string]*division
	// earlier holds each sampled user's index in Previous, or -1. It is nil with no Previous.
	earlier []int32
	// value is each sampled user's value feature, or nil.
	value []float64
}

// Describe makes the report, and the snapshot that the next one needs to measure stability.
func Describe(in Input) (*Report, *Snapshot) {
	r := &Report{
		Name: in.Spec.Name, At: in.timeOf(in.At), Timezone: in.Spec.Timezone, Users: in.Population, Sample: len(in.Users),
		Segmentations: []*Segmentation{}, Notes: slices.Clone(in.Notes),
	}
	if in.Set != nil {
		r.Model = in.Set.Number
	}
	for _, m := range in.Set.Predictors() {
		r.Predictions = append(r.Predictions, m.Report)
	}
	d := newDescriber(in, r)
	d.readValue()
	r.Offers = d.offers()
	for _, settings := range in.Spec.Segmentations {
		r.Segmentations = append(r.Segmentations, d.segmentation(settings))
	}
	r.Crosses = d.crosses()
	return r, Remember(in)
}

// FindOffers returns what Describe would put in Report.Offers. It needs no Sizes.
func FindOffers(in Input) *Offers { return newDescriber(in, &Report{}).offers() }

func newDescriber(in Input, r *Report) *describer {
	return &describer{
		Input:     in,
		options:   in.Spec.Report.WithDefaults(),
		report:    r,
		divisions: map[string]*division{},
		earlier:   in.Previous.find(in.Users),
	}
}

// timeOf gives a time in the spec's zone, so that its date is the one that the spec's windows use.
func (in Input) timeOf(micros int64) time.Time { return time.UnixMicro(micros).In(in.Spec.Location()) }

func (d *describer) notef(format string, args ...any) {
	d.report.Notes = append(d.report.Notes, fmt.Sprintf(format, args...))
}

// division is how one segmentation divides the sample.
type division struct {
	model *assign.Model
	// ids are those of the model's Segments. labels has an index into them for each sampled user, or -1.
	ids     []assign.ID
	labels  []int32
	members [][]int32
}

// division returns nil for a segmentation that has no model, or does not divide users.
func (d *describer) division(name string) *division {
	model, slot := d.Set.Model(name), slices.Index(d.Slots, name)
	if model == nil || model.Parts[0].Affinity != nil || slot < 0 {
		return nil
	}
	if known := d.divisions[name]; known != nil {
		return known
	}
	v := &division{model: model, labels: make([]int32, len(d.Users))}
	for i := range model.Segments {
		v.ids = append(v.ids, model.Segments[i].ID)
	}
	for i := range d.Users {
		v.labels[i] = v.label(d.Segments[i][slot])
	}
	v.members = membersOf(num.Sequence[int32](len(v.labels)), v.labels, len(v.ids))
	d.divisions[name] = v
	return v
}

func (v *division) label(id assign.ID) int32 {
	if label, ok := slices.BinarySearch(v.ids, id); ok {
		return int32(label)
	}
	return -1
}

// membersOf divides users by their label, which is below count, and leaves out those with none.
func membersOf(users, labels []int32, count int) [][]int32 {
	members := make([][]int32, count)
	for _, user := range users {
		if label := labels[user]; label >= 0 {
			members[label] = append(members[label], user)
		}
	}
	return members
}

func (d *describer) segmentation(settings *spec.Segmentation) *Segmentation {
	s := &Segmentation{
		Name:     settings.Name,
		Method:   settings.Method,
		SplitBy:  settings.SplitBy,
		Segments: []*Segment{},
		Groups:   []*Group{},
	}
	model := d.Set.Model(s.Name)
	if model == nil {
		return s
	}
	s.Method, s.SplitBy = model.Method, model.SplitBy
	for _, e := range model.Lineage {
		s.Lineage = append(s.Lineage, Event{d.timeOf(e.At), e.Model, e.Kind, e.Segment, e.Name, e.Related})
	}
	if model.Parts[0].Affinity != nil {
		d.affinity(s, model.Parts[0])
		return s
	}
	v := d.division(s.Name)
	if v == nil {
		return s
	}

	segments := d.segments(s, v)
	for _, part := range d.largestParts(s.Name, model) {
		if c := d.cohort(settings, v, part, segments); len(c.users) > 0 {
			s.Groups = append(s.Groups, c.describe())
		}
	}
	d.addValues(v, segments)
	d.addMoves(s, segments)
	d.addCriteria(s, segments)

	// Most cells of a grid of bands may be empty.
	if len(v.ids) > maxCrossSide {
		segments = slices.DeleteFunc(segments, func(g *Segment) bool { return g.Users == 0 && g.Sampled == 0 })
	}
	s.Segments = largest(segments, maxSegments, func(g *Segment) int64 { return g.Users })
	if len(model.Parts) > maxGroups {
		d.notef("%s: only the largest %d of %d groups are described", s.Name, maxGroups, len(model.Parts))
	}
	if len(segments) > maxDetailed {
		d.notef("%s: of %d segments, the largest %d are described and %d listed",
			s.Name, len(segments), maxDetailed, len(s.Segments))
	}
	return s
}

// segments starts the description of each of the division's segments, and gives a Detail to those that will have one.
func (d *describer) segments(s *Segmentation, v *division) []*Segment {
	segments := make([]*Segment, len(v.ids))
	for label, id := range v.ids {
		fitted := &v.model.Segments[label]
		segments[label] = &Segment{
			ID:      id,
			Name:    fitted.Name,
			Group:   fitted.Split,
			Noise:   fitted.Noise,
			Users:   d.Sizes[s.Name][id],
			Sampled: len(v.members[label]),
		}
		s.Users += segments[label].Users
	}
	parts := d.largestParts(s.Name, v.model)
	var candidates []*Segment
	for _, g := range segments {
		g.Share = ratio(g.Users, s.Users)
		if g.Sampled > 0 && slices.ContainsFunc(parts, func(p *assign.Part) bool { return p.Value == g.Group }) {
			candidates = append(candidates, g)
		}
	}
	for _, g := range largest(candidates, maxDetailed, func(g *Segment) int { return g.Sampled }) {
		g.Detail = &Detail{
			Traits:   []Trait{},
			Spread:   undefined,
			Centre:   [2]Number{undefined, undefined},
			Stayed:   undefined,
			Resample: undefined,
			Offers:   d.report.Offers.ofSegment(s.Name, g.ID),
		}
	}
	return segments
}

func (d *describer) largestParts(segmentation string, model *assign.Model) []*assign.Part {
	return largest(model.Parts, maxGroups, func(p *assign.Part) int64 { return d.size(segmentation, p) })
}

func (d *describer) size(segmentation string, p *assign.Part) (users int64) {
	for _, id := range p.IDs {
		users += d.Sizes[segmentation][id]
	}
	return users
}

// largest returns the n greatest elements, the earliest among equals, in their original order.
func largest[T any, S cmp.Ordered](list []T, n int, size func(T) S) []T {
	if len(list) <= n {
		return list
	}
	order := num.Sequence[int](len(list))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(size(list[b]), size(list[a])) })
	slices.Sort(order[:n])
	return num.Pick(list, order[:n])
}
