package spec

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"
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
		s.SchemaFiles[name] = string(text)
		if len(s.SchemaFiles) > maxImports {
			return s.Errorf("schema", "the schema imports over %d files", maxImports)
		}
		for _, match := range protoImport.FindAllSubmatch(text, -1) {
			pending = append(pending, string(match[1]))
		}
	}
	return nil
}
