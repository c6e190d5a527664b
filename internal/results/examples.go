package results

import (
	"cmp"
	"time"

	"shoal/stages/feature"
)

// Examples is a training set: a table with a row for each example and, if there are vector features, a second
// with a row for each of their entries.
type Examples struct {
	schema           splitSchema
	scalars, entries rows
	added            int
}

// Examples adds the tables NAME and NAME_vectors. The first has the user, the time, the features, and then a column
// of numbers for each of the further names.
func (d *Directory) Examples(name string, schema feature.Schema, further ...string) (*Examples, error) {
	e := &Examples{schema: splitFeatures(schema)}
	columns := e.schema.columnsAfter(column{name: "user"}, column{"example_at", timeColumn})
	for _, name := range further {
		columns = append(columns, column{name, numberColumn})
	}
	scalars, err := d.table(name, columns)
	if err != nil {
		return nil, err
	}
	e.scalars = scalars.newRows()
	if len(e.schema.vectors) == 0 {
		return e, nil
	}
	entries, err := d.table(name+"_vectors", vectorColumns)
	if err != nil {
		return nil, err
	}
	e.entries = entries.newRows()
	return e, nil
}

// Add writes one example. It keeps none of its arguments.
func (e *Examples) Add(user string, at time.Time, v *feature.Values, further ...float64) error {
	e.scalars.text(user)
	e.scalars.time(at)
	e.schema.addScalars(e.scalars, v)
	e.schema.addVectors(e.entries, user, v)
	for _, number := range further {
		e.scalars.number(number)
	}
	const block = 1000
	e.added++
	if e.added%block != 0 {
		return nil
	}
	return e.Flush()
}

// Flush must follow the last Add.
func (e *Examples) Flush() error {
	if e.entries == nil {
		return e.scalars.flush()
	}
	return cmp.Or(e.scalars.flush(), e.entries.flush())
}
