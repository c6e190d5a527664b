package changelog

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"shoal/internal/codec"
	"shoal/internal/wire"
	"shoal/stages/assign"
)

// Writer writes Messages. A first assignment writes one for every user, so it goes without reflection, and formats
// only once whatever is the same for a user or for a set of models. Each goroutine needs its own.
type Writer struct {
	slots []string
	set   *assign.Set
	// These stretches of JSON depend only on the set.
	destinations map[destination][]byte
	typicals     map[uint64][]byte
	// These depend only on the user.
	user, at, segments []byte
}

type destination struct {
	slot int
	id   assign.ID
}

const null = "null"

// NewWriter returns a Writer for the segmentations in slots. The set, which may be nil, names their segments.
func NewWriter(slots []string, set *assign.Set) *Writer {
	return &Writer{slots: slots, set: set, destinations: map[destination][]byte{}, typicals: map[uint64][]byte{}}
}

// Begin says whose changes come next, when they happened, and what segments they leave the user in.
func (w *Writer) Begin(user []byte, at int64, segments []assign.ID) {
	text := appendIDEnding(w.user[:0], user)
	text = codec.AppendJSON(append(text, `","user":`...), wire.String(user))
	w.user = append(text, `,"version":`...)

	text = append(w.at[:0], `,"at":"`...)
	text = time.UnixMicro(at).UTC().AppendFormat(text, time.RFC3339Nano)
	w.at = append(text, `","segmentation":`...)

	text = append(w.segments[:0], `],"segments":{`...)
	for slot, id := range segments {
		if id != 0 {
			text = codec.AppendJSON(separate(text), w.slots[slot])
			text = appendSegment(append(text, ':'), id)
		}
	}
	w.segments = append(text, "}}"...)
}

// Append appends the Message for one of the user's changes.
func (w *Writer) Append(dst []byte, c *Change, reasons []assign.Reason) []byte {
	dst = append(dst, `{"id":"`...)
	start := len(dst)
	dst = strconv.AppendInt(dst, c.Version, 10)
	version := dst[start:]
	dst = append(dst, w.user...)
	dst = append(dst, version...)
	dst = append(dst, w.at...)
	dst = codec.AppendJSON(dst, c.Segmentation)
	dst = appendSegment(append(dst, `,"from":`...), c.From)
	dst = append(dst, w.destination(c)...)
	dst = append(dst, c.Cause...)
	dst = append(dst, `","why":[`...)
	for _, reason := range reasons {
		dst = codec.AppendJSON(append(separate(dst), `{"feature":`...), reason.Feature)
		dst = appendFloat(append(dst, `,"value":`...), reason.Value)
		dst = w.appendTypical(append(dst, `,"from":`...), reason.From)
		dst = w.appendTypical(append(dst, `,"to":`...), reason.To)
		dst = append(dst, '}')
	}
	return append(dst, w.segments...)
}

// destination is the JSON from `to` up to the cause's text, which is the same for all who enter a segment.
func (w *Writer) destination(c *Change) []byte {
	key := destination{c.Slot, c.To}
	if text, known := w.destinations[key]; known {
		return text
	}
	name, model := []byte(null), 0
	if w.set != nil {
		model = w.set.Number
	}
	if w.set != nil && c.To != 0 {
		name = codec.AppendJSON(nil, w.set.Name(c.Segmentation, c.To))
	}
	text := fmt.Appendf(nil, `,"to":%s,"name":%s,"model":%d,"cause":"`, appendSegment(nil, c.To), name, model)
	w.destinations[key] = text
	return text
}

func (w *Writer) appendTypical(dst []byte, value float64) []byte {
	text, known := w.typicals[math.Float64bits(value)]
	if !known {
		text = appendFloat(nil, value)
		w.typicals[math.Float64bits(value)] = text
	}
	return append(dst, text...)
}

func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

func appendSegment(dst []byte, id assign.ID) []byte {
	if id == 0 {
		return append(dst, null...)
	}
	dst = strconv.AppendUint(append(dst, `"s`...), uint64(id), 10)
	return append(dst, '"')
}

func appendFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, null...)
	}
	return codec.AppendNumber(dst, value)
}
