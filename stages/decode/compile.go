package decode

import (
	"errors"
	"slices"
	"strings"
	"time"

	"shoal/internal/spec"
	"shoal/stages/formula"
)

// Source is a compiled source. It is immutable.
type Source struct {
	described *spec.Source
	siblings  []*spec.Source // all that read its topic, itself included
	format    format
	zone      *time.Location
	isProfile bool

	variables               []formula.Variable
	fields                  []*field // by slot
	user, time, id, updated *field
	where                   *formula.Program
	whereTerms              []whereTerm // only with `each`

	// Each list is in the order of evaluation. filter and rest together hold every field.
	filter, rest, identity, idOnly, timeOnly []*field

	paths    []string // what the fields read; paths[i] fills cell i
	tree     *tree
	root     *node
	row      *node // where paths start: the root, or an envelope's row
	metadata metadata
	wrapper  connectWrapper
	entries  *entryList // nil without `each`
	envelope *envelope  // nil without one
	// deletedMarker is the cell for the mark that Debezium puts on an unwrapped delete, or noInput.
	deletedMarker int
}

// Compile checks a source's fields and expressions, and prepares to decode its records.
func Compile(s *spec.Spec, source *spec.Source) (*Source, error) {
	c := &Source{described: source, zone: s.Location(), isProfile: source.IsProfile()}
	for _, other := range s.Sources {
		if other.Topic == source.Topic {
			c.siblings = append(c.siblings, other)
		}
	}
	if err := c.compileFields(); err != nil {
		return nil, err
	}
	if err := checkPath(source.Each); err != nil || takesAll(c.eachSteps()) {
		return nil, source.Errorf("each", "`each` must be the path of one list, such as order.line_items")
	}
	c.growTree()
	var err error
	if c.format, err = newFormat(c); err != nil {
		return nil, err
	}
	return c, nil
}

// Variables lists the source's fields, in the order of a Record's values.
// The user and the time also answer to those two words.
func (s *Source) Variables() []formula.Variable { return s.variables }

// Spec returns the source as the spec describes it.
func (s *Source) Spec() *spec.Source { return s.described }

// CheckTopic reports what a source lacks to read its topic. Files need none of it.
func (s *Source) CheckTopic(hasRegistry bool) error { return s.format.checkTopic(hasRegistry) }

// removes reports whether a later record can take back an earlier one.
func (s *Source) removes() bool { return s.id != nil || s.isProfile }

func (s *Source) field(name string) *field {
	if i := slices.IndexFunc(s.fields, func(f *field) bool { return f.name == name }); i >= 0 {
		return s.fields[i]
	}
	return nil
}

func (s *Source) compileFields() error {
	source := s.described
	for slot, described := range source.Fields {
		f, err := s.newField(slot, described)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, f)
	}
	s.user, s.time = s.field(source.User), s.field(source.Time)
	s.id, s.updated = s.field(source.ID), s.field(source.Updated)
	if s.user == nil || s.time == nil {
		return source.Errorf("", "source %q has no field for its user or its time", source.Name)
	}
	ordered, err := s.compileExpressions()
	if err != nil {
		return err
	}
	if err := s.compileWhere(); err != nil {
		return err
	}
	s.schedule(ordered)
	return s.compileWhereTerms(ordered)
}

// compileExpressions returns the fields with each after those that it uses. A field becomes
// a variable only once its type is known, so an expression waits until all of its names are.
func (s *Source) compileExpressions() (ordered []*field, err error) {
	s.variables = make([]formula.Variable, len(s.fields))
	for pending := s.fields; len(pending) > 0; {
		var waiting []*field
		for _, f := range pending {
			err := f.compileExpression(s)
			if unknown, ok := errors.AsType[*formula.UnknownNameError](err); ok && s.declares(unknown.Name) {
				waiting = append(waiting, f)
				continue
			}
			if err != nil {
				return nil, err
			}
			s.variables[f.slot] = s.variable(f)
			ordered = append(ordered, f)
		}
		if len(waiting) == len(pending) {
			f := waiting[0]
			return nil, f.described.Errorf("expr", "field %q is computed from itself, directly or through other fields; "+
				"read the raw value into a field of another name with `from`", f.name)
		}
		pending = waiting
	}
	return ordered, nil
}

func (s *Source) declares(name string) bool {
	return name == "user" || name == "time" || s.field(name) != nil
}

func (s *Source) variable(f *field) formula.Variable {
	v := formula.Variable{Name: f.name, Type: f.kind, Split: f.split}
	if f == s.user && s.field("user") == nil {
		v.Alias = "user"
	} else if f == s.time && s.field("time") == nil {
		v.Alias = "time"
	}
	return v
}

func (s *Source) compileWhere() (err error) {
	source := s.described
	if source.Where == "" {
		return nil
	}
	if s.where, err = formula.Compile(source.Where, s.variables, s.zone); err != nil {
		return source.Errorf("where", "where: %w", err)
	}
	if s.where.Type() != formula.Bool {
		return source.Errorf("where", "where: %q gives %s, not a condition", source.Where, s.where.Type())
	}
	return nil
}

func (s *Source) schedule(ordered []*field) {
	if s.where != nil {
		s.filter = s.neededBy(ordered, s.where)
	}
	s.rest = slices.DeleteFunc(slices.Clone(ordered), func(f *field) bool { return slices.Contains(s.filter, f) })
	if i := slices.Index(s.rest, s.user); i > 0 && s.user.program == nil {
		// A record with no user is rejected for that, whatever else it lacks.
		s.rest = slices.Insert(slices.Delete(s.rest, i, i+1), 0, s.user)
	}
	s.identity = needed(ordered, s.user, s.id, s.updated)
	s.idOnly = needed(ordered, s.id)
	s.timeOnly = needed(ordered, s.time)
}

func (s *Source) neededBy(ordered []*field, program *formula.Program) []*field {
	var used []*field
	for _, slot := range program.Uses() {
		used = append(used, s.fields[slot])
	}
	return needed(ordered, used...)
}

// needed returns those of the ordered fields that are wanted, or that a wanted one is computed from.
func needed(ordered []*field, wanted ...*field) []*field {
	slots := map[int]bool{}
	for _, f := range slices.Backward(ordered) {
		slots[f.slot] = slots[f.slot] || slices.Contains(wanted, f)
		if slots[f.slot] && f.program != nil {
			for _, slot := range f.program.Uses() {
				slots[slot] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(ordered), func(f *field) bool { return !slots[f.slot] })
}

// input returns the cell for a path, which several fields may share.
func (s *Source) input(path string) int {
	if i := slices.Index(s.paths, path); i >= 0 {
		return i
	}
	s.paths = append(s.paths, path)
	return len(s.paths) - 1
}

// target says what the fields of a path need, for the path's cell or for one that stands in for it.
func (s *Source) target(input, cell int) target {
	to := target{cell: cell}
	for _, f := range s.fields {
		if f.input == input {
			to.takesList = to.takesList || f.described.Split != ""
			to.isTime = to.isTime || f.isTime() && f.described.Since == ""
		}
	}
	return to
}

func (s *Source) growTree() {
	s.tree = &tree{cells: len(s.paths)}
	s.root = s.tree.newNode()
	s.row, s.deletedMarker = s.root, noInput
	if s.described.Envelope != "" {
		s.growEnvelope()
	} else {
		for input := range s.paths {
			s.graftInRow(s.root, input, input)
		}
		if !slices.ContainsFunc(s.paths, func(path string) bool { return strings.HasSuffix(path, deletedKey) }) {
			s.deletedMarker = s.tree.cellAt(s.root, deletedKey)
		}
	}
	s.entries = s.growEntries(s.row)
	s.wrapper = newConnectWrapper(s.tree, s.root)
	s.root.seal()
	s.growMetadata()
}

// graftInRow makes the path of an input fill a cell from a row, unless it is only for the entries of `each`.
func (s *Source) graftInRow(row *node, input, cell int) {
	path := s.rowPath(s.paths[input])
	if _, inEntry := s.withinEntry(path); !inEntry {
		s.tree.graftPath(row, path, s.target(input, cell))
	}
}
