package aggregate

import (
	"encoding/binary"

	"shoal/internal/wire"
	"shoal/stages/paged"
)

// A row's share of its head is:
//
//	flags, the origin, and the latest activity if there is any
//	for each group, its series unless it has `by`; any table and its oldest period; any archive's digests
//	for each versioned source, its table, its oldest day and its latest events
//	the sums of projections
//	if the row has no shard, its parts
const (
	hasLastBit  = 1
	hasPartsBit = 2
)

// Load replaces the row's contents with state that holds all its own parts. Empty state is a new user.
func (r *Row) Load(state []byte) error { return r.Open(nil, nil, state) }

// Open is Load for a user whose parts are in a shard. Parts that the state holds itself are moved there.
func (r *Row) Open(shard *paged.Shard, user, state []byte) error {
	r.reset(shard, user)
	if len(state) == 0 {
		return nil
	}
	reader := wire.NewReader(state)
	flags := reader.Byte()
	r.origin, r.begun = reader.Int(), true
	if flags&hasLastBit != 0 {
		r.last = r.readTime(&reader)
	}
	for _, g := range r.plan.groups {
		r.readGroup(&reader, g)
	}
	for _, l := range r.ledgers {
		if l != nil {
			r.readLedger(&reader, l)
		}
	}
	r.readSums(&reader)
	r.changed = r.pages.Read(&reader)
	r.pages.Fail(reader.Err())
	return r.pages.Err()
}

func (r *Row) readGroup(reader *wire.Reader, g *group) {
	state := &r.groups[g.index]
	if !g.keyed() {
		state.buckets = r.readSeries(state.buckets, g, reader.Bytes())
	}
	if state.vector == nil {
		return
	}
	state.vector.table.Read(reader)
	if state.vector.table.Empty() {
		return
	}
	state.vector.oldest = int32(periodNear(r.origin, g.unit) + reader.Int())
	if g.archived {
		r.readArchive(reader, g, &state.archive)
	}
}

func (r *Row) readLedger(reader *wire.Reader, l *ledger) {
	l.table.Read(reader)
	if l.table.Empty() {
		return
	}
	l.oldest = r.origin + reader.Int()
	previous := r.origin * Day
	for range reader.Count() {
		previous += readSpan(reader)
		hash := reader.Take(4)
		if len(hash) == 4 {
			l.latest = append(l.latest, recentEvent{previous, binary.LittleEndian.Uint32(hash)})
		}
	}
}

// Append stores the row's share of its head. It appends nothing if the row is empty.
func (r *Row) Append(dst []byte) ([]byte, error) {
	r.settle()
	empty, inParts := r.extent()
	if empty || r.pages.Err() != nil {
		return dst, r.pages.Err()
	}
	dst = append(dst, flag(r.last != NoTime, hasLastBit)|flag(inParts, hasPartsBit))
	dst = binary.AppendVarint(dst, r.origin)
	if r.last != NoTime {
		dst = r.appendTime(dst, r.last)
	}
	for _, g := range r.plan.groups {
		dst = r.appendGroup(dst, g)
	}
	for _, l := range r.ledgers {
		if l != nil {
			dst = r.appendLedger(dst, l)
		}
	}
	return r.pages.Append(r.appendSums(dst)), nil
}

// extent reports whether the row holds nothing, and whether it has parts.
func (r *Row) extent() (empty, inParts bool) {
	empty = true
	for i := range r.groups {
		empty = empty && len(r.groups[i].buckets) == 0
	}
	for _, table := range r.tables {
		empty = empty && table.Empty()
		inParts = inParts || table.PageCount() > 0
	}
	return empty, inParts
}

func (r *Row) appendGroup(dst []byte, g *group) []byte {
	state := &r.groups[g.index]
	if !g.keyed() {
		r.packed = r.appendSeries(r.packed[:0], g, state.buckets)
		dst = wire.AppendBytes(dst, r.packed)
	}
	if state.vector == nil {
		return dst
	}
	dst = state.vector.table.Append(dst)
	if state.vector.table.Empty() {
		return dst
	}
	dst = binary.AppendVarint(dst, int64(state.vector.oldest)-periodNear(r.origin, g.unit))
	if g.archived {
		dst = r.appendArchive(dst, g, &state.archive)
	}
	return dst
}

func (r *Row) appendLedger(dst []byte, l *ledger) []byte {
	dst = l.table.Append(dst)
	if l.table.Empty() {
		return dst
	}
	dst = binary.AppendVarint(dst, l.oldest-r.origin)
	dst = binary.AppendUvarint(dst, uint64(len(l.latest)))
	previous := r.origin * Day
	for _, recent := range l.latest {
		dst = binary.LittleEndian.AppendUint32(appendSpan(dst, recent.time-previous), recent.hash)
		previous = recent.time
	}
	return dst
}

// HasParts reports whether a row's stored state goes on beyond its head.
func HasParts(state []byte) bool { return len(state) > 0 && state[0]&hasPartsBit != 0 }

// CopyTo replaces the contents of another row of the plan, whose Append then gives state that needs no shard.
func (r *Row) CopyTo(other *Row) error {
	r.settle()
	other.reset(nil, nil)
	other.origin, other.begun, other.last = r.origin, r.begun, r.last
	for _, g := range r.plan.groups {
		from, to := &r.groups[g.index], &other.groups[g.index]
		for _, b := range from.buckets {
			to.buckets = append(to.buckets, bucket{order: b.order, packed: other.work.keep(b.packed)})
		}
		if from.vector != nil {
			to.vector.oldest = from.vector.oldest
			to.archive.boundary = from.archive.boundary
		}
	}
	for i, l := range r.ledgers {
		if l != nil {
			other.ledgers[i].oldest = l.oldest
			other.ledgers[i].latest = append(other.ledgers[i].latest, l.latest...)
		}
	}
	for i, table := range r.tables {
		for key, value := range table.All {
			other.tables[i].Put(paged.Place{}, key, value)
		}
	}
	return r.pages.Err()
}
