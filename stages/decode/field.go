package decode

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/formula"
	"shoal/stages/scalar"
)

// field is a compiled spec.Field.
type field struct {
	slot, input int
	kind        formula.Type
	// simple says that a well-formed cell needs no more than its type's conversion.
	simple   bool
	optional bool
	required bool // a record must hold its path
	isID     bool // the user or the event's id
	isUser   bool
	isIP     bool
	maxBytes int
	program  *formula.Program
	fallback formula.Value // the default or the constant; missing if there is neither

	missing *spellings
	listed  [][]byte
	layout  *scalar.Layout
	lookup  *lookup

	name      string
	described *spec.Field
}

var kinds = map[string]formula.Type{
	spec.TypeNumber: formula.Number, spec.TypeText: formula.Text, spec.TypeIP: formula.Text, spec.TypeTime: formula.Time, spec.TypeBool: formula.Bool,
}

// Spellings of a missing value. Ordinary text has none, as NA is also Namibia.
var (
	nullIDs    = []string{"NULL", "null", `\N`}
	nullValues = append([]string{"NA", "N/A", "n/a", "#N/A", "None"}, nullIDs...)
)

func (s *Source) newField(slot int, described *spec.Field) (*field, error) {
	source := s.described
	f := &field{
		slot: slot, input: noInput, kind: kinds[described.Type], name: described.Name, described: described,
		optional: described.Optional, isUser: described.Name == source.User, isIP: described.Type == spec.TypeIP,
		maxBytes: MaxTextBytes, fallback: formula.Value{Number: math.NaN()},
	}
	if f.isID = f.isUser || f.name == source.ID; f.isID {
		f.maxBytes = MaxIDBytes
	}
	if described.From != "" {
		f.input, f.required = s.input(described.From), !f.optional && described.Default == ""
	}
	for _, value := range described.Values {
		f.listed = append(f.listed, []byte(value))
	}
	var err error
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
	f.simple = f.input != noInput && f.lookup == nil && f.layout == nil && !f.isIP && described.Scale == nil && source.Envelope == "" &&
		(f.missing == nil || f.kind == formula.Text)
	return f, nil
}

func (s *Source) layout(f *spec.Field) (layout *scalar.Layout, err error) {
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
	if name != "" {
		if layout, err = scalar.NewLayout(name, since, s.zone); err != nil {
			return nil, origin.Errorf("layout", "%w", err)
		}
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
		convertible := f.kind == formula.Text || gives == formula.Text || f.lookup != nil || gives == formula.Number && f.kind == formula.Time
		if gives != f.kind && !convertible {
			return described.Errorf("expr", "field %q is %s, but its expression gives %s", f.name, f.kind, gives)
		}
	}
	key, written := "default", described.Default
	if described.Value != "" {
		key, written = "value", described.Value
	}
	if written == "" {
		return nil
	}
	d := &Decoder{Source: s, tabular: true}
	if f.fallback, err = d.convert(f, cell{kind: textCell, text: []byte(written)}); err != nil {
		return described.Errorf(key, "the %s does not fit: %s", key, err.(*Reject).Detail) //nolint:errorlint,forcetypeassert // convert only rejects
	}
	return nil
}

func (f *field) rejectf(cause, format string, args ...any) error {
	subject := f.name
	if from := f.described.From; from != "" && from != f.name {
		subject = fmt.Sprintf("%s (from %s)", f.name, from)
	}
	return &Reject{Cause: cause, Field: f.name, Detail: subject + " " + fmt.Sprintf(format, args...)}
}

func (f *field) rejectMissing() error {
	switch {
	case f.isUser:
		return f.rejectf(NoUser, "is missing, empty or masked, so the record has no user")
	case f.kind == formula.Time && f.program != nil:
		return f.rejectf(BadTime, "is missing: %s gives no time", f.described.Expr)
	}
	return f.rejectf(MissingField, "is missing or empty")
}

// quote shows a value in a message, cut short if it is long.
func quote(text []byte) string {
	const shown = 60
	if len(text) > shown {
		return fmt.Sprintf("%q…", text[:shown])
	}
	return fmt.Sprintf("%q", text)
}
