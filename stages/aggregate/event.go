package aggregate

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"shoal/internal/wire"
	"shoal/stages/decode"
	"shoal/stages/formula"
)

// Event is a record reduced to what the features need:
//
//	source, time
//	for a versioned source: the id, whether it is a removal and, unless the id is empty, `updated` and its Position
//	if it feeds only some cells: a mask of those
//	unless a removal: a bit for each condition, the numbers, the texts
//
// Its Shares of the outcomes follow, and are kept with a version.
type Event []byte

const (
	eventHeader = 1 + 8
	// maskedBit, in an event's first byte, says that it has a mask. A spec has at most 64 sources.
	maskedBit = 0x80

	// MaxEventBytes bounds an event together with its user's id, so that it fits in a record of the shard topic.
	MaxEventBytes = 1_000_000 - 512<<10
)

// Position is where a record stands in its source. It decides between versions that `updated` does not.
type Position struct {
	// Partition is the record's, or NoPartition.
	Partition int32
	// Offset orders the records of one partition.
	Offset int64
	// Timestamp, in microseconds, orders those of different partitions. It is 0 if the record has none.
	Timestamp int64
}

// NoPartition is the partition of the records of files, whose Offset is their place among all the files.
const NoPartition = -1

// profileID makes all of a user's records in a profile source versions of one event.
var profileID = []byte(".")

// Valid reports whether e is long enough for Source and Time, and belongs to the plan.
func (p *Plan) Valid(e Event) bool { return len(e) >= eventHeader && e.Source() < len(p.sources) }

// Source is the position of the event's source in the spec.
func (e Event) Source() int { return int(e[0] &^ maskedBit) }

// Time is the event time. It is 0 for a removal that gives none.
func (e Event) Time() int64 { return int64(binary.LittleEndian.Uint64(e[1:])) }

// IsActivity reports whether e shows that time has passed. Labels, profiles and removals do not.
func (p *Plan) IsActivity(e Event) bool {
	src := p.sources[e.Source()]
	if !src.versioned || !src.timekeeps {
		return src.timekeeps
	}
	r := wire.NewReader(e[eventHeader:])
	r.Bytes()
	return r.Byte() == 0
}

// IsLabel reports whether e's source feeds a classifier's label.
func (p *Plan) IsLabel(e Event) bool { return p.sources[e.Source()].labelling }

// HappenedAt is Time, except that a removal happens no earlier than it was made, whatever time it gives.
// Unless the record gives both its event's time and that of its update, it was made when it was written.
func (p *Plan) HappenedAt(e Event) int64 {
	src := p.sources[e.Source()]
	if !src.versioned {
		return e.Time()
	}
	var v version
	if p.readVersion(&v, e) != nil || !v.removed {
		return e.Time()
	}
	if src.dated && v.time != 0 && v.updated != 0 {
		return max(v.time, v.updated)
	}
	return max(v.time, v.Timestamp)
}

// TakesEffectAt is Time, except that a profile's record with no time, such as a tombstone, takes effect when it was
// written. It is 0 if that is unknown too.
func (p *Plan) TakesEffectAt(e Event) int64 {
	if !p.sources[e.Source()].profile {
		return e.Time()
	}
	var v version
	if p.readVersion(&v, e) != nil {
		return e.Time()
	}
	return v.updated
}

// IsUndatedProfile reports whether e gives a user's attributes without saying since when they have held.
func (p *Plan) IsUndatedProfile(e Event) bool {
	return p.sources[e.Source()].profile && p.TakesEffectAt(e) == 0
}

// Pack appends the event for a record of the spec's i-th source. Its only error is a *decode.Reject.
func (p *Plan) Pack(dst []byte, i int, record *decode.Record, at Position) (Event, error) {
	src, env, start := p.sources[i], &record.Env, len(dst)
	v := version{id: record.ID, updated: record.Updated, time: record.Time, removed: record.Removed, Position: at}
	if src.profile {
		v.id, v.updated = profileID, cmp.Or(v.updated, v.time, at.Timestamp) // a tombstone has no time
	}
	dst = v.appendEvent(dst, src)
	if record.Removed {
		return dst, nil
	}
	dst = src.tester.AppendBits(dst, env)
	for _, program := range src.numbers.programs {
		value := program.Number(env)
		if program.Type() == formula.Time {
			value /= second // a time that becomes a feature reads as Unix seconds
		}
		dst = appendNumber(dst, value)
	}
	for _, program := range src.texts.programs {
		dst = wire.AppendBytes(dst, program.Text(env))
	}
	dst = p.appendOutcomes(dst, i, env)
	if len(dst)-start+len(record.User) > MaxEventBytes {
		detail := fmt.Sprintf("the texts that features read are over %d kB together", MaxEventBytes/1000)
		return dst[:start], &decode.Reject{Cause: decode.TooLarge, Detail: detail}
	}
	return dst, nil
}

// version is an event taken apart as far as its body.
type version struct {
	id            []byte
	updated, time int64
	removed       bool
	Position
	mask []byte // empty if it feeds every cell
	body []byte
	// entries, unless 0, is the least that the history's count of entries must be.
	entries int
}

// appendEvent puts the event together again.
func (v *version) appendEvent(dst []byte, src *source) []byte {
	first := byte(src.index)
	if len(v.mask) > 0 {
		first |= maskedBit
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, first), uint64(v.time))
	if src.versioned {
		dst = append(wire.AppendBytes(dst, v.id), flag(v.removed, 1))
	}
	if src.versioned && len(v.id) > 0 {
		dst = binary.AppendVarint(dst, v.updated-v.time)
		dst = binary.AppendVarint(dst, int64(v.Partition))
		dst = binary.AppendVarint(dst, v.Offset)
		dst = appendSpan(dst, v.Timestamp-v.time)
	}
	return append(append(dst, v.mask...), v.body...)
}

func (p *Plan) readVersion(v *version, e Event) error {
	src, r := p.sources[e.Source()], wire.NewReader(e[eventHeader:])
	*v = version{time: e.Time()}
	if src.versioned {
		v.id = r.Bytes()
		v.removed = r.Byte() != 0
	}
	if len(v.id) > 0 {
		v.updated = v.time + r.Int()
		v.Partition = int32(r.Int())
		v.Offset = r.Int()
		v.Timestamp = v.time + readSpan(&r)
	}
	if e[0]&maskedBit != 0 {
		v.mask = r.Take(src.maskBytes())
	}
	v.body = r.Rest()
	return r.Err()
}

func (s *source) maskBytes() int { return s.targets/8 + 1 }

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func hasBit(bits []byte, i int) bool { return bits[i>>3]&(1<<(i&7)) != 0 }

// inputs is an event's body, unpacked.
type inputs struct {
	source  *source
	time    int64
	mask    []byte
	met     []byte // a bit for each condition
	numbers []number
	texts   []string
	// rest is what follows the body.
	rest []byte
	// revocable says that the event has an id, so that a later version may take it back.
	revocable bool
	// twin, if set, is the version with the same time that this one replaces, or is replaced by.
	twin *inputs
}

func (in *inputs) read(src *source, v *version) error {
	in.source, in.time, in.mask = src, v.time, v.mask
	in.revocable, in.twin = len(v.id) > 0, nil
	r := wire.NewReader(v.body)
	in.met = r.Take(src.conditionBytes())
	in.numbers = in.numbers[:0]
	for range src.numbers.programs {
		in.numbers = append(in.numbers, readNumber(&r))
	}
	in.texts = in.texts[:0]
	for range src.texts.programs {
		in.texts = append(in.texts, wire.String(r.Bytes()))
	}
	in.rest = r.Rest()
	return r.Err()
}

// reaches reports whether the event's mask lets it feed a group or a cell.
func (in *inputs) reaches(target int) bool { return len(in.mask) == 0 || hasBit(in.mask, target) }

// feeds reports whether the event meets the cell's condition.
func (in *inputs) feeds(c *cell) bool {
	return (c.where == none || hasBit(in.met, c.where)) && in.reaches(c.target)
}
