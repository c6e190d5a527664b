package decode

import (
	"encoding/binary"
	"errors"
	"strings"

	"shoal/internal/spec"
)

// The paths that lead to the parts of a Kafka record other than its value.
const (
	keyPath       = "$key"
	headerPrefix  = "$header."
	timestampPath = spec.TimestampPath
)

// keySchemaHeader is SchemaHeader's twin for keys.
const keySchemaHeader = "__key_schema_id"

// metadata locates what a source reads from a record's key, headers and timestamp.
type metadata struct {
	isRead    bool // some path is among these
	readsKey  bool
	key       keyTree
	timestamp int
	headers   []headerPath
	// keyUser are the cells in which a profile's tombstone may have its user: a part of the key, or all of it.
	keyUser []int
}

type headerPath struct {
	name  string
	input int
}

type keyTree struct {
	root    *node
	wrapper connectWrapper
}

// IsMetadata reports whether a path leads to a record's key, headers or timestamp.
func IsMetadata(path string) bool {
	return path == timestampPath || isKeyPath(path) || strings.HasPrefix(path, headerPrefix)
}

func isKeyPath(path string) bool {
	return path == keyPath || strings.HasPrefix(path, keyPath+".") || strings.HasPrefix(path, keyPath+"[")
}

func (s *Source) growMetadata() {
	t := s.tree
	m := metadata{key: keyTree{root: t.newNode()}, timestamp: noInput}
	for input, path := range s.paths {
		name, isHeader := strings.CutPrefix(path, headerPrefix)
		switch {
		case path == timestampPath:
			m.timestamp = input
		case isHeader:
			m.headers = append(m.headers, headerPath{name, input})
		case isKeyPath(path):
			m.readsKey = true
			t.graft(m.key.root, parsePath(path)[1:], s.target(input, input))
		}
		m.isRead = m.isRead || IsMetadata(path)
	}
	if from := s.user.described.From; s.isProfile && from != "" && !IsMetadata(from) {
		m.keyUser = []int{t.newCell(), t.newCell()}
		t.graftPath(m.key.root, from, target{cell: m.keyUser[0]})
		t.graft(m.key.root, nil, target{cell: m.keyUser[1]})
	}
	m.key.wrapper = newConnectWrapper(t, m.key.root)
	m.key.root.seal()
	s.metadata = m
}

// readMetadata leaves alone the cells that the value has filled, as a file's own "$key" does once it is sent.
func (d *Decoder) readMetadata(m *Message) error {
	paths, at := &d.source.metadata, d.cells.at
	if paths.timestamp != noInput && m.Timestamp > 0 && at[paths.timestamp].isEmpty() {
		at[paths.timestamp] = cell{kind: instantCell, bits: uint64(m.Timestamp)}
	}
	for _, header := range paths.headers {
		if at[header.input].isEmpty() {
			at[header.input] = cell{kind: textCell, text: m.header(header.name)}
		}
	}
	if paths.readsKey {
		return d.key.scan(m)
	}
	return nil
}

// tombstone clears a profile, or removes the event whose user and id are both in the key or the headers.
func (d *Decoder) tombstone(m *Message, latest int64) ([]Record, error) {
	s := d.source
	if s.envelope != nil || !s.removes() || len(m.Key) == 0 { // Debezium has sent the delete already
		return nil, ErrSkipped
	}
	d.cells.reset()
	if err := d.readMetadata(m); err != nil {
		return nil, err
	}
	if err := d.takeUserFromKey(m); err != nil {
		return nil, err
	}
	d.records = d.spare[:0]
	err := d.addEvent(true, latest)
	switch {
	case err == nil:
		return d.records, nil
	case s.isProfile:
		return nil, err
	}
	return nil, ErrSkipped
}

func (d *Decoder) takeUserFromKey(m *Message) error {
	candidates := d.source.metadata.keyUser
	if candidates == nil {
		return nil
	}
	if err := d.key.scan(m); err != nil {
		return err
	}
	for _, i := range candidates {
		if found := d.cells.at[i]; found.kind != absent && found.kind != nestedCell {
			d.cells.at[d.source.user.input] = found
			break
		}
	}
	return nil
}

// keyScanner reads keys. A topic's keys need not be in the format of its values, so a key's own bytes decide.
type keyScanner struct {
	tree    keyTree
	cells   *cells
	schemas *schemaFinder
	cache   schemaCache
}

func newKeyScanner(tree keyTree, into *cells, schemas *schemaFinder) *keyScanner {
	compile := func(schema Schema) (writerSchema, error) { return compileSchema(schema, tree.root, "") }
	return &keyScanner{tree: tree, cells: into, schemas: schemas, cache: schemaCache{compile: compile}}
}

func (k *keyScanner) scan(m *Message) error {
	if len(m.Key) == 0 {
		return nil
	}
	err := k.read(m.Key, m.header(keySchemaHeader))
	if reject, ok := errors.AsType[*Reject](err); ok {
		return rejectf(reject.Cause, "in the key, %s", reject.Detail)
	} else if err != nil {
		return err
	}
	return k.cells.finish()
}

func (k *keyScanner) read(key, schemaHeader []byte) error {
	id, payload, framed := cutFrame(key)
	// Java's LongSerializer starts with a zero too. No schema has the id 0.
	isLong := len(key) == 8 && key[0] == 0 && (id == SchemaID{} || k.schemas.registry == nil)
	switch {
	case schemaHeader == nil && isLong:
		k.cells.put(k.tree.root, cell{kind: integerCell, bits: binary.BigEndian.Uint64(key)})
	case schemaHeader == nil && len(key) == 4 && key[0] < '\t':
		k.cells.put(k.tree.root, cell{kind: integerCell, bits: uint64(binary.BigEndian.Uint32(key))})
	case isJSON(key):
		k.readJSON(key)
	case framed && isJSON(payload):
		k.readJSON(payload)
	case !framed && schemaHeader == nil:
		k.cells.put(k.tree.root, cell{kind: textCell, text: key})
	case k.schemas.registry == nil:
		return rejectf(UnknownSchema, "there is a Schema Registry id, but no registry is given")
	default:
		return k.cache.scan(k.cells, k.schemas, key, schemaHeader)
	}
	return nil
}

// isJSON reports whether a key is a JSON object, list or string.
func isJSON(key []byte) bool {
	return len(key) > 1 && strings.IndexByte(`{["`, key[0]) >= 0 && skipValue(key, 0, 0) == len(key)
}

func (k *keyScanner) readJSON(key []byte) {
	k.cells.json.value(key, 0, k.tree.root, 0)
	if !k.tree.wrapper.wraps(k.cells) {
		return
	}
	if payload := k.cells.at[k.tree.wrapper.payload]; payload.kind == nestedCell {
		k.cells.json.value(payload.text, 0, k.tree.root, 0)
	} else {
		k.cells.put(k.tree.root, payload)
	}
}
