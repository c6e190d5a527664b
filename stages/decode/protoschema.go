package decode

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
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

// statedMapEntry is how a registry prints a map that was registered from generated code. The compiler refuses it.
var statedMapEntry = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

func parseProto(schema Schema) (protoreflect.FileDescriptor, error) {
	texts := map[string]string{}
	for _, file := range schema.Files {
		texts[file.Name] = file.Text
	}
	resolver := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		text, ok := texts[name]
		if !ok {
			text, ok = builtInProto(name)
		}
		if !ok {
			return protocompile.SearchResult{}, fmt.Errorf("it imports %s, which is not among its references", name)
		}
		// Clients register a schema as text, or as a descriptor in base64.
		descriptor := &descriptorpb.FileDescriptorProto{}
		serialized, err := base64.StdEncoding.DecodeString(text)
		if err == nil && proto.Unmarshal(serialized, descriptor) == nil {
			descriptor.Name = &name
			nameForJSON(descriptor.MessageType)
			return protocompile.SearchResult{Proto: descriptor}, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(statedMapEntry.ReplaceAllString(text, ""))}, nil
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	compiled, err := compiler.Compile(context.Background(), schema.Files[len(schema.Files)-1].Name)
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

func compileProto(schema Schema, root *node, wanted string) (writerSchema, error) {
	parsed, err := parseProto(schema)
	if err != nil {
		return nil, err
	}
	file := &protoFile{}
	var names []string
	var compileAll func(*protoMessage, protoreflect.MessageDescriptors)
	compileAll = func(parent *protoMessage, descriptors protoreflect.MessageDescriptors) {
		for i := range descriptors.Len() {
			descriptor := descriptors.Get(i)
			m, name := compileMessage(descriptor, root), string(descriptor.FullName())
			if file.chosen == nil && (wanted == "" || strings.HasSuffix("."+name, "."+wanted)) {
				file.chosen = m
			}
			names = append(names, name)
			parent.nested[0] = append(parent.nested[0], m)
			if !descriptor.IsMapEntry() {
				parent.nested[1] = append(parent.nested[1], m)
			}
			compileAll(m, descriptor.Messages())
		}
	}
	compileAll(&file.top, parsed.Messages())
	if len(names) == 0 {
		return nil, errors.New("it declares no message")
	}
	if file.chosen == nil {
		return nil, fmt.Errorf("it has no message %q%s", wanted, spec.Hint(wanted, names))
	}
	return file, nil
}

// pick reads the indexes that follow a schema id: a count, then the path to the message. No indexes mean the first.
// A serializer that works from a descriptor counts the types that stand for maps, and one that works from text does
// not. Where the two counts differ, the message that has more of the spec's fields is the one meant.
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
			found[way] = nil
			if parent != nil && uint64(index) < uint64(len(parent.nested[way])) {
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
