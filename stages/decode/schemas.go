package decode

import (
	"encoding/binary"
	"errors"
	"fmt"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// SchemaHeader is the Kafka header in which a producer may put the schema's id, in place of a prefix on the value.
const SchemaHeader = "__value_schema_id"

// The first byte of a schema id, in Confluent's wire format.
const (
	numberFrame = 0
	guidFrame   = 1
)

// SchemaID identifies a schema in a registry: by GUID if that is not zero, or else by Number.
type SchemaID struct {
	Number uint32
	GUID   [16]byte
}

func (id SchemaID) String() string {
	if id.GUID != [16]byte{} {
		return string(scalar.AppendUUID(nil, id.GUID))
	}
	return fmt.Sprint(id.Number)
}

// Schema is the text of a schema and of all those that it refers to.
type Schema struct {
	// Format is spec.FormatAvro, spec.FormatProtobuf or spec.FormatJSON.
	Format string
	// Files has each file after those that it refers to, so the schema itself is the last.
	Files []SchemaFile
}

// SchemaFile is one schema's text, under the name by which others refer to it.
type SchemaFile struct{ Name, Text string }

// ErrNoSuchSchema is a registry's own answer that it has no schema with some id.
var ErrNoSuchSchema = errors.New("the registry has no such schema")

// Registry finds the schemas that records were written with.
// Any error but ErrNoSuchSchema is retriable.
type Registry interface {
	Schema(id SchemaID) (Schema, error)
}

// schemaFinder holds a decoder's registry, which is given after its scanners are made.
type schemaFinder struct{ registry Registry }

// writerSchema is a schema compiled against a tree of paths. It is immutable.
type writerSchema interface {
	// scanRegistered is given what follows the schema's id. If the id came in a header, the value is apart from it.
	scanRegistered(into *cells, afterID, apart []byte) error
	// scanLocal reads a value with the schema of the source's own file.
	scanLocal(into *cells, value []byte, source *spec.Source, hasHeader bool) error
}

// compileSchema prepares to read records along the paths from root. message picks a Protobuf schema's message.
func compileSchema(schema Schema, root *node, message string) (writerSchema, error) {
	switch schema.Format {
	case spec.FormatAvro:
		return compileAvro(schema, root)
	case spec.FormatProtobuf:
		return compileProto(schema, root, message)
	}
	return nil, fmt.Errorf("it is %s, which has no binary form", schema.Format)
}

func cutFrame(value []byte) (id SchemaID, rest []byte, ok bool) {
	switch {
	case len(value) >= 5 && value[0] == numberFrame:
		return SchemaID{Number: binary.BigEndian.Uint32(value[1:])}, value[5:], true
	case len(value) >= 17 && value[0] == guidFrame:
		return SchemaID{GUID: [16]byte(value[1:])}, value[17:], true
	}
	return id, nil, false
}

// schemaFormat is a format whose records can be read only with the schema that wrote them.
type schemaFormat struct {
	source *spec.Source
	root   *node
	local  writerSchema // from the source's schema file, or nil
}

func newSchemaFormat(s *Source) (format, error) {
	source := s.described
	f := &schemaFormat{source: source, root: s.root}
	if source.Schema == "" {
		return f, nil
	}
	schema := Schema{Format: source.Format}
	for name, text := range source.SchemaFiles {
		if name != source.Schema {
			schema.Files = append(schema.Files, SchemaFile{name, text})
		}
	}
	schema.Files = append(schema.Files, SchemaFile{source.Schema, source.SchemaFiles[source.Schema]})
	var err error
	if f.local, err = f.compile(schema); err != nil {
		return nil, source.Errorf("schema", "%s: %w", source.Schema, err)
	}
	return f, nil
}

func (f *schemaFormat) compile(schema Schema) (writerSchema, error) {
	if schema.Format != f.source.Format {
		return nil, fmt.Errorf("it is %s, but the source's `format` is %s", schema.Format, f.source.Format)
	}
	return compileSchema(schema, f.root, f.source.Message)
}

func (f *schemaFormat) checkTopic(hasRegistry bool) error {
	if f.local != nil || hasRegistry {
		return nil
	}
	return f.source.Errorf("format", "source %q is %s, so it needs a schema registry or a `schema` file",
		f.source.Name, f.source.Format)
}

func (f *schemaFormat) newScanner(into *cells, schemas *schemaFinder) scanner {
	return &schemaScanner{format: f, cells: into, schemas: schemas, cache: schemaCache{compile: f.compile}}
}

type schemaScanner struct {
	format  *schemaFormat
	cells   *cells
	schemas *schemaFinder
	cache   schemaCache
}

func (s *schemaScanner) scan(value, schemaHeader []byte) error {
	switch {
	case s.format.local != nil:
		return s.format.local.scanLocal(s.cells, value, s.format.source, schemaHeader != nil)
	case s.schemas.registry == nil:
		return s.format.checkTopic(false)
	}
	return s.cache.scan(s.cells, s.schemas, value, schemaHeader)
}

// schemaCache holds the registry's schemas, compiled against one tree.
type schemaCache struct {
	compile func(Schema) (writerSchema, error)
	lastID  SchemaID
	last    *cachedSchema
	all     map[SchemaID]*cachedSchema
}

type cachedSchema struct {
	schema writerSchema
	err    error // why no record written with it can be read
}

// scan reads a value with the schema whose id is in its header or, if it has none, at its start.
func (c *schemaCache) scan(into *cells, schemas *schemaFinder, value, schemaHeader []byte) error {
	framed, apart := value, []byte(nil)
	if schemaHeader != nil {
		framed, apart = schemaHeader, value
	}
	id, afterID, ok := cutFrame(framed)
	if !ok {
		return rejectf(Malformed, "the record starts with %s, not with a Schema Registry id; "+
			"bare records need a `schema` file", quote(framed[:min(len(framed), 8)]))
	}
	if c.last == nil || c.lastID != id {
		found, err := c.find(id, schemas.registry)
		if err != nil {
			return err
		}
		c.lastID, c.last = id, found
	}
	if c.last.err != nil {
		return c.last.err
	}
	return c.last.schema.scanRegistered(into, afterID, apart)
}

func (c *schemaCache) find(id SchemaID, registry Registry) (*cachedSchema, error) {
	const maxCached = 1000
	if known := c.all[id]; known != nil {
		return known, nil
	}
	schema, err := registry.Schema(id)
	if errors.Is(err, ErrNoSuchSchema) {
		return nil, rejectf(UnknownSchema, "the registry has no schema %s", id)
	} else if err != nil {
		return nil, err
	}
	found := &cachedSchema{}
	if found.schema, err = c.compile(schema); err != nil {
		found.err = rejectf(UnknownSchema, "schema %s cannot be used: %v", id, err)
	}
	if c.all == nil || len(c.all) == maxCached {
		c.all = map[SchemaID]*cachedSchema{}
	}
	c.all[id] = found
	return found, nil
}
