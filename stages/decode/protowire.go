package decode

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoValue is a field's value on the wire: text if its type is BytesType or a group, and bits otherwise.
type protoValue struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	text   []byte
}

// next reads one field and returns what follows it.
func (v *protoValue) next(data []byte) (rest []byte, ok bool) {
	if tag := data[0]; tag < 0x80 && tag >= 8 {
		v.number, v.wire = protowire.Number(tag>>3), protowire.Type(tag&7)
		return v.consume(data[1:])
	}
	var width int
	v.number, v.wire, width = protowire.ConsumeTag(data)
	if width < 0 {
		return nil, false
	}
	return v.consume(data[width:])
}

func (v *protoValue) consume(data []byte) (rest []byte, ok bool) {
	width := -1
	switch v.wire {
	case protowire.VarintType:
		v.bits, width = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		if len(data) > 0 && int(data[0]) < min(len(data), 0x80) {
			width = 1 + int(data[0])
			v.text = data[1:width]
		} else {
			v.text, width = protowire.ConsumeBytes(data)
		}
	case protowire.Fixed64Type:
		v.bits, width = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, width = protowire.ConsumeFixed32(data)
		v.bits = uint64(bits)
	case protowire.StartGroupType:
		v.text, width = protowire.ConsumeGroup(v.number, data)
	default:
	}
	return data[max(width, 0):], width >= 0
}

// cell gives the value the kind that the schema declares. An enum is its number.
func (v *protoValue) cell(kind protoreflect.Kind) cell {
	switch kind {
	case protoreflect.StringKind:
		return cell{kind: textCell, text: v.text}
	case protoreflect.BytesKind:
		return cell{kind: bytesCell, text: v.text}
	case protoreflect.DoubleKind:
		return cell{kind: floatCell, bits: v.bits}
	case protoreflect.FloatKind:
		return float32Cell(uint32(v.bits))
	case protoreflect.BoolKind:
		return cell{kind: boolCell, bits: v.bits}
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return cell{kind: unsignedCell, bits: v.bits}
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return cell{kind: integerCell, bits: uint64(protowire.DecodeZigZag(v.bits))}
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return cell{kind: integerCell, bits: uint64(int32(v.bits))}
	default:
		return cell{kind: integerCell, bits: v.bits}
	}
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}
