package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"shoal/internal/spec"
	"shoal/stages/formula"
)

// Source is a compiled source. It is immutable.
type Source struct {
	described *spec.Source
	siblings  []*spec.Source // all that read its topic, itself included
	format    string
	zone      *time.Location

	variables               []formula.Variable
	fields                  []*field // by slot
	user, time, id, updated *field
	where                   *formula.Program

	// Each list is in the order of evaluation. filter and rest together hold every field.
	filter, rest, identity, idOnly, timeOnly []*field

	paths    []string // what the fields read; paths[i] fills cell i
	root     *node
	inputs   int // the number of cells, an envelope's included
	nodes    int
	envelope *envelope
	local    *writerSchema // from the source's schema file
}

// Compile checks a source's fields and expressions, and prepares to decode its records.
func Compile(s *spec.Spec, source *spec.Source) (*Source, error) {
	c := &Source{described: source, format: source.Format, zone: s.Location()}
	c.siblings = slices.DeleteFunc(slices.Clone(s.Sources), func(other *spec.Source) bool { return other.Topic != source.Topic })
	for slot, described := range source.Fields {
		f, err := c.newField(slot, described)
		if err != nil {
			return nil, err
		}
		c.fields = append(c.fields, f)
	}
	c.user, c.time, c.id, c.updated = c.field(source.User), c.field(source.Time), c.field(source.ID), c.field(source.Updated)
	if c.user == nil || c.time == nil {
		return nil, source.Errorf("", "source %q has no field for its user or its time", source.Name)
	}
	ordered, err := c.compileExpressions()
	if err != nil {
		return nil, err
	}
	if err := c.schedule(ordered); err != nil {
		return nil, err
	}
	c.growTree()
	if source.Schema != "" {
		if err := c.compileLocalSchema(); err != nil {
			return nil, source.Errorf("schema", "%s: %w", source.Schema, err)
		}
	}
	return c, nil
}

// Variables lists the source's fields, in the order of a Record's values. The user and the time also answer to those two words.
func (s *Source) Variables() []formula.Variable { return s.variables }

// Spec returns the source as the spec describes it.
func (s *Source) Spec() *spec.Source { return s.described }

// CheckTopic reports what a source lacks to read its topic. Files need neither thing.
func (s *Source) CheckTopic(hasRegistry bool) error {
	switch source := s.described; {
	case s.format == spec.FormatCSV && len(source.Columns) == 0:
		return source.Errorf("format", "source %q reads CSV from a topic, which has no header; list its `columns`", source.Name)
	case s.format == spec.FormatCSV:
		if _, err := s.bind(source.Columns); err != nil {
			return source.Errorf("columns", "%w", err)
		}
	case s.format != spec.FormatJSON && s.local == nil && !hasRegistry:
		return source.Errorf("format", "source %q is %s, so it needs --schema-registry URL or a `schema` file", source.Name, s.format)
	}
	return nil
}

func (s *Source) field(name string) *field {
	if i := slices.IndexFunc(s.fields, func(f *field) bool { return f.name == name }); i >= 0 {
		return s.fields[i]
	}
	return nil
}

func (s *Source) statedDecimal() byte { return cmp.Or(s.described.Decimal, "\x00")[0] }

// compileExpressions returns the fields with each after those that it uses. A field becomes
// a variable only once its type is known, so an expression waits until all of its names are.
func (s *Source) compileExpressions() (ordered []*field, err error) {
	s.variables = make([]formula.Variable, len(s.fields))
	for pending := s.fields; len(pending) > 0; {
		var waiting []*field
		for _, f := range pending {
			err := f.compileExpression(s)
			if unknown := new(formula.UnknownNameError); errors.As(err, &unknown) && s.declares(unknown.Name) {
				waiting = append(waiting, f)
				continue
			} else if err != nil {
				return nil, err
			}
			s.variables[f.slot], ordered = s.variable(f), append(ordered, f)
		}
		if len(waiting) == len(pending) {
			f := waiting[0]
			return nil, f.described.Errorf("expr", "field %q is computed from itself, directly or through other fields; read the raw value into a field of another name with `from`", f.name)
		}
		pending = waiting
	}
	return ordered, nil
}

func (s *Source) declares(name string) bool {
	return name == "user" || name == "time" || s.field(name) != nil
}

func (s *Source) variable(f *field) formula.Variable {
	v := formula.Variable{Name: f.name, Type: f.kind, Split: f.described.Split}
	if f == s.user && s.field("user") == nil {
		v.Alias = "user"
	} else if f == s.time && s.field("time") == nil {
		v.Alias = "time"
	}
	return v
}

func (s *Source) schedule(ordered []*field) (err error) {
	if source := s.described; source.Where != "" {
		if s.where, err = formula.Compile(source.Where, s.variables, s.zone); err == nil && s.where.Type() != formula.Bool {
			err = fmt.Errorf("%q gives %s, not a condition", source.Where, s.where.Type())
		}
		if err != nil {
			return source.Errorf("where", "where: %w", err)
		}
		var used []*field
		for _, slot := range s.where.Uses() {
			used = append(used, s.fields[slot])
		}
		s.filter = needed(ordered, used...)
	}
	s.rest = slices.DeleteFunc(slices.Clone(ordered), func(f *field) bool { return slices.Contains(s.filter, f) })
	if i := slices.Index(s.rest, s.user); i > 0 && s.user.program == nil {
		// A record with no user is rejected for that, whatever else it lacks.
		s.rest = slices.Insert(slices.Delete(s.rest, i, i+1), 0, s.user)
	}
	s.identity, s.idOnly, s.timeOnly = needed(ordered, s.user, s.id, s.updated), needed(ordered, s.id), needed(ordered, s.time)
	return nil
}

// needed returns those of the ordered fields that are wanted, or that a wanted one is computed from.
func needed(ordered []*field, wanted ...*field) []*field {
	slots := map[int]bool{}
	for _, f := range slices.Backward(ordered) {
		if slots[f.slot] = slots[f.slot] || slices.Contains(wanted, f); slots[f.slot] && f.program != nil {
			for _, slot := range f.program.Uses() {
				slots[slot] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(ordered), func(f *field) bool { return !slots[f.slot] })
}
