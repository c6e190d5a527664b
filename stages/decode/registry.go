package decode

import (
	"encoding/binary"
	"errors"
	"fmt"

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
	if g := id.GUID; g != [16]byte{} {
		return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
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

// Registry finds the schemas that records were written with. Any error but ErrNoSuchSchema is taken to be passing.
type Registry interface {
	Schema(id SchemaID) (Schema, error)
}

// UseRegistry tells the decoder where to find schemas. r may be nil.
func (d *Decoder) UseRegistry(r Registry) { d.registry = r }

// writerSchema is a schema compiled against a source's paths.
type writerSchema struct {
	avro  *avroType
	proto *protoFile
	err   error // why no record written with it can be read
}

// schemaCache holds a decoder's compiled schemas.
type schemaCache struct {
	lastID SchemaID
	last   *writerSchema
	all    map[SchemaID]*writerSchema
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

func (s *Source) compileLocalSchema() error {
	source := s.described
	schema := Schema{Format: s.format}
	for name, text := range source.SchemaFiles {
		if name != source.Schema {
			schema.Files = append(schema.Files, SchemaFile{name, text})
		}
	}
	schema.Files = append(schema.Files, SchemaFile{source.Schema, source.SchemaFiles[source.Schema]})
	var err error
	s.local, err = s.compileSchema(schema)
	return err
}

func (s *Source) compileSchema(schema Schema) (w *writerSchema, err error) {
	w = &writerSchema{}
	switch {
	case schema.Format != s.format:
		err = fmt.Errorf("it is %s, but the source's `format` is %s", schema.Format, s.format)
	case s.format == spec.FormatAvro:
		w.avro, err = compileAvro(schema, s.root)
	default:
		w.proto, err = compileProto(schema, s)
	}
	return w, err
}

func (d *Decoder) writer(id SchemaID) (*writerSchema, error) {
	const maxCached = 1000
	cache := &d.readers
	if cache.last != nil && cache.lastID == id {
		return cache.last, cache.last.err
	}
	w := cache.all[id]
	if w == nil {
		if d.registry == nil {
			return nil, d.CheckTopic(false)
		}
		schema, err := d.registry.Schema(id)
		if errors.Is(err, ErrNoSuchSchema) {
			return nil, rejectf(UnknownSchema, "the registry has no schema %s", id)
		} else if err != nil {
			return nil, err
		}
		if w, err = d.compileSchema(schema); err != nil {
			w.err = rejectf(UnknownSchema, "schema %s cannot be used: %v", id, err)
		}
		if cache.all == nil || len(cache.all) == maxCached {
			cache.all = map[SchemaID]*writerSchema{}
		}
		cache.all[id] = w
	}
	cache.lastID, cache.last = id, w
	return w, w.err
}

// scanBinary fills the cells from an Avro or Protobuf value.
func (d *Decoder) scanBinary(value, header []byte) error {
	if d.local != nil {
		return d.scanWithLocalSchema(value, header)
	}
	framed := value
	if header != nil {
		framed = header
	}
	id, rest, ok := cutFrame(framed)
	if !ok {
		return rejectf(Malformed, "the record starts with %s, not with a Schema Registry id; bare records need a `schema` file", quote(framed[:min(len(framed), 8)]))
	}
	w, err := d.writer(id)
	if err != nil {
		return err
	}
	var message *protoMessage
	if w.proto != nil {
		if message, rest = w.proto.pick(rest); message == nil {
			return rejectf(Malformed, "the record's message index is not in schema %s", id)
		}
	}
	if header != nil {
		rest = value
	}
	if message != nil {
		return d.scanProto(rest, message)
	}
	return d.scanAvro(rest, w.avro)
}

func (d *Decoder) scanWithLocalSchema(value, header []byte) error {
	_, payload, framed := cutFrame(value)
	if d.local.avro != nil {
		err := d.scanAvro(value, d.local.avro)
		if err != nil && framed || header != nil {
			return rejectf(Malformed, "the record seems to carry a Schema Registry id, so it may not be in the `schema` file's version; remove `schema` and give --schema-registry")
		}
		return err
	}
	switch {
	case d.described.LengthPrefixed:
		length, width := binary.Uvarint(value)
		if width <= 0 || length != uint64(len(value)-width) {
			return rejectf(Malformed, "the record does not start with its own length, as `length_prefixed` says")
		}
		value = value[width:]
	case framed && header == nil: // no field has the number 0, and any version of a message can read any other
		_, value = d.local.proto.pick(payload)
	}
	return d.scanProto(value, d.local.proto.chosen)
}
