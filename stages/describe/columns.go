package describe

import (
	"slices"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// read turns the users' features into columns and catalogues.
func (c *cohort) read() {
	for _, f := range c.features() {
		profile := !c.shapes(f.Name)
		if f.Kind == feature.Number {
			c.columns = append(c.columns, column{
				name:    f.Name,
				title:   c.Spec.Titles[f.Name],
				profile: profile,
				values:  numbersOf(c.users, f.Index),
				scale:   c.scale(f.Name, ""),
			})
			continue
		}
		list := c.catalogue(f, profile)
		c.catalogues = append(c.catalogues, list)
		switch {
		case f.Kind == feature.Text || profile:
		case len(list.keys) <= narrowVector && c.part.Space != nil:
			c.expand(f, list)
		default:
			lengths := make([]float64, len(c.users))
			for i := range lengths {
				lengths[i] = float64(len(list.of(int32(i))))
			}
			c.columns = append(c.columns, column{name: "len(" + f.Name + ")", profile: true, values: lengths})
		}
	}
}

// scale returns how the model prepares a number, or one key of a vector, or nil if it does not.
func (c *cohort) scale(name, key string) *prepare.Scale {
	field := c.part.Space.Field(name)
	if field == nil || c.part.Space.Raw {
		return nil
	}
	at, _ := slices.BinarySearch(field.Keys, key)
	return field.Scale(at)
}

func numbersOf(users []feature.User, index int) []float64 {
	values := make([]float64, len(users))
	for i := range users {
		values[i] = users[i].Numbers[index]
	}
	return values
}

func (c *cohort) catalogue(f feature.Column, profile bool) *catalogue {
	list := newCatalogue(f.Name, profile, len(c.users))
	entries := len(c.users)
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
	field := c.part.Space.Field(f.Name)
	keys := slices.DeleteFunc(slices.Clone(field.Keys), func(key string) bool {
		_, held := list.numbers[key]
		return !held
	})
	keys = largest(keys, expandedKeys, func(key string) int32 { return list.holders[list.numbers[key]] })
	values := make([][]float64, len(list.keys))
	for _, key := range keys {
		values[list.numbers[key]] = make([]float64, len(c.users))
		col := column{name: f.Name + "[" + key + "]", values: values[list.numbers[key]], scale: c.scale(f.Name, key)}
		if title := c.Spec.Titles[f.Name]; title != "" {
			col.title = title + "[" + key + "]"
		}
		c.columns = append(c.columns, col)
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
