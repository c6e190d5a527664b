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
	// The topic to read. The default is the source's name. Several sources may read one topic, as for a call's two
	// parties.
	Topic string `json:"topic" yaml:"topic"`
	// The [format](input.md#topics) of the topic's records. The default is `json`.
	Format string `json:"format" yaml:"format"`
	// Whether each record is an event, which is the default, or a user's latest [profile](spec.md#profiles).
	Kind string `json:"kind,omitempty" yaml:"kind" oneof:"events profile"`
	// The path of a list, [every entry of which is an event](spec.md#several-events-in-a-record).
	Each string `json:"each,omitempty" yaml:"each"`

	// Whose event it is. It is always text, digit for digit: `42` and `"42"` are one user, and `007` is another than `7`.
	//
	// Once the spec is parsed, this and the next three are each the name of one of Fields.
	User string `json:"user" yaml:"user"`
	// When it happened. On a topic, the default is the record's timestamp. A time over a day ahead, or before 1900, is
	// rejected.
	Time string `json:"time" yaml:"time"`
	// Makes records with the same user and id versions of one event.
	ID string `json:"id,omitempty" yaml:"id"`
	// A time or a number that orders those versions. Without it, or on a tie, the later record wins.
	Updated string `json:"updated,omitempty" yaml:"updated"`
	// The other [values](spec.md#fields) that features need.
	Fields []*Field `json:"fields" yaml:"fields"`
	// A condition. Records that fail it are counted as filtered.
	Where string `json:"where,omitempty" yaml:"where"`

	// The layout of each time field that states none.
	Layout string `json:"layout,omitempty" yaml:"layout"`
	// More spellings of a missing value, for all of the source's fields.
	Missing []string `json:"missing,omitempty" yaml:"missing"`
	// The decimal mark of numbers that are written as text. Stating it allows thousands separators.
	Decimal string `json:"decimal,omitempty" yaml:"decimal"`
	// What separates the cells of a row.
	Delimiter string `json:"delimiter,omitempty" yaml:"delimiter"`
	// The names of the cells, where there is no header.
	Columns []string `json:"columns,omitempty" yaml:"columns"`
	// The encoding of files that are not UTF-8, such as `windows-1252`.
	Encoding string `json:"encoding,omitempty" yaml:"encoding"`
	// The sheet to read in a workbook.
	Sheet string `json:"sheet,omitempty" yaml:"sheet"`

	// An Avro or Protobuf schema file, for records that do not come through a registry.
	Schema string `json:"schema,omitempty" yaml:"schema"`
	// SchemaFiles holds the text of Schema and of the files that it imports.
	SchemaFiles map[string]string `json:"schema_files,omitempty" yaml:"-"`
	// One of a Protobuf schema's messages. The default is the first.
	Message string `json:"message,omitempty" yaml:"message"`
	// Says that a varint length comes before each Protobuf message.
	LengthPrefixed bool `json:"length_prefixed,omitempty" yaml:"length_prefixed"`
	// Set it to `debezium` to read [change events](input.md#debezium).
	Envelope string `json:"envelope,omitempty" yaml:"envelope" oneof:"debezium"`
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

// IsDated reports whether the source's `updated` is a time, and so says when each version became known.
func (s *Source) IsDated() bool { return s.Updated != "" && s.Field(s.Updated).Type == TypeTime }

// TimestampPath leads to a Kafka record's timestamp, which is the time of a source that names none.
const TimestampPath = "$timestamp"

// Debezium is the value of Source.Envelope for change events.
const Debezium = "debezium"

// Field is one typed value of a record. It has exactly one of From, Expr and Value.
type Field struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// The kind of value. It is not needed where another key implies it. A duration is read as seconds, and an `ip` is
	// text in an address's standard spelling.
	//
	// It is empty when Expr decides it.
	Type string `json:"type,omitempty" yaml:"type" oneof:"number text time duration bool ip"`
	// The column or [path](spec.md#paths), such as `meta.channel` or `items[0].sku`. The default is the field's name.
	From string `json:"from,omitempty" yaml:"from"`
	// Computes the field from others, in any order. If the result is missing, so is the field.
	Expr string `json:"expr,omitempty" yaml:"expr"`
	// A constant.
	Value string `json:"value,omitempty" yaml:"value"`
	// Unmapped is what From was before Map changed it. A table must have a mapped column even if the field is optional.
	Unmapped string `json:"unmapped,omitempty" yaml:"-"`

	// Says that a record may lack the field. Otherwise such a record is rejected.
	Optional bool `json:"optional,omitempty" yaml:"optional"`
	// Stands in for a missing value.
	Default string `json:"default,omitempty" yaml:"default"`
	// More spellings of a missing value: words in any case, or `/regular expressions/`.
	Missing []string `json:"missing,omitempty" yaml:"missing"`
	// The allowed texts. They match in any case and with spaces around them, and anything else is rejected.
	Values []string `json:"values,omitempty" yaml:"values"`
	// The separator of several values, such as `"|"`. A list in JSON, Avro, Protobuf or Parquet is read the same way.
	Split string `json:"split,omitempty" yaml:"split"`
	// Replaces the value with its entry in a [table](spec.md#lookups).
	Lookup *Lookup `json:"lookup,omitempty" yaml:"lookup"`
	// How a [time](spec.md#times) is written.
	Layout string `json:"layout,omitempty" yaml:"layout"`
	// The moment that a time which is a count starts from.
	Since string `json:"since,omitempty" yaml:"since"`
	// The decimal places of a number that arrives as the bytes of an integer, as Debezium's do.
	Scale *int `json:"scale,omitempty" yaml:"scale"`
	// The one sign or code, such as `$` or `EUR`, that the field's amounts may carry.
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
