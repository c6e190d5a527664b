package fold

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/codec"
	"shoal/stages/assign"
	"shoal/stages/wire"
)

// Message is the JSON value of a record in the changes topic, for reading. AppendChange writes it.
type Message struct {
	ID           string            `json:"id"`
	User         string            `json:"user"`
	Version      int64             `json:"version"`
	At           time.Time         `json:"at"`
	Segmentation string            `json:"segmentation"`
	From         *string           `json:"from"`
	To           *string           `json:"to"`
	Name         *string           `json:"name"`
	Model        int               `json:"model"`
	Cause        Cause             `json:"cause"`
	Why          []Why             `json:"why"`
	Segments     map[string]string `json:"segments"`
}

// Why is a feature that decided a move: the user's value and both segments' typical values.
type Why struct {
	Feature string   `json:"feature"`
	Value   *float64 `json:"value"`
	From    *float64 `json:"from"`
	To      *float64 `json:"to"`
}

// AppendID appends the id that identifies a repeat of a user's record.
func AppendID(dst, user []byte, version int64) []byte {
	return appendIDEnding(strconv.AppendInt(dst, version, 10), user)
}

func appendIDEnding(dst, user []byte) []byte {
	return strconv.AppendUint(append(dst, '-'), xxhash.Sum64(user), 16)
}

// AppendChange appends the Message for one of the last Result's changes. A first assignment
// writes one for every user, so this goes without reflection.
func (f *Folder) AppendChange(dst []byte, c *Change) []byte {
	r := &f.result
	if len(f.text.user) == 0 {
		f.text.write(r, f.slots)
	}
	dst = append(dst, `{"id":"`...)
	id := len(dst)
	dst = strconv.AppendInt(dst, c.Version, 10)
	version := dst[id:]
	dst = append(append(append(dst, f.text.user...), version...), f.text.at...)
	dst = appendSegment(append(codec.AppendJSON(dst, c.Segmentation), `,"from":`...), c.From)
	dst = append(append(append(dst, f.destination(c)...), c.Cause...), `","why":[`...)
	if c.To != 0 && c.From != c.To && f.assigner != nil {
		f.reasons = f.assigner.Why(f.reasons[:0], c.Slot, r.values, c.From, c.To)
		for _, reason := range f.reasons {
			dst = codec.AppendJSON(append(separate(dst), `{"feature":`...), reason.Feature)
			dst = appendFloat(append(dst, `,"value":`...), reason.Value)
			dst = f.appendTypical(append(dst, `,"from":`...), reason.From)
			dst = append(f.appendTypical(append(dst, `,"to":`...), reason.To), '}')
		}
	}
	return append(dst, f.text.segments...)
}

// userText holds the stretches of JSON that all of a Result's changes share.
type userText struct{ user, at, segments []byte }

func (t *userText) write(r *Result, slots []string) {
	t.user = append(codec.AppendJSON(append(appendIDEnding(t.user, r.User), `","user":`...), wire.String(r.User)), `,"version":`...)
	t.at = append(time.UnixMicro(r.At).UTC().AppendFormat(append(t.at[:0], `,"at":"`...), time.RFC3339Nano), `","segmentation":`...)
	t.segments = append(t.segments[:0], `],"segments":{`...)
	for slot, id := range r.Segments {
		if id != 0 {
			t.segments = appendSegment(append(codec.AppendJSON(separate(t.segments), slots[slot]), ':'), id)
		}
	}
	t.segments = append(t.segments, "}}"...)
}

var null = []byte("null")

// destination is the JSON from `to` up to the cause's text, which is the same for all who enter a segment.
func (f *Folder) destination(c *Change) []byte {
	key := segment{c.Slot, c.To}
	text, known := f.destinations[key]
	if known {
		return text
	}
	name, model := null, 0
	if f.set != nil {
		if model = f.set.Number; c.To != 0 {
			name = codec.AppendJSON(nil, f.set.Name(c.Segmentation, c.To))
		}
	}
	text = fmt.Appendf(appendSegment([]byte(`,"to":`), c.To), `,"name":%s,"model":%d,"cause":"`, name, model)
	f.destinations[key] = text
	return text
}

// appendTypical formats each of a model's numbers once.
func (f *Folder) appendTypical(dst []byte, value float64) []byte {
	text, known := f.typicals[math.Float64bits(value)]
	if !known {
		text = appendFloat(nil, value)
		f.typicals[math.Float64bits(value)] = text
	}
	return append(dst, text...)
}

type segment struct {
	slot int
	id   assign.ID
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
	return append(strconv.AppendUint(append(dst, `"s`...), uint64(id), 10), '"')
}

func appendFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, null...)
	}
	return codec.AppendNumber(dst, value)
}
