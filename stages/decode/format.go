package decode

import (
	"maps"
	"slices"

	"shoal/internal/spec"
)

// format is a way of writing records on a topic, prepared for one source. It is immutable.
type format interface {
	// checkTopic reports what the source lacks to read a topic in this format.
	checkTopic(hasRegistry bool) error
	// newScanner returns a scanner for one goroutine.
	newScanner(into *cells, schemas *schemaFinder) scanner
}

// scanner walks a record's value along the source's tree, and fills the cells that the paths lead to.
type scanner interface {
	// scan is given the value, which is not empty, and the record's SchemaHeader or nil.
	scan(value, schemaHeader []byte) error
}

// formats lists every value of a source's `format`.
var formats = map[string]func(*Source) (format, error){
	spec.FormatJSON:     newJSONFormat,
	spec.FormatCSV:      newCSVFormat,
	spec.FormatAvro:     newSchemaFormat,
	spec.FormatProtobuf: newSchemaFormat,
}

func newFormat(s *Source) (format, error) {
	name := s.described.Format
	prepare, known := formats[name]
	if !known {
		names := slices.Sorted(maps.Keys(formats))
		return nil, s.described.Errorf("format", "unknown format %q%s", name, spec.Hint(name, names))
	}
	return prepare(s)
}
