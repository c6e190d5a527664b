package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"shoal/internal/wire"
	"shoal/stages/decode"
	"shoal/stages/paged"
)

// history is what a row remembers of one id. The greatest `updated` wins. Among versions that share it, the later
// offset wins within a partition, and the later timestamp between partitions. Those two orders can disagree, so each
// partition's winner is kept as a candidate: the result is then the same in any order of arrival.
type history struct {
	// newest is the latest time that any version gave. If none gave one, as a removal need not,
	// it is the latest timestamp, and undated is set.
	newest     int64
	undated    bool
	updated    int64
	candidates []version
	// entries, unless 0, is at least the most entries of a list that have shared the id.
	entries int
}

// The bits of a stored history's first byte, and of each candidate's first number.
const (
	undatedBit    = 1
	updatedIsSpan = 2
	hasEntriesBit = 4

	removedBit    = 1
	hasMaskBit    = 2
	candidateBits = 2
)

// foldVersion enters a version in its id's history, and changes the buckets if the id has a new winner.
// It reports whether the version became a candidate.
func (r *Row) foldVersion(l *ledger, v *version) bool {
	id := wire.String(v.id)
	stored, place := l.table.Get(id)
	h := r.readHistory(l.source, v.id, stored)
	var before version
	counted := len(h.candidates) > 0
	if counted {
		before = *h.winner()
		counted = !before.removed
	}
	entered := h.enter(v)
	h.entries = max(h.entries, v.entries)
	r.candidates = h.candidates
	r.edit(h.newest)

	after := h.winner()
	switch {
	case !entered || counted && compareAcross(&before, after) == 0 && before.updated == after.updated:
	case counted && !after.removed:
		r.amend(l, &before, after)
	case counted:
		r.count(l, &before, retracting)
	case !after.removed:
		r.count(l, after, adding)
	}
	if !h.timeless() {
		l.oldest = min(l.oldest, h.lastDay(l.source))
	}
	r.packed = r.appendHistory(r.packed[:0], &h)
	l.table.Put(place, id, r.packed)
	return entered
}

// count makes a version start or stop counting.
func (r *Row) count(l *ledger, v *version, act action) {
	r.pages.Fail(r.event.read(l.source, v))
	if r.pages.Err() != nil {
		return
	}
	r.apply(&r.event, act)
	if act == adding {
		l.noteAdded(v.time, paged.Hash(wire.String(v.id)))
	} else {
		l.noteRemoved(v.time, paged.Hash(wire.String(v.id)))
	}
	r.observe(l.source, v, act)
}

// amend adds the new version before it retracts the old, so that an extreme that it equals or beats is never lost.
func (r *Row) amend(l *ledger, before, after *version) {
	if before.time != after.time {
		r.count(l, after, adding)
		r.count(l, before, retracting)
		return
	}
	r.pages.Fail(r.event.read(l.source, after))
	r.pages.Fail(r.other.read(l.source, before))
	if r.pages.Err() != nil {
		return
	}
	r.event.twin, r.other.twin = &r.other, &r.event
	r.apply(&r.event, adding)
	r.apply(&r.other, retracting)
	r.observe(l.source, after, adding)
	r.observe(l.source, before, retracting)
}

func (r *Row) observe(src *source, v *version, act action) {
	if r.Observe == nil {
		return
	}
	r.observed = v.appendEvent(r.observed[:0], src)
	if act == adding {
		r.Observe(r.observed, 1)
	} else {
		r.Observe(r.observed, -1)
	}
}

// enter reports whether the version became a candidate.
func (h *history) enter(v *version) bool {
	first := len(h.candidates) == 0
	dated := v.time != 0 || !v.removed
	switch {
	case dated && (first || h.undated):
		h.newest, h.undated = v.time, false
	case dated:
		h.newest = max(h.newest, v.time)
	case first || h.undated:
		h.newest, h.undated = max(h.newest, v.Timestamp), true
	}

	if !first && v.updated < h.updated {
		return false
	}
	if first || v.updated > h.updated {
		h.updated, h.candidates = v.updated, h.candidates[:0]
	}
	for i := range h.candidates {
		held := &h.candidates[i]
		if held.Partition != v.Partition {
			continue
		}
		if cmp.Or(cmp.Compare(v.Offset, held.Offset), compareContents(v, held)) <= 0 {
			return false
		}
		*held = *v
		return true
	}
	h.candidates = append(h.candidates, *v)
	return true
}

// timeless reports whether nothing says when the id may expire.
func (h *history) timeless() bool { return h.undated && h.newest == 0 }

// lastDay is the day from which the id expires. An update that dates an event back is remembered from its own day,
// since the version that it corrects may yet be sent again.
func (h *history) lastDay(src *source) int64 {
	if src.dated && h.updated != 0 {
		return DayOf(max(h.newest, h.updated))
	}
	return DayOf(h.newest)
}

// lastSent is the latest timestamp of the candidates.
func (h *history) lastSent() (timestamp int64) {
	for i := range h.candidates {
		timestamp = max(timestamp, h.candidates[i].Timestamp)
	}
	return timestamp
}

func (h *history) winner() *version {
	best := &h.candidates[0]
	for i := 1; i < len(h.candidates); i++ {
		if compareAcross(&h.candidates[i], best) > 0 {
			best = &h.candidates[i]
		}
	}
	return best
}

// compareAcross orders the candidates of different partitions. Timestamps are in milliseconds, so they can tie;
// a removal then wins, since it can only have followed what it removes.
func compareAcross(a, b *version) int {
	return cmp.Or(
		cmp.Compare(a.Timestamp, b.Timestamp),
		cmp.Compare(flag(a.removed, 1), flag(b.removed, 1)),
		cmp.Compare(a.Partition, b.Partition),
		cmp.Compare(a.Offset, b.Offset),
		compareContents(a, b),
	)
}

// compareContents orders the events of one record. One that feeds more cells wins, so that a record which is read
// again under an edited spec replaces what was carried over.
func compareContents(a, b *version) int {
	return cmp.Or(
		cmp.Compare(reach(a.mask), reach(b.mask)),
		cmp.Compare(flag(b.removed, 1), flag(a.removed, 1)),
		cmp.Compare(a.time, b.time),
		bytes.Compare(a.body, b.body),
	)
}

func reach(mask []byte) int {
	if len(mask) == 0 {
		return 1 << 30
	}
	targets := 0
	for _, some := range mask {
		targets += bits.OnesCount8(some)
	}
	return targets
}

// readHistory unpacks a ledger's value, which may be empty. The result is valid until the next call.
func (r *Row) readHistory(src *source, id, stored []byte) history {
	h := history{candidates: r.candidates[:0]}
	if len(stored) == 0 {
		return h
	}
	reader := wire.NewReader(stored)
	flags := reader.Byte()
	h.newest, h.undated = r.readTime(&reader), flags&undatedBit != 0
	if flags&updatedIsSpan != 0 {
		h.updated = h.newest + readSpan(&reader)
	} else {
		h.updated = reader.Int()
	}
	if flags&hasEntriesBit != 0 {
		h.entries = int(min(reader.Uint(), decode.MaxEntries))
	}
	for reader.Len() > 0 || len(h.candidates) == 0 {
		first := reader.Uint()
		v := version{id: id, updated: h.updated, removed: first&removedBit != 0}
		v.Partition = int32(first>>candidateBits) + NoPartition
		v.Offset = reader.Int()
		v.Timestamp = readNear(&reader, h.newest)
		v.time = readNear(&reader, h.newest)
		if first&hasMaskBit != 0 {
			v.mask = reader.Take(src.maskBytes())
		}
		v.body = reader.Bytes()
		h.candidates = append(h.candidates, v)
	}
	r.candidates = h.candidates
	r.pages.Fail(reader.Err())
	return h
}

func (r *Row) appendHistory(dst []byte, h *history) []byte {
	// `updated` is a time near the event's, or else any number.
	const near = 10 * 365 * Day
	isSpan := h.updated > h.newest-near && h.updated < h.newest+near
	dst = append(dst, flag(h.undated, undatedBit)|flag(isSpan, updatedIsSpan)|flag(h.entries > 0, hasEntriesBit))
	dst = r.appendTime(dst, h.newest)
	if isSpan {
		dst = appendSpan(dst, h.updated-h.newest)
	} else {
		dst = binary.AppendVarint(dst, h.updated)
	}
	if h.entries > 0 {
		dst = binary.AppendUvarint(dst, uint64(h.entries))
	}
	for i := range h.candidates {
		v := &h.candidates[i]
		flags := flag(v.removed, removedBit) | flag(len(v.mask) > 0, hasMaskBit)
		dst = binary.AppendUvarint(dst, uint64(uint32(v.Partition-NoPartition))<<candidateBits|uint64(flags))
		dst = binary.AppendVarint(dst, v.Offset)
		dst = appendNear(dst, v.Timestamp, h.newest)
		dst = appendNear(dst, v.time, h.newest)
		dst = wire.AppendBytes(append(dst, v.mask...), v.body)
	}
	return dst
}

// noSpan is a span of no microseconds, which appendSpan would write as no days.
const noSpan = 3

// appendNear stores a time that is either 0 or likely to be near another.
func appendNear(dst []byte, at, other int64) []byte {
	if at == 0 {
		return append(dst, noSpan)
	}
	return appendSpan(dst, at-other)
}

func readNear(r *wire.Reader, other int64) int64 {
	tagged := r.Uint()
	if tagged == noSpan {
		return 0
	}
	return other + spanOf(tagged)
}
