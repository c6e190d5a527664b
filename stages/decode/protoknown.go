package decode

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"shoal/stages/scalar"
)

// isTransparent reports whether a message adds no step to a path, as in Protobuf's own JSON form.
// Specs may still spell the step out, as in price.value.
func isTransparent(message protoreflect.MessageDescriptor, n *node) bool {
	switch path := message.ParentFile().Path(); {
	case path == "google/protobuf/wrappers.proto" || message.FullName() == "google.type.Decimal":
		return n.child("value") == nil
	case path == "google/protobuf/struct.proto":
		for i := range message.Fields().Len() {
			if name := message.Fields().Get(i).Name(); name != "values" && n.child(string(name)) != nil {
				return false
			}
		}
		return true
	}
	return false
}

// protoParts are the first fields of a message, by number, and its one field of bytes.
type protoParts struct {
	numbers [4]int64
	bytes   []byte
}

// wellKnownType reads a message that stands for one value.
type wellKnownType func(into *cells, parts protoParts) cell

var wellKnownTypes = map[protoreflect.FullName]wellKnownType{
	"google.protobuf.Timestamp": func(_ *cells, parts protoParts) cell {
		c := timeUnit{instantCell, scalar.Second}.cell(parts.numbers[1])
		c.bits += uint64(int32(parts.numbers[2]) / 1000)
		return c
	},
	"google.protobuf.Duration": func(_ *cells, parts protoParts) cell {
		return wholeAndNanos(parts.numbers[1], parts.numbers[2])
	},
	"google.type.Money": func(_ *cells, parts protoParts) cell {
		return wholeAndNanos(parts.numbers[2], parts.numbers[3])
	},
	"google.type.Date": func(_ *cells, parts protoParts) cell {
		if wall, ok := scalar.Date(int(parts.numbers[1]), int(parts.numbers[2]), int(parts.numbers[3])); ok {
			return cell{kind: wallCell, bits: uint64(wall)}
		}
		return cell{}
	},
	"confluent.type.Decimal": func(into *cells, parts protoParts) cell {
		return into.decimalCell(parts.bytes, int(int32(parts.numbers[3])))
	},
}

// wholeAndNanos divides last where it can, so that 19 and 990000000 give the 19.99 of JSON.
func wholeAndNanos(whole, nanos int64) cell {
	const exactBelow = 1 << 53 / 1_000_000_000
	nanos = int64(int32(nanos))
	if whole < exactBelow && whole > -exactBelow {
		return numberCell(float64(whole*1e9+nanos) / 1e9)
	}
	return numberCell(float64(whole) + float64(nanos)/1e9)
}

func (item *protoItem) readWellKnown(into *cells, data []byte) (ok bool) {
	parts := protoParts{bytes: zeros[:1]}
	var v protoValue
	for len(data) > 0 {
		data, ok = v.next(data)
		switch {
		case !ok:
			return false
		case v.wire == protowire.BytesType:
			parts.bytes = v.text
		case int(v.number) < len(parts.numbers):
			parts.numbers[v.number] = int64(v.bits)
		}
	}
	into.at[item.node.input] = item.wellKnown(into, parts)
	return true
}
