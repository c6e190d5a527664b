package describe

import (
	"slices"
	"sync"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/formula"
	"shoal/stages/method"
)

const (
	// A vector that shapes segments and has at most narrowVector keys is also
	// described key by key, as numbers, for its expandedKeys most common ones.
	narrowVector = 128
	expandedKeys = 24
)

// cohort is a group's sampled users.
type cohort struct {
	*describer
	settings *spec.Segmentation
	part     *assign.Part
	// schema and users have the segments of the model's inputs as further texts.
	schema feature.Schema
	inputs []string
	users  []feature.User
	// labels has an index into segments for each user, and members lists each segment's users.
	segments []*Segment
	labels   []int32
	members  [][]int32

	columns    []column
	catalogues []*catalogue
}

func (d *describer) cohort(settings *spec.Segmentation, v *division, part *assign.Part, segments []*Segment) *cohort {
	c := &cohort{describer: d, settings: settings, part: part, inputs: v.model.Inputs}
	c.schema = assign.Widen(d.Schema, c.inputs)
	// local turns a label of the division into one of the cohort.
	local := slices.Repeat([]int32{-1}, len(segments))
	size := 0
	for _, id := range part.IDs {
		if label := v.label(id); label >= 0 && len(v.members[label]) > 0 {
			local[label] = int32(len(c.segments))
			c.segments = append(c.segments, segments[label])
			size += len(v.members[label])
		}
	}
	inputs := make([]*division, len(c.inputs))
	for i, name := range c.inputs {
		inputs[i] = d.division(name)
	}
	c.users = make([]feature.User, 0, size)
	c.labels = make([]int32, 0, size)
	for i, label := range v.labels {
		if label < 0 || local[label] < 0 {
			continue
		}
		user := d.Users[i]
		user.Texts = slices.Clip(user.Texts)
		for _, input := range inputs {
			var id assign.ID
			if input != nil && input.labels[i] >= 0 {
				id = input.ids[input.labels[i]]
			}
			user.Texts = append(user.Texts, id.String())
		}
		c.users = append(c.users, user)
		c.labels = append(c.labels, local[label])
	}
	c.members = membersOf(num.Sequence[int32](len(c.labels)), c.labels, len(c.segments))
	return c
}

func (c *cohort) describe() *Group {
	g := &Group{Value: c.part.Value, Users: c.size(c.settings.Name, c.part), Sampled: len(c.users), Features: []Feature{}}
	c.read()
	var shape *geometry
	var wait sync.WaitGroup
	wait.Go(func() {
		shape = c.measure()
		g.Quality, g.Map = shape.judge(), shape.draw()
	})
	shaping := c.summarise(g)
	supported := c.rankItems()
	g.Relations = relate(shaping, c.drawn(), c.Spec.Seed)
	g.Record = c.record()
	c.define(g)
	wait.Wait()

	for label, s := range c.segments {
		if s.Detail != nil {
			s.Detail.Description = description(g, s.Detail)
			_, defined := g.Definition(s.ID)
			s.Detail.StandsOut = defined || standsOut(g, s.Detail)
			s.Detail.Nearest = c.nearest(g, shape, supported, label)
		}
	}
	return g
}

// define fills in the conditions of bands that the spec gives, as rules or as edges.
func (c *cohort) define(g *Group) {
	bands := c.part.Bands
	if bands == nil {
		return
	}
	for i, when := range bands.Rules {
		g.Rules = append(g.Rules, BandRule{c.part.IDs[i], when})
	}
	if c.settings.Edges == nil || len(bands.Edges) != 1 || len(bands.Edges[0]) == 0 {
		return
	}
	for i, id := range c.part.IDs {
		g.Spans = append(g.Spans, BandRule{id, method.Span(bands.Features[0], bands.Edges[0], i)})
	}
}

// isDraw reports whether a feature only draws lots. It says nothing about a user, so it describes no segment.
func (c *cohort) isDraw(name string) bool {
	return slices.ContainsFunc(c.Spec.Features, func(f *spec.Feature) bool {
		return f.Name == name && formula.IsDraw(f.Expr)
	})
}

// shapes reports whether the model uses a feature.
func (c *cohort) shapes(name string) bool {
	if c.part.Space != nil {
		return c.part.Space.Field(name) != nil
	}
	return slices.Contains(c.part.Columns(), name)
}

// features lists those that the model uses, which a pinned one may differ in, and those that the spec names.
func (c *cohort) features() (columns feature.Schema) {
	var used []string
	if c.part.Space != nil {
		used = c.part.Space.Features()
	} else {
		used = c.part.Columns()
	}
	names := slices.Concat(used, c.settings.Features, c.settings.Profile)
	if c.part.Bands != nil {
		names = slices.DeleteFunc(names, c.isDraw)
	}
	seen := map[string]bool{}
	for _, name := range names {
		if column, ok := c.schema.Find(name); ok && !seen[name] {
			seen[name] = true
			columns = append(columns, column)
		}
	}
	return columns
}

// summarise fills in the group's features and its segments' traits, and returns the chief columns that shape them.
func (c *cohort) summarise(g *Group) (shaping []column) {
	features := make([]Feature, len(c.columns))
	traits := make([][]Trait, len(c.columns))
	for j, column := range c.columns {
		features[j], traits[j] = c.summariseColumn(column)
	}
	g.FeatureCount = len(features)
	explained := func(j int) Number { return features[j].Explained }
	kept := largest(num.Sequence[int](len(features)), maxFeatures, explained)
	for _, j := range kept {
		g.Features = append(g.Features, features[j])
		for label, segment := range c.segments {
			if segment.Detail != nil {
				segment.Detail.Traits = append(segment.Detail.Traits, traits[j][label])
			}
		}
	}
	kept = slices.DeleteFunc(kept, func(j int) bool { return features[j].Profile })
	return num.Pick(c.columns, largest(kept, maxRelated, explained))
}

// rankItems fills in the segments' items, and returns all that have the support, by segment and then catalogue.
func (c *cohort) rankItems() [][][]Item {
	supported := make([][][]Item, len(c.segments))
	least := support{c.options.MinSupport, c.options.MinUsers}
	var t tally
	for label, s := range c.segments {
		if s.Detail == nil {
			continue
		}
		for _, list := range c.catalogues {
			items := list.supported(&t, c.members[label], least)
			supported[label] = append(supported[label], items)
			s.Detail.Items = append(s.Detail.Items, list.rank(items))
		}
	}
	return supported
}
