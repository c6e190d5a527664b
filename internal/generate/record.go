package generate

import (
	"strconv"
	"time"
)

// record writes JSON objects one after another into chunks that it never reuses.
// No generated text needs escaping.
type record struct {
	bytes      []byte
	start      int
	key0, key1 int
}

// begin starts an object with its user, who is also the Kafka key.
func (r *record) begin(field string, name func([]byte, int) []byte, user int) {
	const chunk, longest = 64 << 10, 512
	if cap(r.bytes)-len(r.bytes) < longest {
		r.bytes = make([]byte, 0, chunk)
	}
	r.start = len(r.bytes)
	r.bytes = append(append(append(r.bytes, `{"`...), field...), `":"`...)
	r.key0 = len(r.bytes)
	r.bytes = name(r.bytes, user)
	r.key1 = len(r.bytes)
	r.bytes = append(r.bytes, '"')
}

func (r *record) field(name string) []byte {
	return append(append(append(r.bytes, `,"`...), name...), `":`...)
}

func (r *record) text(name, value string) {
	r.bytes = append(append(append(r.field(name), '"'), value...), '"')
}

// id writes a text such as "b-17".
func (r *record) id(name, prefix string, number int64) {
	r.bytes = append(strconv.AppendInt(append(append(r.field(name), '"'), prefix...), number, 10), '"')
}

func (r *record) integer(name string, value int) {
	r.bytes = strconv.AppendInt(r.field(name), int64(value), 10)
}

// decimal writes a value that is not negative, to two places.
func (r *record) decimal(name string, value float64) {
	cents := int(value*100 + 0.5)
	r.integer(name, cents/100)
	r.bytes = append(r.bytes, '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

func (r *record) time(name string, t time.Time, layout string) {
	r.bytes = append(t.AppendFormat(append(r.field(name), '"'), layout), '"')
}

func (r *record) end(topic string) Event {
	r.bytes = append(r.bytes, '}')
	end := len(r.bytes)
	return Event{Topic: topic, Key: r.bytes[r.key0:r.key1:r.key1], Value: r.bytes[r.start:end:end]}
}

// numbered names users by a prefix and a number counted from first.
func numbered(prefix string, first int64) func([]byte, int) []byte {
	return func(dst []byte, user int) []byte {
		return strconv.AppendInt(append(dst, prefix...), first+int64(user), 10)
	}
}
