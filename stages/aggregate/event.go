package aggregate

import (
	"encoding/binary"

	"shoal/stages/decode"
	"shoal/stages/formula"
	"shoal/stages/wire"
)

// Event is a record reduced to what the features need:
//
//	source, time
//	with `id`: the id and, unless it is empty, updated, order and whether it is a removal
//	unless a removal: a bit for each condition, the numbers, the texts
type Event []byte

const eventHeader = 1 + 8

// Valid reports whether e is long enough for Source and Time, and belongs to the plan.
func (p *Plan) Valid(e Event) bool { return len(e) >= eventHeader && e.Source() < len(p.sources) }

// Source is the position of the event's source in the spec.
func (e Event) Source() int { return int(e[0]) }

// Time is the event time.
func (e Event) Time() int64 { return int64(binary.LittleEndian.Uint64(e[1:])) }

// IsActivity reports whether e shows that time has passed. Labels and removals do not.
func (p *Plan) IsActivity(e Event) bool {
	src := p.sources[e.Source()]
	if src.versioned {
		r := wire.NewReader(e[eventHeader:])
		return src.activity && !readVersion(&r).removed
	}
	return src.activity
}

// IsLabel reports whether e's source feeds a classifier's label.
func (p *Plan) IsLabel(e Event) bool { return p.sources[e.Source()].labelling }

// Pack appends the event for a record of the spec's i-th source. Among versions of one id
// that are equally recent, the highest order wins: pass the record's offset or line.
func (p *Plan) Pack(dst []byte, i int, record *decode.Record, order int64) []byte {
	src, env := p.sources[i], &record.Env
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(i)), uint64(record.Time))
	if src.versioned {
		dst = wire.AppendBytes(dst, record.ID)
		if len(record.ID) > 0 {
			dst = binary.AppendVarint(binary.AppendVarint(dst, record.Updated), order)
		}
		if record.Removed {
			return append(dst, 1)
		}
		dst = append(dst, 0)
	}
	dst = src.tester.AppendBits(dst, env)
	for _, number := range src.numbers.programs {
		value := number.Number(env)
		if number.Type() == formula.Time {
			value /= second // a time that becomes a feature reads as Unix seconds
		}
		dst = appendNumber(dst, value)
	}
	for _, text := range src.texts.programs {
		dst = wire.AppendBytes(dst, text.Text(env))
	}
	return dst
}

// version is what decides between the records of one id.
type version struct {
	id             []byte
	updated, order int64
	removed        bool
}

func readVersion(r *wire.Reader) (v version) {
	if v.id = r.Bytes(); len(v.id) > 0 {
		v.updated, v.order = r.Int(), r.Int()
	}
	v.removed = r.Byte() != 0
	return v
}
