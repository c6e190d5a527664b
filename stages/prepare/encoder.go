package prepare

import (
	"fmt"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/feature"
)

// Encoder applies a Space. Each goroutine needs its own. The rows that it returns are valid until its next call.
type Encoder struct {
	space  *Space
	fields []boundField
	// numbers are the fields that are one number each.
	numbers []*boundField
	// The numbers of a dense row are linear, logged or tabled. rest are the other fields.
	linear, logged []plainNumber
	tabled, rest   []*boundField
	sparse         bool

	cells, components []float32
	index             []int32
	standard          []float64
}

// boundField is a Field with its place in feature.Values and in the row.
type boundField struct {
	*Field
	source, first int
	columnOf      map[string]int
}

// plainNumber is a Scale laid out for the hot loop.
type plainNumber struct {
	source, column                           int
	fill, low, high, perUnit, centre, factor float64
}

// Bind fails if the schema lacks one of the space's features, or has it as another kind.
func (s *Space) Bind(schema feature.Schema) (*Encoder, error) {
	for i := range s.Fields {
		if err := Need(schema, s.Fields[i].Feature, s.Fields[i].Kind); err != nil {
			return nil, err
		}
	}
	return s.encoder(schema), nil
}

// Need fails unless the schema has the feature, as one of the given kinds.
func Need(schema feature.Schema, name string, kinds ...feature.Kind) error {
	words := [...]string{
		feature.Number: "a number",
		feature.Text:   "a text",
		feature.Vector: "a vector (a feature with `by`)",
	}
	column, ok := schema.Find(name)
	switch {
	case !ok:
		return fmt.Errorf("it needs the feature %s, which is not there", name)
	case !slices.Contains(kinds, column.Kind):
		return fmt.Errorf("it needs %s to be %s, but that is %s", name, words[kinds[0]], words[column.Kind])
	}
	return nil
}

func (s *Space) encoder(schema feature.Schema) *Encoder {
	width := s.ColumnCount()
	e := &Encoder{
		space:  s,
		sparse: s.sparse(),
		fields: make([]boundField, len(s.Fields)),
		cells:  make([]float32, width),
	}
	if e.sparse {
		e.index = make([]int32, width)
	}
	if s.PCA != nil {
		e.components = make([]float32, s.Width())
		e.standard = make([]float64, width)
	}
	first := 0
	for i := range s.Fields {
		f := &e.fields[i]
		column, _ := schema.Find(s.Fields[i].Feature)
		*f = boundField{Field: &s.Fields[i], source: column.Index, first: first}
		f.columnOf = make(map[string]int, len(f.Keys))
		for j, key := range f.Keys {
			f.columnOf[key] = j
		}
		first += f.Width()
		if f.Kind == feature.Number {
			e.numbers = append(e.numbers, f)
		}
		switch {
		case f.Kind != feature.Number || e.sparse:
			e.rest = append(e.rest, f)
		case f.Scales[0].Edges != nil:
			e.tabled = append(e.tabled, f)
		case f.Scales[0].LogUnit != 0:
			e.logged = append(e.logged, f.plain())
		default:
			e.linear = append(e.linear, f.plain())
		}
	}
	return e
}

func (f *boundField) plain() plainNumber {
	s := &f.Scales[0]
	p := plainNumber{source: f.source, column: f.first, centre: s.Centre, factor: s.Factor}
	p.low, p.high = math.Inf(-1), math.Inf(1)
	if s.Clip != nil {
		p.low, p.high = s.Clip.Low, s.Clip.High
	}
	if s.LogUnit != 0 {
		p.perUnit = 1 / s.LogUnit
	} else {
		// Holding the value to the range that a cell can take spares a second check.
		p.low = max(p.low, s.Centre-largestCell/s.Factor)
		p.high = min(p.high, s.Centre+largestCell/s.Factor)
	}
	p.fill = num.Clamp(s.Fill, p.low, p.high)
	return p
}

// read returns the number, filled in and clipped.
func (p *plainNumber) read(numbers []float64) float64 {
	x := numbers[p.source]
	switch {
	case x > p.high:
		return p.high
	case x >= p.low:
		return x
	case x < p.low:
		return p.low
	}
	return p.fill
}

// Row returns a user's prepared row. ok is false for a row that should have unit length but is all zeros.
func (e *Encoder) Row(v *feature.Values) (row matrix.Row, ok bool) {
	row = e.Columns(v)
	if e.space.PCA != nil {
		e.space.PCA.project(e.components, row.Value, e.standard)
		row = matrix.Row{Value: e.components}
	}
	if e.space.Unit {
		row.Normalize()
		return row, slices.ContainsFunc(row.Value, func(x float32) bool { return x != 0 })
	}
	return row, true
}

// Columns returns a user's scaled columns, before any PCA or change of length.
func (e *Encoder) Columns(v *feature.Values) matrix.Row {
	if e.space.Raw {
		clear(e.cells)
		e.Originals(v, func(column int, x float64) {
			e.cells[column] = float32(num.Clamp(x, -math.MaxFloat32, math.MaxFloat32))
		})
		return matrix.Row{Value: e.cells}
	}
	if e.sparse {
		count := 0
		e.scaleRest(v, func(column int, cell float32) {
			e.index[count], e.cells[count] = int32(column), cell
			count++
		})
		return matrix.Row{Index: e.index[:count], Value: e.cells[:count]}
	}
	cells, numbers := e.cells, v.Numbers
	if len(e.rest) > 0 {
		clear(cells)
		e.scaleRest(v, func(column int, cell float32) { cells[column] = cell })
	}
	for _, f := range e.tabled {
		cells[f.first] = f.Scales[0].applyOrFill(numbers[f.source])
	}
	linear, logged := e.linear, e.logged
	for i := range linear {
		p := &linear[i]
		cells[p.column] = float32((p.read(numbers) - p.centre) * p.factor)
	}
	for i := range logged {
		p := &logged[i]
		y := num.SignedLog(p.read(numbers) * p.perUnit)
		cells[p.column] = toCell((y - p.centre) * p.factor)
	}
	return matrix.Row{Value: cells}
}

func (e *Encoder) scaleRest(v *feature.Values, put func(column int, cell float32)) {
	for _, f := range e.rest {
		f.visit(v, func(i int, x float64) { put(f.first+i, f.Scale(i).applyOrFill(x)) })
	}
}

// Matrix prepares the users that have a row, and says which those are. wanted, unless nil, picks among them.
func (e *Encoder) Matrix(users []feature.User, wanted func(*feature.Values) bool) (x *matrix.Matrix, kept []int) {
	x = matrix.NewSparse(e.space.Width())
	if !e.sparse {
		x = matrix.NewDense(0, e.space.Width())
		x.Values = make([]float32, 0, len(users)*x.Cols)
	}
	kept = make([]int, 0, len(users))
	for i := range users {
		if wanted != nil && !wanted(&users[i].Values) {
			continue
		}
		if row, ok := e.Row(&users[i].Values); ok {
			x.Append(row)
			kept = append(kept, i)
		}
	}
	return x, kept
}
