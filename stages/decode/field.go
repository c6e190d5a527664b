package decode

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/formula"
)

// ListSeparator separates the texts that a path with [*] gives, unless its field has a `split`.
const ListSeparator = "\x1f"

// field is a compiled spec.Field.
type field struct {
	slot, input int
	kind        formula.Type
	// simple says that a well-formed cell needs no more than its type's conversion.
	simple bool
	// takesAnyText says that no text is special to it.
	takesAnyText bool
	optional     bool
	required     bool // a record must hold its path
	isID         bool // the user or the event's id
	isUser       bool
	isIP         bool
	isDuration   bool
	isList       bool // its path has [*]
	maxBytes     int
	program      *formula.Program
	fallback     formula.Value // the default or the constant; missing if there is neither

	missing *spellings
	listed  [][]byte
	split   string
	layout  *scalar.Layout
	lookup  *lookup

	name      string
	described *spec.Field
}

var kinds = map[string]formula.Type{
	spec.TypeNumber:   formula.Number,
	spec.TypeDuration: formula.Number,
	spec.TypeText:     formula.Text,
	spec.TypeIP:       formula.Text,
	spec.TypeTime:     formula.Time,
	spec.TypeBool:     formula.Bool,
}

func (f *field) isTime() bool { return f.kind == formula.Time }

func (s *Source) newField(slot int, described *spec.Field) (*field, error) {
	source := s.described
	f := &field{
		slot:       slot,
		input:      noInput,
		kind:       kinds[described.Type],
		optional:   described.Optional,
		isID:       described.Name == source.User || described.Name == source.ID,
		isUser:     described.Name == source.User,
		isIP:       described.Type == spec.TypeIP,
		isDuration: described.Type == spec.TypeDuration,
		maxBytes:   MaxTextBytes,
		fallback:   formula.Value{Number: math.NaN()},
		split:      described.Split,
		name:       described.Name,
		described:  described,
	}
	if f.isID {
		f.maxBytes = MaxIDBytes
	}
	for _, value := range described.Values {
		f.listed = append(f.listed, []byte(value))
	}
	err := s.setPath(f)
	if err != nil {
		return nil, err
	}
	if f.missing, err = newSpellings(slices.Concat(described.Missing, source.Missing)); err != nil {
		return nil, described.Errorf("missing", "missing: %w", err)
	}
	if f.layout, err = s.layout(described); err != nil {
		return nil, err
	}
	if described.Lookup != nil {
		if f.lookup, err = newLookup(described.Lookup); err != nil {
			return nil, err
		}
	}
	spellsMissing := f.missing != nil && f.kind != formula.Text
	hasOptions := f.lookup != nil || f.layout != nil || described.Scale != nil || spellsMissing
	f.takesAnyText = f.missing == nil && f.listed == nil && !f.isID
	f.simple = f.input != noInput && !hasOptions && !f.isIP && !f.isDuration && source.Envelope == ""
	return f, nil
}

func (s *Source) setPath(f *field) error {
	path := f.described.From
	if path == "" {
		return nil
	}
	if err := checkPath(path); err != nil {
		return f.described.Errorf("from", "%w", err)
	}
	f.input = s.input(path)
	isAttribute := s.isProfile && !f.isUser // which a null clears
	f.required = !f.optional && f.described.Default == "" && !isAttribute
	steps, _ := s.withinEntry(s.rowPath(path))
	f.isList = takesAll(steps)
	switch {
	case !f.isList || f.kind == formula.Number:
	case f.kind == formula.Text && !f.isID:
		f.split = cmp.Or(f.split, ListSeparator)
	default:
		return f.described.Errorf("from", "%s is a list, but %q must be one value; pick an entry, or give the source `each`",
			path, f.name)
	}
	return nil
}

func (s *Source) layout(f *spec.Field) (*scalar.Layout, error) {
	name, origin := f.Layout, f.Origin
	switch {
	case f.Type != spec.TypeTime:
		return nil, nil
	case f.Since != "":
		name = cmp.Or(name, "seconds")
	case name == "":
		name, origin = s.described.Layout, s.described.Origin
	}
	since, ok := scalar.Time([]byte(f.Since), s.zone)
	if f.Since != "" && !ok {
		return nil, f.Errorf("since", "since must be a time such as 2014-01-31, not %q", f.Since)
	}
	if name == "" {
		return nil, nil
	}
	layout, err := scalar.NewLayout(name, since, s.zone)
	if err != nil {
		return nil, origin.Errorf("layout", "%w", err)
	}
	return layout, nil
}

// compileExpression settles the field's type, and then its default, which must be of that type.
func (f *field) compileExpression(s *Source) (err error) {
	described := f.described
	if described.Expr != "" {
		if f.program, err = formula.Compile(described.Expr, s.variables, s.zone); err != nil {
			return described.Errorf("expr", "field %q: %w", f.name, err)
		}
		gives := f.program.Type()
		if described.Type == "" {
			f.kind = gives
		}
		throughText := f.kind == formula.Text || gives == formula.Text || f.lookup != nil
		countsTime := gives == formula.Number && f.isTime()
		if gives != f.kind && !throughText && !countsTime {
			return described.Errorf("expr", "field %q is %s, but its expression gives %s", f.name, f.kind, gives)
		}
	}
	return f.compileFallback(s)
}

func (f *field) compileFallback(s *Source) (err error) {
	key, written := "default", f.described.Default
	if f.described.Value != "" {
		key, written = "value", f.described.Value
	}
	if written == "" {
		return nil
	}
	d := &Decoder{source: s, cells: &cells{origin: fromTable}}
	f.fallback, err = d.convert(f, cell{kind: textCell, text: []byte(written)})
	if reject, ok := errors.AsType[*Reject](err); ok {
		return f.described.Errorf(key, "the %s does not fit: %s", key, reject.Detail)
	}
	return err
}
