package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Source is one kind of record on one topic. docs/spec.md explains each option.
type Source struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	Topic  string `json:"topic" yaml:"topic"`
	Format string `json:"format" yaml:"format"`
	// Kind is empty for events, or KindProfile.
	Kind string `json:"kind,omitempty" yaml:"kind"`
	// Each is the path of a list, every entry of which is an event.
	Each string `json:"each,omitempty" yaml:"each"`

	// User, Time, ID and Updated are written as paths, expressions or whole fields.
	// Once the spec is parsed, each is the name of one of Fields.
	User    string   `json:"user" yaml:"user"`
	Time    string   `json:"time" yaml:"time"`
	ID      string   `json:"id,omitempty" yaml:"id"`
	Updated string   `json:"updated,omitempty" yaml:"updated"`
	Fields  []*Field `json:"fields" yaml:"fields"`
	Where   string   `json:"where,omitempty" yaml:"where"`

	// Layout is for the time fields that state none, and Missing adds to every field's.
	Layout  string   `json:"layout,omitempty" yaml:"layout"`
	Missing []string `json:"missing,omitempty" yaml:"missing"`
	// Decimal is the decimal mark of numbers that are written as text. Stating it allows thousands separators.
	Decimal   string   `json:"decimal,omitempty" yaml:"decimal"`
	Delimiter string   `json:"delimiter,omitempty" yaml:"delimiter"`
	Columns   []string `json:"columns,omitempty" yaml:"columns"`
	// Encoding and Sheet apply to files only.
	Encoding string `json:"encoding,omitempty" yaml:"encoding"`
	Sheet    string `json:"sheet,omitempty" yaml:"sheet"`

	// Schema names an Avro or Protobuf schema file, for records that do not come through a registry.
	Schema string `json:"schema,omitempty" yaml:"schema"`
	// SchemaFiles holds the text of Schema and of the files that it imports.
	SchemaFiles map[string]string `json:"schema_files,omitempty" yaml:"-"`
	// Message picks one of a Protobuf schema's messages. The default is the first.
	Message        string `json:"message,omitempty" yaml:"message"`
	LengthPrefixed bool   `json:"length_prefixed,omitempty" yaml:"length_prefixed"`
	Envelope       string `json:"envelope,omitempty" yaml:"envelope"`
}

// The values of Source.Format.
const (
	FormatJSON     = "json"
	FormatCSV      = "csv"
	FormatAvro     = "avro"
	FormatProtobuf = "protobuf"
)

// KindProfile is the value of Source.Kind for records of which the latest holds the user's attributes.
const KindProfile = "profile"

// IsProfile reports whether the source's records are attributes, and not events.
func (s *Source) IsProfile() bool { return s.Kind == KindProfile }

// TimestampPath leads to a Kafka record's timestamp, which is the time of a source that names none.
const TimestampPath = "$timestamp"

// Debezium is the value of Source.Envelope for change events.
const Debezium = "debezium"

// Field is one typed value of a record. It has exactly one of From, Expr and Value.
type Field struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// Type is empty when Expr decides it.
	Type  string `json:"type,omitempty" yaml:"type"`
	From  string `json:"from,omitempty" yaml:"from"`
	Expr  string `json:"expr,omitempty" yaml:"expr"`
	Value string `json:"value,omitempty" yaml:"value"`
	// Unmapped is what From was before Map changed it. A table must have a mapped column even if the field is optional.
	Unmapped string `json:"unmapped,omitempty" yaml:"-"`

	Optional bool     `json:"optional,omitempty" yaml:"optional"`
	Default  string   `json:"default,omitempty" yaml:"default"`
	Missing  []string `json:"missing,omitempty" yaml:"missing"`
	Values   []string `json:"values,omitempty" yaml:"values"`
	Split    string   `json:"split,omitempty" yaml:"split"`
	Lookup   *Lookup  `json:"lookup,omitempty" yaml:"lookup"`
	Layout   string   `json:"layout,omitempty" yaml:"layout"`
	Since    string   `json:"since,omitempty" yaml:"since"`
	// Scale is the number of decimal places of a number that arrives as the bytes of an integer, as Debezium's do.
	Scale *int `json:"scale,omitempty" yaml:"scale"`
	// Currency is the one sign or code, such as $ or EUR, that the field's amounts may carry.
	Currency string `json:"currency,omitempty" yaml:"currency"`
}

// The values of Field.Type.
const (
	TypeNumber = "number"
	TypeText   = "text"
	TypeTime   = "time"
	TypeBool   = "bool"
	TypeIP     = "ip" // text, in the one standard spelling of a network address

	TypeDuration = "duration" // a number of seconds, which may be written as 00:54:40 or PT54M40S
)

// Field returns the field with the given name, or nil.
func (s *Source) Field(name string) *Field {
	if i := slices.IndexFunc(s.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return s.Fields[i]
	}
	return nil
}

// Source returns the source with the given name, or nil.
func (s *Spec) Source(name string) *Source {
	if i := slices.IndexFunc(s.Sources, func(source *Source) bool { return source.Name == name }); i >= 0 {
		return s.Sources[i]
	}
	return nil
}

// SourceNames lists the sources' names in order.
func (s *Spec) SourceNames() []string {
	names := make([]string, len(s.Sources))
	for i, source := range s.Sources {
		names[i] = source.Name
	}
	return names
}

// role is a key of a source that gives a field a special meaning.
type role struct {
	key   string
	field *string
	types []string // the first is the default
}

func (s *Source) roles() []role {
	return []role{
		{"user", &s.User, []string{TypeText, TypeIP}},
		{"time", &s.Time, []string{TypeTime}},
		{"id", &s.ID, []string{TypeText}},
		{"updated", &s.Updated, []string{TypeTime, TypeNumber}},
	}
}

// Map points a field, or user, time, id or updated, at another column or path. It does so in every
// source that has the field, unless the field is written as SOURCE.FIELD.
func (s *Spec) Map(field, column string) error {
	if column == "" {
		return fmt.Errorf("no column is given for %q", field)
	}
	var names []string
	found := false
	for _, source := range s.Sources {
		name := strings.TrimPrefix(field, source.Name+".")
		for _, r := range source.roles() {
			if name == r.key && source.Field(name) == nil {
				name = *r.field
			}
		}
		for _, f := range source.Fields {
			names = append(names, f.Name)
		}
		f := source.Field(name)
		if f == nil {
			continue
		}
		if f.Type == "" {
			return fmt.Errorf("%q is computed; give it a `type` in the spec so that it can be read from a column", field)
		}
		f.Unmapped = cmp.Or(f.Unmapped, f.From, f.Name)
		f.From, f.Expr, f.Value, found = column, "", "", true
	}
	if !found {
		names = append(names, "user", "time")
		slices.Sort(names)
		return fmt.Errorf("the spec has no field %q%s", field, Hint(field, slices.Compact(names)))
	}
	return nil
}
