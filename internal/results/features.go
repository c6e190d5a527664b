package results

import "shoal/stages/feature"

// splitSchema parts the features into those that have a cell in a user's row and those that have a table.
type splitSchema struct{ scalars, vectors feature.Schema }

func splitFeatures(schema feature.Schema) (s splitSchema) {
	for _, c := range schema {
		if c.Kind == feature.Vector {
			s.vectors = append(s.vectors, c)
		} else {
			s.scalars = append(s.scalars, c)
		}
	}
	return s
}

// columnsAfter returns the leading columns, and then one for each scalar.
func (s splitSchema) columnsAfter(columns ...column) []column {
	for _, c := range s.scalars {
		if c.Kind == feature.Number {
			columns = append(columns, column{c.Name, numberColumn})
		} else {
			columns = append(columns, column{c.Name, textColumn})
		}
	}
	return columns
}

func (s splitSchema) addScalars(out rows, v *feature.Values) {
	for _, c := range s.scalars {
		if c.Kind == feature.Number {
			out.number(v.Numbers[c.Index])
		} else {
			out.text(v.Texts[c.Index])
		}
	}
}

func (s splitSchema) addVectors(out rows, user string, v *feature.Values) {
	for _, c := range s.vectors {
		for _, entry := range v.Vectors[c.Index] {
			out.text(user)
			out.text(c.Name)
			out.text(entry.Key)
			out.number(entry.Value)
		}
	}
}
