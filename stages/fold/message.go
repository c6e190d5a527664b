package fold

import (
	"encoding/json"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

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
	return strconv.AppendUint(append(strconv.AppendInt(dst, version, 10), '-'), xxhash.Sum64(user), 16)
}

// AppendChange appends the Message for one of the last Result's changes. A first assignment
// writes one for every user, so this goes without reflection.
func (f *Folder) AppendChange(dst []byte, c *Change) []byte {
	r := &f.result
	dst = AppendID(append(dst, `{"id":"`...), r.User, c.Version)
	dst = appendString(append(dst, `","user":`...), wire.String(r.User))
	dst = strconv.AppendInt(append(dst, `,"version":`...), c.Version, 10)
	dst = time.UnixMicro(r.At).UTC().AppendFormat(append(dst, `,"at":"`...), time.RFC3339Nano)
	dst = appendString(append(dst, `","segmentation":`...), c.Segmentation)
	dst = appendSegment(append(dst, `,"from":`...), c.From)
	dst = appendSegment(append(dst, `,"to":`...), c.To)
	dst = append(append(dst, `,"name":`...), f.quotedName(c)...)
	model := 0
	if f.set != nil {
		model = f.set.Number
	}
	dst = strconv.AppendInt(append(dst, `,"model":`...), int64(model), 10)
	dst = append(append(append(dst, `,"cause":"`...), c.Cause...), `","why":[`...)
	if c.To != 0 && c.From != c.To && f.assigner != nil {
		f.reasons = f.assigner.Why(f.reasons[:0], c.Slot, r.values, c.From, c.To)
		for _, reason := range f.reasons {
			dst = appendString(append(separate(dst), `{"feature":`...), reason.Feature)
			dst = appendFloat(append(dst, `,"value":`...), reason.Value)
			dst = appendFloat(append(dst, `,"from":`...), reason.From)
			dst = append(appendFloat(append(dst, `,"to":`...), reason.To), '}')
		}
	}
	dst = append(dst, `],"segments":{`...)
	for slot, id := range r.Segments {
		if id != 0 {
			dst = appendSegment(append(appendString(separate(dst), f.slots[slot]), ':'), id)
		}
	}
	return append(dst, "}}"...)
}

var null = []byte("null")

func (f *Folder) quotedName(c *Change) []byte {
	if c.To == 0 || f.set == nil {
		return null
	}
	key := segment{c.Slot, c.To}
	name, ok := f.names[key]
	if !ok {
		name = appendString(nil, f.set.Name(c.Segmentation, c.To))
		f.names[key] = name
	}
	return name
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
	switch size := math.Abs(value); {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return append(dst, null...)
	case size < 1e15 && value == float64(int64(value)):
		return strconv.AppendInt(dst, int64(value), 10)
	case size < 1e15 && size > 1e-6:
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	default:
		return strconv.AppendFloat(dst, value, 'e', -1, 64)
	}
}

func appendString(dst []byte, text string) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' || b >= utf8.RuneSelf {
			quoted, _ := json.Marshal(text) // a string always marshals
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}
