package decode

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"shoal/internal/spec"
)

// protoFile holds a file's messages, each compiled as a whole record.
type protoFile struct {
	top    protoMessage  // only its nested types are set
	chosen *protoMessage // by the source's `message`, or else the first
}

// builtInProtos are the files that a registry takes for granted, and so leaves out of a schema's references.
var builtInProtos = map[string]string{
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; } extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; } extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

// statedMapEntry is how a registry prints a map that was registered from generated code. The compiler refuses it.
var statedMapEntry = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

func parseProto(schema Schema) (protoreflect.FileDescriptor, error) {
	texts := maps.Clone(builtInProtos)
	for _, file := range schema.Files {
		texts[file.Name] = file.Text
	}
	resolver := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		text, ok := texts[name]
		if !ok {
			return protocompile.SearchResult{}, fmt.Errorf("it imports %s, which is not among its references", name)
		}
		// Clients register a schema as text, or as a descriptor in base64.
		descriptor := &descriptorpb.FileDescriptorProto{}
		if serialized, err := base64.StdEncoding.DecodeString(text); err == nil && proto.Unmarshal(serialized, descriptor) == nil {
			descriptor.Name = &name
			nameForJSON(descriptor.MessageType)
			return protocompile.SearchResult{Proto: descriptor}, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(statedMapEntry.ReplaceAllString(text, ""))}, nil
	})
	compiled, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}).Compile(context.Background(), schema.Files[len(schema.Files)-1].Name)
	if err != nil {
		return nil, err
	}
	return compiled[0], nil
}

// nameForJSON gives fields the JSON name that the compiler expects, and that some generators leave out.
func nameForJSON(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		for _, field := range message.Field {
			field.JsonName = cmp.Or(field.JsonName, field.Name)
		}
		nameForJSON(message.NestedType)
	}
}

func compileProto(schema Schema, source *Source) (*protoFile, error) {
	parsed, err := parseProto(schema)
	if err != nil {
		return nil, err
	}
	file, wanted := &protoFile{}, source.described.Message
	var names []string
	var compileAll func(*protoMessage, protoreflect.MessageDescriptors)
	compileAll = func(parent *protoMessage, descriptors protoreflect.MessageDescriptors) {
		for i := range descriptors.Len() {
			descriptor := descriptors.Get(i)
			m, name := compileMessage(descriptor, source.root), string(descriptor.FullName())
			if file.chosen == nil && (wanted == "" || strings.HasSuffix("."+name, "."+wanted)) {
				file.chosen = m
			}
			if names, parent.nested[0] = append(names, name), append(parent.nested[0], m); !descriptor.IsMapEntry() {
				parent.nested[1] = append(parent.nested[1], m)
			}
			compileAll(m, descriptor.Messages())
		}
	}
	if compileAll(&file.top, parsed.Messages()); len(names) == 0 {
		return nil, errors.New("it declares no message")
	}
	if file.chosen == nil {
		return nil, fmt.Errorf("it has no message %q%s", wanted, spec.Hint(wanted, names))
	}
	return file, nil
}

// pick reads the indexes that follow a schema id: a count, then the path to the message. No indexes mean the first message.
// A serializer that works from a descriptor counts the types that stand for maps, and one that works from text does not.
// Where the two counts differ, the message that has more of the spec's fields is the one meant.
func (f *protoFile) pick(data []byte) (m *protoMessage, rest []byte) {
	if len(data) > 0 && data[0] == 0 {
		return f.top.nested[0][0], data[1:]
	}
	count, width := binary.Varint(data)
	found := [2]*protoMessage{&f.top, &f.top}
	for ; count > 0 && width > 0; count-- {
		var index int64
		data = data[width:]
		index, width = binary.Varint(data)
		for way, parent := range found {
			if found[way] = nil; parent != nil && uint64(index) < uint64(len(parent.nested[way])) {
				found[way] = parent.nested[way][index]
			}
		}
	}
	switch {
	case width <= 0 || found[0] == &f.top:
		return nil, data
	case found[0] == nil || found[1] != nil && found[1].paths > found[0].paths:
		return found[1], data[width:]
	}
	return found[0], data[width:]
}
