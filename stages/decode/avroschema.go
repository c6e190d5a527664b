package decode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"sync"

	"github.com/hamba/avro/v2"

	"shoal/internal/scalar"
)

// avroKind is how a value is laid out in Avro's binary encoding.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBool
	avroLong
	avroFloat
	avroDouble
	avroBytes // and strings
	avroFixed
	avroEnum
	avroUnion
	avroRecord
	avroArray
	avroMap
)

var avroKinds = map[avro.Type]avroKind{
	avro.Boolean: avroBool,
	avro.Int:     avroLong,
	avro.Long:    avroLong,
	avro.Float:   avroFloat,
	avro.Double:  avroDouble,
	avro.String:  avroBytes,
	avro.Bytes:   avroBytes,
	avro.Fixed:   avroFixed,
	avro.Enum:    avroEnum,
	avro.Union:   avroUnion,
	avro.Record:  avroRecord,
	avro.Array:   avroArray,
	avro.Map:     avroMap,
}

// avroMeaning is what a logical type, or a Kafka Connect name, makes of a value.
type avroMeaning uint8

const (
	meansItself avroMeaning = iota
	meansDecimal
	meansBigDecimal      // bytes that hold their own scale
	meansVariableDecimal // Debezium's record of a scale and bytes
	meansUUID
)

var avroTimes = map[string]timeUnit{
	"date":                   {wallCell, scalar.Day},
	"timestamp-millis":       {instantCell, 1000},
	"timestamp-micros":       {instantCell, 1},
	"timestamp-nanos":        {instantCell, -1000},
	"local-timestamp-millis": {wallCell, 1000},
	"local-timestamp-micros": {wallCell, 1},
	"local-timestamp-nanos":  {wallCell, -1000},
}

// avroType reads one type of the writer's schema, at one place in a record.
type avroType struct {
	kind    avroKind
	cell    cellKind
	meaning avroMeaning
	// input is the cell to fill if the value needs nothing more, or else noInput.
	input int
	node  *node // nil if no path leads here

	size    int // of a fixed
	scale   int
	unit    timeUnit
	symbols [][]byte
	// parts are a record's fields, a union's branches, or the item of a list or a map.
	parts []*avroType
	// picked replaces a map's item for the keys that paths name.
	picked map[string]*avroType
}

// acceptAnyAvroName does as Confluent's readers do, since connectors name records after tables such as my-db.año.
var acceptAnyAvroName = sync.OnceFunc(func() { avro.SkipNameValidation = true })

func parseAvro(schema Schema) (parsed avro.Schema, err error) {
	acceptAnyAvroName()
	named := &avro.SchemaCache{}
	for _, file := range schema.Files {
		if parsed, err = avro.ParseBytesWithCache(withoutDefaults([]byte(file.Text)), "", named); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func compileAvro(schema Schema, root *node) (writerSchema, error) {
	parsed, err := parseAvro(schema)
	if err != nil {
		return nil, err
	}
	t := avroCompiler{}.compile(parsed, root)
	if t.kind != avroRecord && t.kind != avroUnion && t.kind != avroMap && !root.isInput() {
		return nil, errors.New("it does not describe a record")
	}
	return t, nil
}

// withoutDefaults drops a schema's defaults. Reading with the writer's schema needs none,
// and registries accept many that the library refuses.
func withoutDefaults(text []byte) []byte {
	var drop func(part any)
	drop = func(part any) {
		switch part := part.(type) {
		case map[string]any:
			delete(part, "default")
			for _, inner := range part {
				drop(inner)
			}
		case []any:
			for _, inner := range part {
				drop(inner)
			}
		}
	}
	var schema any
	if !bytes.Contains(text, []byte("default")) || json.Unmarshal(text, &schema) != nil {
		return text
	}
	drop(schema)
	dropped, _ := json.Marshal(schema) // it came from JSON
	return dropped
}

// avroCompiler holds the records that no path enters. Sharing them is what ends a recursive schema.
type avroCompiler map[string]*avroType

func (skipped avroCompiler) compile(schema avro.Schema, n *node) *avroType {
	if reference, ok := schema.(*avro.RefSchema); ok {
		schema = reference.Schema()
	}
	t := &avroType{kind: avroKinds[schema.Type()], input: noInput, node: n}
	switch s := schema.(type) {
	case *avro.RecordSchema:
		return skipped.compileRecord(t, s)
	case *avro.UnionSchema:
		for _, branch := range s.Types() {
			t.parts = append(t.parts, skipped.compile(branch, n))
		}
	case *avro.ArraySchema:
		t.parts = []*avroType{skipped.compile(s.Items(), n.item())}
	case *avro.MapSchema:
		t.parts = []*avroType{skipped.compile(s.Values(), nil)}
		if n != nil {
			t.picked = map[string]*avroType{}
			for key, child := range n.children {
				t.picked[key] = skipped.compile(s.Values(), child)
			}
		}
	case *avro.EnumSchema:
		for _, symbol := range s.Symbols() {
			t.symbols = append(t.symbols, []byte(symbol))
		}
	case *avro.FixedSchema:
		t.size = s.Size()
		t.interpret(s, s.Logical(), s)
	case *avro.PrimitiveSchema:
		t.interpret(s, s.Logical(), s)
	}
	if n != nil && n.isLeaf && t.meaning == meansItself {
		t.input = n.input
	}
	return t
}

func (skipped avroCompiler) compileRecord(t *avroType, record *avro.RecordSchema) *avroType {
	if t.node == nil {
		if known := skipped[record.FullName()]; known != nil {
			return known
		}
		skipped[record.FullName()] = t
	}
	for _, f := range record.Fields() {
		child := t.node.child(f.Name())
		for _, alias := range f.Aliases() { // a renamed field still answers to its old name
			child = cmp.Or(child, t.node.child(alias))
		}
		t.parts = append(t.parts, skipped.compile(f.Type(), child))
	}
	hasScaleAndBytes := len(t.parts) == 2 && t.parts[0].kind == avroLong && t.parts[1].kind == avroBytes
	if record.Name() == "VariableScaleDecimal" && hasScaleAndBytes && t.node.isInput() {
		t.meaning = meansVariableDecimal
	}
	return t
}

// interpret applies a logical type, which the library leaves among the properties if it does not know it.
func (t *avroType) interpret(schema avro.Schema, logical avro.LogicalSchema, properties avro.PropertySchema) {
	name, _ := properties.Prop("logicalType").(string)
	connectName, _ := properties.Prop("connect.name").(string)
	scale, _ := properties.Prop("scale").(float64)
	if decimal, ok := logical.(*avro.DecimalLogicalSchema); ok && decimal != nil {
		name, scale = string(avro.Decimal), float64(decimal.Scale())
	} else if !ok && logical != nil {
		name = string(logical.Type())
	}
	t.unit = cmp.Or(avroTimes[name], connectTimes[connectName])
	t.cell, t.scale = bytesCell, int(scale)
	switch {
	case t.kind == avroLong:
		t.cell = integerCell
	case schema.Type() == avro.String:
		t.cell = textCell
	case t.kind != avroBytes && t.kind != avroFixed:
	case name == string(avro.Decimal):
		t.meaning = meansDecimal
	case name == "big-decimal":
		t.meaning = meansBigDecimal
	case name == string(avro.UUID) && t.size == 16:
		t.meaning = meansUUID
	}
}
