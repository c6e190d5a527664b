package spec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"shoal/internal/delimited"
)

// Lookup replaces a field's value with its entry in a table.
type Lookup struct {
	Origin `json:"-" yaml:"-"`
	// A UTF-8 table. `lookup: apps.csv` is short for this.
	File string `json:"file,omitempty" yaml:"file"`
	// What separates the file's cells, if that is not a comma.
	Delimiter string `json:"delimiter,omitempty" yaml:"delimiter"`
	// The names of the file's cells, if it has no header.
	Columns []string `json:"columns,omitempty" yaml:"columns"`
	// The column of the keys. The default is the first.
	Key string `json:"key,omitempty" yaml:"key"`
	// The column of the entries. The default is the second.
	Value string `json:"value,omitempty" yaml:"value"`
	// With `cidr`, the keys are network prefixes, and the longest that holds the address wins.
	Match string `json:"match" yaml:"match" default:"exact" oneof:"exact cidr"`
	// A compacted topic to take the entries from. `key` and `value` are then paths: see [Lookups that
	// change](lookups.md).
	Topic string `json:"topic,omitempty" yaml:"topic"`
	// The format of that topic's records, as for a source.
	Format string `json:"format,omitempty" yaml:"format"`
	// The envelope of that topic's records, as for a source.
	Envelope string `json:"envelope,omitempty" yaml:"envelope"`
	// The entries, written in place of a file: `{443: web, 53: dns}`.
	//
	// Parse fills it from File.
	Table map[string]string `json:"table" yaml:"table"`
}

// The values of Lookup.Match. With MatchCIDR the keys are network prefixes, and the longest that holds
// an address wins.
const (
	MatchExact = "exact"
	MatchCIDR  = "cidr"
)

func (l *Lookup) load(read fileReader) error {
	setDefaults(l)
	err := checkDelimiter(l.Origin, &l.Delimiter)
	if err != nil {
		return err
	}
	if err := l.checkTopic(); err != nil {
		return err
	}
	switch {
	case l.File != "" && l.Table != nil:
		return l.Errorf("", "a lookup needs either `file` or `table`")
	case l.File == "" && l.Table == nil && l.Topic == "":
		return l.Errorf("", "a lookup needs `file`, `table` or `topic`")
	case l.File == "":
		return nil
	}
	text, err := read.text(l.at("file"), l.File)
	if err != nil {
		return err
	}
	return l.fill(text)
}

func (l *Lookup) checkTopic() error {
	switch {
	case l.Topic == "" && l.Format+l.Envelope != "":
		return l.Errorf("", "a lookup's `format` and `envelope` describe its `topic`, and it has none")
	case l.Topic == "":
		return nil
	case l.Value == "" && l.Key+l.Format+l.Envelope != "":
		return l.Errorf("topic", "the lookup needs `value`, the path of the entry in each record of its topic")
	}
	_, err := l.Records("")
	return err
}

// LookupValue names the field that holds an entry in the source that Lookup.Records describes.
const LookupValue = "lookup_value"

// Records describes the lookup's topic as a spec with one source, whose user is an entry's key.
// split is that of the lookup's field, and joins the values of a list.
func (l *Lookup) Records(split string) (*Spec, error) {
	value := &Field{Origin: l.at("value"), Name: LookupValue, Type: TypeText, From: l.Value, Split: split}
	source := &Source{
		Origin:   l.Origin,
		Name:     l.Topic,
		Kind:     KindProfile,
		Format:   l.Format,
		Envelope: l.Envelope,
		User:     cmp.Or(l.Key, "$key"),
		Fields:   []*Field{value},
	}
	return &Spec{Origin: l.Origin, Timezone: "UTC", Sources: []*Source{source}}, source.check(nil)
}

// WithoutTable keeps only what decides how entries are found.
func (l *Lookup) WithoutTable() *Lookup {
	if l.Topic == "" {
		return &Lookup{Match: l.Match}
	}
	return &Lookup{Match: l.Match, Topic: l.Topic, Key: l.Key, Value: l.Value, Format: l.Format, Envelope: l.Envelope}
}

// SameEntries reports whether two lookups give a running pipeline the same entries.
func (l *Lookup) SameEntries(other *Lookup) bool {
	sameTable := l.Topic != "" || maps.Equal(l.Table, other.Table)
	return sameTable && reflect.DeepEqual(l.WithoutTable(), other.WithoutTable())
}

// WithoutLookupTables returns the spec less its lookups' tables, which may change while a pipeline runs.
func (s *Spec) WithoutLookupTables() *Spec {
	bare := *s
	bare.Sources = nil
	for _, source := range s.Sources {
		copied := *source
		copied.Fields = slices.Clone(source.Fields)
		for i, f := range copied.Fields {
			if f.Lookup != nil {
				field := *f
				field.Lookup = f.Lookup.WithoutTable()
				copied.Fields[i] = &field
			}
		}
		bare.Sources = append(bare.Sources, &copied)
	}
	return &bare
}

// LookupTopics lists the topics that lookups follow.
func (s *Spec) LookupTopics() []string {
	var topics []string
	for _, source := range s.Sources {
		for _, f := range source.Fields {
			if f.Lookup != nil && f.Lookup.Topic != "" && !slices.Contains(topics, f.Lookup.Topic) {
				topics = append(topics, f.Lookup.Topic)
			}
		}
	}
	return topics
}

// CheckLookupsForFiles refuses a lookup that has entries only in a running pipeline.
func (s *Source) CheckLookupsForFiles() error {
	for _, f := range s.Fields {
		if f.Lookup != nil && f.Lookup.Topic != "" && f.Lookup.Table == nil {
			return f.Lookup.Errorf("topic",
				"field %q looks its values up in a topic; to read files, give the lookup a `file` as well", f.Name)
		}
	}
	return nil
}

func (l *Lookup) fill(text []byte) error {
	splitter := delimited.NewSplitter(cmp.Or(l.Delimiter, ","))
	header, key, value := l.Columns, -1, -1
	l.Table = map[string]string{}
	for line := 1; len(text) > 0; {
		cells, rest, err := splitter.Row(text)
		row, at := delimited.Strings(cells), line
		line += 1 + splitter.Breaks()
		text = rest
		switch {
		case err != nil:
			return l.Errorf("file", "%s:%d: %w", l.File, at, err)
		case delimited.Blank(cells):
			continue
		case header == nil:
			header = row
			continue
		case key < 0:
			key, value, err = l.findColumns(header)
			if err != nil {
				return err
			}
		}
		if len(row) != len(header) {
			return l.Errorf("file", "%s:%d has %d cells, not %d", l.File, at, len(row), len(header))
		}
		if old, ok := l.Table[row[key]]; ok && old != row[value] {
			return l.Errorf("file", "%s:%d gives %q a second, different value", l.File, at, row[key])
		}
		l.Table[row[key]] = row[value]
	}
	if len(l.Table) == 0 {
		return l.Errorf("file", "%s has no rows; a file with no header needs `columns`", l.File)
	}
	return nil
}

func (l *Lookup) findColumns(header []string) (key, value int, err error) {
	if len(header) < 2 {
		return 0, 0, l.Errorf("file", "%s has one column; state its `delimiter`", l.File)
	}
	var found [2]int
	for i, name := range []string{cmp.Or(l.Key, header[0]), cmp.Or(l.Value, header[1])} {
		found[i] = slices.IndexFunc(header, func(column string) bool { return strings.EqualFold(column, name) })
		if found[i] < 0 {
			return 0, 0, l.Errorf([]string{"key", "value"}[i], "%s has no column %q%s", l.File, name, Hint(name, header))
		}
	}
	return found[0], found[1], nil
}
