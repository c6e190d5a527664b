package decode

import (
	"bytes"
	"slices"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/reflect/protoreflect"

	"shoal/internal/spec"
)

// Bounds on the paths that an Explorer takes from a schema, which may be recursive.
const (
	exploredDepth = 4
	exploredPaths = 2000
)

// Explorer lists the values in records for which there is no spec yet.
type Explorer struct {
	schemas *schemaFinder
	known   map[SchemaID]*explored
}

// explored is a schema, compiled against all of its own paths.
type explored struct {
	format string
	paths  []string
	cells  *cells
	schema writerSchema
}

// NewExplorer returns an explorer for one goroutine. registry may be nil.
func NewExplorer(registry Registry) *Explorer {
	return &Explorer{schemas: &schemaFinder{registry}, known: map[SchemaID]*explored{}}
}

// Explore visits the single values of a record in JSON or with a registered schema, and those of its key.
// It returns the record's format.
func (e *Explorer) Explore(m *Message, visit func(path string, text []byte)) (format string, err error) {
	if len(m.Value) == 0 {
		return "", ErrSkipped
	}
	if format, err = e.explore(m.Value, m.header(SchemaHeader), visit); err != nil {
		return "", err
	}
	inKey := func(path string, text []byte) { visit(keyPath+"."+path, text) }
	if _, err := e.explore(m.Key, m.header(keySchemaHeader), inKey); err != nil {
		t := &tree{}
		key := keyTree{root: t.newNode()}
		key.root.input = t.newCell()
		key.wrapper = newConnectWrapper(t, key.root)
		key.root.seal()
		if c := newCells(t); newKeyScanner(key, c, e.schemas).scan(m) == nil {
			visit(keyPath, c.spell(c.at[key.root.input]))
		}
	}
	return format, nil
}

func (e *Explorer) explore(data, header []byte, visit func(path string, text []byte)) (format string, err error) {
	id, afterID, isFramed := cutFrame(data)
	if Flatten(data, visit) || isFramed && Flatten(afterID, visit) {
		return spec.FormatJSON, nil
	}
	var apart []byte
	if header != nil {
		id, afterID, isFramed = cutFrame(header)
		apart = data
	}
	switch {
	case !isFramed || id == SchemaID{}:
		return "", rejectf(Malformed, "a record starts with %s", quote(bytes.Clone(data)))
	case e.schemas.registry == nil:
		return "", rejectf(UnknownSchema, "a record has a Schema Registry id, but no registry is given")
	}
	x, err := e.find(id)
	if err != nil {
		return "", err
	}
	x.cells.reset()
	if err := x.schema.scanRegistered(x.cells, afterID, apart); err != nil {
		return "", err
	}
	for i, path := range x.paths {
		if c := x.cells.at[i]; c.kind != absent && c.kind != nestedCell && c.kind != bytesCell {
			visit(path, x.cells.spell(c))
		}
	}
	return x.format, nil
}

func (e *Explorer) find(id SchemaID) (*explored, error) {
	if x := e.known[id]; x != nil {
		return x, nil
	}
	x := &explored{}
	cache := schemaCache{compile: func(schema Schema) (writerSchema, error) {
		paths, err := schemaPaths(schema)
		if err != nil {
			return nil, err
		}
		t := &tree{cells: len(paths)}
		root := t.newNode()
		for i, path := range paths {
			t.graft(root, parsePath(path), target{cell: i})
		}
		root.seal()
		x.format, x.paths, x.cells = schema.Format, paths, newCells(t)
		return compileSchema(schema, root, "")
	}}
	found, err := cache.find(id, e.schemas.registry)
	if err != nil {
		return nil, err
	}
	if found.err != nil {
		return nil, found.err
	}
	x.schema = found.schema
	e.known[id] = x
	return x, nil
}

// pathList gathers the paths of a schema's fields. Of a list, it takes the first entry.
type pathList []string

func (l *pathList) add(parent, name string, depth int) (path string, goOn bool) {
	path = name
	if parent != "" {
		path = parent + "." + name
	}
	if len(*l) >= exploredPaths || slices.Contains(*l, path) {
		return path, false
	}
	*l = append(*l, path)
	return path, depth < exploredDepth
}

func schemaPaths(schema Schema) ([]string, error) {
	var paths pathList
	if schema.Format == spec.FormatProtobuf {
		file, err := parseProto(schema)
		for i := 0; err == nil && i < file.Messages().Len(); i++ {
			paths.addProto(file.Messages().Get(i), "", 1)
		}
		return paths, err
	}
	parsed, err := parseAvro(schema)
	if err == nil {
		paths.addAvro(parsed, "", 1)
	}
	return paths, err
}

func (l *pathList) addProto(message protoreflect.MessageDescriptor, parent string, depth int) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		name := string(field.Name())
		if field.IsList() {
			name += ".0"
		}
		path, goOn := l.add(parent, name, depth)
		inner := field.Message()
		if !goOn || inner == nil || field.IsMap() {
			continue
		}
		if wellKnownTypes[inner.FullName()] == ordinaryMessage && !isTransparent(inner, nil) {
			l.addProto(inner, path, depth+1)
		}
	}
}

func (l *pathList) addAvro(schema avro.Schema, parent string, depth int) {
	switch s := schema.(type) {
	case *avro.RefSchema:
		l.addAvro(s.Schema(), parent, depth)
	case *avro.UnionSchema:
		for _, branch := range s.Types() {
			l.addAvro(branch, parent, depth)
		}
	case *avro.ArraySchema:
		if path, goOn := l.add(parent, "0", depth); goOn {
			l.addAvro(s.Items(), path, depth+1)
		}
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			if path, goOn := l.add(parent, field.Name(), depth); goOn {
				l.addAvro(field.Type(), path, depth+1)
			}
		}
	}
}
