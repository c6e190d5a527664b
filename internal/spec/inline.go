package spec

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"shoal/stages/delimited"
)

// MaxInlinedBytes bounds each file that a spec pulls in, as the spec is stored whole in Redis.
const MaxInlinedBytes = 32 << 20

// fileReader reads the files that a spec names.
type fileReader func(path string) ([]byte, error)

// beside resolves a path against the directory of the file in which it was written.
func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

func (read fileReader) text(o Origin, name string) ([]byte, error) {
	if read == nil {
		return nil, o.Errorf("", "this spec cannot name the file %s", name)
	}
	text, err := read(beside(o.File, name))
	switch {
	case err != nil:
		return nil, o.Errorf("", "%w", err)
	case len(text) > MaxInlinedBytes:
		return nil, o.Errorf("", "%s is over the limit of %d MiB", name, MaxInlinedBytes>>20)
	case !utf8.Valid(text):
		return nil, o.Errorf("", "%s is not UTF-8; save it in that encoding", name)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// Lookup replaces a field's value with its entry in a table.
type Lookup struct {
	Origin    `json:"-" yaml:"-"`
	File      string   `json:"file,omitempty" yaml:"file"`
	Delimiter string   `json:"delimiter,omitempty" yaml:"delimiter"`
	Columns   []string `json:"columns,omitempty" yaml:"columns"`
	// Key and Value name the file's columns. The defaults are the first and the second.
	Key   string `json:"key,omitempty" yaml:"key"`
	Value string `json:"value,omitempty" yaml:"value"`
	Match string `json:"match" yaml:"match"`
	// Table is written in the spec, or filled from File.
	Table map[string]string `json:"table" yaml:"table"`
}

// The values of Lookup.Match. With MatchCIDR the keys are network prefixes, and the longest that holds an address wins.
const (
	MatchExact = "exact"
	MatchCIDR  = "cidr"
)

func (l *Lookup) load(read fileReader) error {
	if err := errors.Join(l.oneOf("match", &l.Match, MatchExact, MatchCIDR), checkDelimiter(l.Origin, &l.Delimiter)); err != nil {
		return err
	}
	if (l.File == "") == (l.Table == nil) {
		return l.Errorf("", "a lookup needs either `file` or `table`")
	}
	if l.File == "" {
		return nil
	}
	text, err := read.text(l.at("file"), l.File)
	if err != nil {
		return err
	}
	return l.fill(text)
}

func (l *Lookup) fill(text []byte) error {
	splitter := delimited.NewSplitter(cmp.Or(l.Delimiter, ","))
	header, key, value := l.Columns, -1, -1
	l.Table = map[string]string{}
	for line := 1; len(text) > 0; {
		cells, rest, err := splitter.Row(text)
		row, at := delimited.Strings(cells), line
		line, text = line+1+splitter.Breaks(), rest
		switch {
		case err != nil:
			return l.Errorf("file", "%s:%d: %w", l.File, at, err)
		case delimited.Blank(cells):
			continue
		case header == nil:
			header = row
			continue
		case key < 0:
			if key, value, err = l.findColumns(header); err != nil {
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
		if found[i] = slices.IndexFunc(header, func(column string) bool { return strings.EqualFold(column, name) }); found[i] < 0 {
			return 0, 0, l.Errorf([]string{"key", "value"}[i], "%s has no column %q%s", l.File, name, Hint(name, header))
		}
	}
	return found[0], found[1], nil
}

var registryImport = regexp.MustCompile(`^(google/type|confluent)/`)

var protoImport = regexp.MustCompile(`(?m)^\s*import\s+(?:public\s+|weak\s+)?"([^"]+)"`)

// readSchema inlines the schema file and its imports, which are found from the schema's own directory.
func (s *Source) readSchema(read fileReader) error {
	const maxImports = 100
	s.SchemaFiles = map[string]string{}
	for pending := []string{s.Schema}; len(pending) > 0; pending = pending[1:] {
		name, location := pending[0], pending[0]
		if _, done := s.SchemaFiles[name]; done || strings.HasPrefix(name, "google/protobuf/") {
			continue
		}
		if name != s.Schema {
			location = path.Join(path.Dir(s.Schema), name)
		}
		text, err := read.text(s.at("schema"), location)
		if err != nil && name != s.Schema && registryImport.MatchString(name) {
			continue // the decoder has these built in
		}
		if err != nil {
			return err
		}
		if s.SchemaFiles[name] = string(text); len(s.SchemaFiles) > maxImports {
			return s.Errorf("schema", "the schema imports over %d files", maxImports)
		}
		for _, match := range protoImport.FindAllSubmatch(text, -1) {
			pending = append(pending, string(match[1]))
		}
	}
	return nil
}
