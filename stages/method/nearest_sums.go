package method

import (
	"encoding/json"
	"math"

	"github.com/cespare/xxhash/v2"
	"gonum.org/v1/gonum/floats"

	"shoal/stages/feature"
)

// Projector is a Chooser that can work from sums over a vector's entries, and so need not read a long vector.
type Projector interface {
	// Projectable lists, by index, the vectors that it can do without.
	Projectable() []int
	// Project has it use Values.Sums[sums] in place of one of those vectors, for users who come with sums.
	Project(vector, sums int) feature.Projection
}

// projected holds what centres needs to measure a user from sums. For each vector there is the squared length of
// its scaled entries, and then their product with each centre.
type projected struct {
	// vectors and sums are indexes into Values.Vectors and Values.Sums.
	vectors, sums []int
	// byColumn holds the centres' coordinates, those of one column together, and norms their squared lengths.
	byColumn, norms []float64
	// rest is the user without the projected vectors, and totals the sums over all of their features.
	rest   feature.Values
	totals []float64
}

// centroids is the Chooser of K-means. It needs no more of a sparse row than its products with the centres.
type centroids struct {
	*centres
	binding Binding
	projected
}

func (c *centroids) Projectable() (vectors []int) {
	if !c.encoder.Sparse() {
		return nil
	}
	for _, field := range c.space.Fields {
		if field.Kind == feature.Vector {
			column, _ := c.binding.Schema.Find(field.Feature)
			vectors = append(vectors, column.Index)
		}
	}
	return vectors
}

func (c *centroids) Project(vector, sums int) feature.Projection {
	centres := c.binding.Part.Centres
	if c.totals == nil {
		c.totals, c.byColumn = make([]float64, 1+centres.Rows), make([]float64, len(centres.Values))
		for i := range centres.Rows {
			c.norms = append(c.norms, centres.Row(i).SquaredNorm())
			for column, x := range centres.Row(i).Value {
				c.byColumn[column*centres.Rows+i] = float64(x)
			}
		}
	}
	c.vectors, c.sums = append(c.vectors, vector), append(c.sums, sums)
	cellOf := c.encoder.Entries(vector)
	stamp := xxhash.New()
	_ = json.NewEncoder(stamp).Encode([]any{vector, c.space.Fields, centres}) // A Set always has a JSON form.
	return feature.Projection{
		Vector: vector,
		Width:  len(c.totals),
		Stamp:  stamp.Sum64(),
		Add: func(sums []float64, key string, value float64) {
			column, cell, known := cellOf(key, value)
			if known {
				c.add(sums, column, cell)
			}
		},
	}
}

func (p *projected) add(sums []float64, column int, cell float32) {
	x, products := float64(cell), sums[1:]
	sums[0] += x * x
	for i, coordinate := range p.byColumn[column*len(products):][:len(products)] {
		products[i] += x * coordinate
	}
}

func (c *centroids) Choose(user []byte, v *feature.Values, current int) int {
	if v.Sums == nil || c.vectors == nil {
		return c.centres.Choose(user, v, current)
	}
	filled := c.total(v)
	squared, products, scale := c.totals[0], c.totals[1:], 1.0
	if c.space.Unit {
		// Sums that were kept entry by entry may be a rounding error away from zero.
		const noLength = 1e-9
		if squared < noLength {
			return withoutDirection(!filled && c.encoder.Blank(&c.rest), current, c.largest)
		}
		squared, scale = 1, 1/math.Sqrt(squared)
	}
	nearest := 0
	for i, product := range products {
		c.distances[i] = float32(max(squared+c.norms[i]-2*scale*product, 0))
		if c.distances[i] < c.distances[nearest] {
			nearest = i
		}
	}
	return c.withMargin(nearest, current)
}

// total fills in totals, and reports whether any projected vector has an entry.
func (c *centroids) total(v *feature.Values) (filled bool) {
	clear(c.totals)
	c.rest = feature.Values{Numbers: v.Numbers, Texts: v.Texts, Vectors: append(c.rest.Vectors[:0], v.Vectors...)}
	for i, vector := range c.vectors {
		c.rest.Vectors[vector], filled = nil, filled || v.Filled[vector]
		floats.Add(c.totals, v.Sums[c.sums[i]])
	}
	row := c.encoder.Columns(&c.rest)
	for e, cell := range row.Value {
		c.add(c.totals, row.Column(e), cell)
	}
	return filled
}
