package decode

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"shoal/internal/scalar"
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

// wellKnownType marks the messages that stand for one value.
type wellKnownType uint8

const (
	ordinaryMessage wellKnownType = iota
	timestampMessage
	durationMessage
	moneyMessage
	dateMessage
	decimalMessage
)

var wellKnownTypes = map[protoreflect.FullName]wellKnownType{
	"google.protobuf.Timestamp": timestampMessage,
	"google.protobuf.Duration":  durationMessage,
	"google.type.Money":         moneyMessage,
	"google.type.Date":          dateMessage,
	"confluent.type.Decimal":    decimalMessage,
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
	var numbers [4]int64 // the message's first fields, by number
	unscaled := zeros[:1]
	var v protoValue
	for len(data) > 0 {
		data, ok = v.next(data)
		switch {
		case !ok:
			return false
		case v.wire == protowire.BytesType:
			unscaled = v.text
		case int(v.number) < len(numbers):
			numbers[v.number] = int64(v.bits)
		}
	}
	c := &into.at[item.node.input]
	switch item.wellKnown {
	case timestampMessage:
		kind, micros := timeUnit{instantCell, scalar.Second}.scale(numbers[1])
		c.kind, c.bits = kind, micros+uint64(int32(numbers[2])/1000)
	case durationMessage:
		*c = wholeAndNanos(numbers[1], numbers[2])
	case moneyMessage:
		*c = wholeAndNanos(numbers[2], numbers[3])
	case dateMessage:
		if wall, ok := scalar.Date(int(numbers[1]), int(numbers[2]), int(numbers[3])); ok {
			c.kind, c.bits = wallCell, uint64(wall)
		}
	case decimalMessage:
		*c = into.decimalCell(unscaled, int(int32(numbers[3])))
	case ordinaryMessage:
	}
	return true
}
