package describe

import (
	"slices"
	"sync"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/prepare"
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
	c := &cohort{describer: d, settings: settings, part: part, inputs: v.model.Inputs, schema: assign.Widen(d.Schema, v.model.Inputs)}
	local, size := slices.Repeat([]int32{-1}, len(segments)), 0
	for _, id := range part.IDs {
		if label := v.label(id); label >= 0 && len(v.members[label]) > 0 {
			local[label], c.segments = int32(len(c.segments)), append(c.segments, segments[label])
			size += len(v.members[label])
		}
	}
	inputs := make([]*division, len(c.inputs))
	for i, name := range c.inputs {
		inputs[i] = d.division(name)
	}
	c.users, c.labels = make([]feature.User, 0, size), make([]int32, 0, size)
	everyone := make([]int32, 0, size)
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
		everyone, c.users, c.labels = append(everyone, int32(len(c.users))), append(c.users, user), append(c.labels, local[label])
	}
	c.members = membersOf(everyone, c.labels, len(c.segments))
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
	wait.Wait()

	for label, s := range c.segments {
		if s.Detail != nil {
			s.Detail.Description = description(g, s.Detail)
			s.Detail.Nearest = c.nearest(g, shape, supported, label)
		}
	}
	return g
}

// shapes reports whether the model uses a feature.
func (c *cohort) shapes(name string) bool {
	if c.part.Space != nil {
		return c.field(name) != nil
	}
	return slices.Contains(c.part.Columns(), name)
}

func (c *cohort) field(name string) *prepare.Field {
	for i := range c.part.Space.Fields {
		if f := &c.part.Space.Fields[i]; f.Feature == name {
			return f
		}
	}
	return nil
}

// features lists those that the model uses, which a pinned one may differ in, and those that the spec names.
func (c *cohort) features() (columns feature.Schema) {
	var used []string
	if c.part.Space != nil {
		used = c.part.Space.Features()
	} else {
		used = c.part.Columns()
	}
	seen := map[string]bool{}
	for _, name := range slices.Concat(used, c.settings.Features, c.settings.Profile) {
		if column, ok := c.schema.Find(name); ok && !seen[name] {
			seen[name], columns = true, append(columns, column)
		}
	}
	return columns
}

// read turns the users' features into columns and catalogues.
func (c *cohort) read() {
	for _, f := range c.features() {
		profile := !c.shapes(f.Name)
		if f.Kind == feature.Number {
			c.columns = append(c.columns, column{f.Name, profile, numbersOf(c.users, f.Index)})
			continue
		}
		list := c.catalogue(f, profile)
		c.catalogues = append(c.catalogues, list)
		switch {
		case f.Kind == feature.Text || profile:
		case len(list.keys) <= narrowVector:
			c.expand(f, list)
		default:
			lengths := make([]float64, len(c.users))
			for i := range lengths {
				lengths[i] = float64(len(list.of(int32(i))))
			}
			c.columns = append(c.columns, column{"len(" + f.Name + ")", true, lengths})
		}
	}
}

func numbersOf(users []feature.User, index int) []float64 {
	values := make([]float64, len(users))
	for i := range users {
		values[i] = users[i].Numbers[index]
	}
	return values
}

func (c *cohort) catalogue(f feature.Column, profile bool) *catalogue {
	list, entries := newCatalogue(f.Name, profile, len(c.users)), len(c.users)
	if f.Kind == feature.Vector {
		for i := range c.users {
			entries += len(c.users[i].Vectors[f.Index]) - 1
		}
	}
	list.items = make([]int32, 0, entries)
	for i := range c.users {
		if f.Kind == feature.Vector {
			for _, entry := range c.users[i].Vectors[f.Index] {
				if entry.Value != 0 {
					list.add(entry.Key)
				}
			}
		} else if text := c.users[i].Texts[f.Index]; text != "" {
			list.add(text)
		}
		list.endUser()
	}
	if slices.Contains(c.inputs, f.Name) {
		for item, key := range list.keys {
			if id, err := assign.ParseID(key); err == nil {
				list.keys[item] = key + " " + c.Set.Name(f.Name, id)
				list.numbers[list.keys[item]] = int32(item)
			}
		}
	}
	return list
}

// expand adds a column for each common key that the model uses. A user who lacks the key has 0.
func (c *cohort) expand(f feature.Column, list *catalogue) {
	field := c.field(f.Name)
	keys := slices.DeleteFunc(slices.Clone(field.Keys), func(key string) bool { _, held := list.numbers[key]; return !held })
	keys = largest(keys, expandedKeys, func(key string) int32 { return list.holders[list.numbers[key]] })
	values := make([][]float64, len(list.keys))
	for _, key := range keys {
		values[list.numbers[key]] = make([]float64, len(c.users))
		c.columns = append(c.columns, column{f.Name + "[" + key + "]", false, values[list.numbers[key]]})
	}
	items := list.items
	for i := range c.users {
		for _, entry := range c.users[i].Vectors[f.Index] {
			if entry.Value != 0 {
				if column := values[items[0]]; column != nil {
					column[i] = entry.Value
				}
				items = items[1:]
			}
		}
	}
	list.expanded = true
}

// summarise fills in the group's features and its segments' traits, and returns the chief columns that shape them.
func (c *cohort) summarise(g *Group) (shaping []column) {
	features, traits := make([]Feature, len(c.columns)), make([][]Trait, len(c.columns))
	s := newSummariser(c)
	for j, column := range c.columns {
		features[j], traits[j] = s.summarise(column)
	}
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
	supported, least := make([][][]Item, len(c.segments)), support{c.options.MinSupport, c.options.MinUsers}
	var t tally
	for label, s := range c.segments {
		if s.Detail == nil {
			continue
		}
		for _, list := range c.catalogues {
			items := list.supported(&t, c.members[label], least)
			supported[label], s.Detail.Items = append(supported[label], items), append(s.Detail.Items, list.rank(items))
		}
	}
	return supported
}
