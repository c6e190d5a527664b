package aggregate

import (
	"math"
	"slices"

	"shoal/internal/wire"
	"shoal/stages/paged"
)

// ledger holds the history of each id of one versioned source, so that an amendment can be subtracted.
type ledger struct {
	source *source
	table  *paged.Table
	// oldest is no later than the day from which any id expires.
	oldest int64

	// latest lists the latest events that count, latest first. Every event later than its last entry is in it.
	// The event most often cancelled is the latest, and this finds the next without reading the whole table.
	latest []recentEvent
	// lost says that every event in latest has been removed.
	lost bool
	// stale lists the buckets that have stale cells, some more than once.
	stale []staleBucket
}

type recentEvent struct {
	time int64
	hash uint32 // of its id
}

type staleBucket struct {
	group *group
	open  *openBucket
}

const (
	// A table of up to cheapRescan pages notes only its latest event, and a larger one mostRecent.
	cheapRescan = 8
	mostRecent  = 8

	noDay = math.MaxInt32
)

func (l *ledger) reset() {
	l.table.Reset()
	l.oldest, l.lost = noDay, false
	l.latest, l.stale = l.latest[:0], l.stale[:0]
}

func (l *ledger) noteAdded(at int64, hash uint32) {
	if len(l.latest) == 0 || at >= l.latest[len(l.latest)-1].time {
		l.insertRecent(recentEvent{at, hash})
	}
}

func (l *ledger) insertRecent(e recentEvent) {
	room := 1
	if l.table.PageCount() > cheapRescan {
		room = mostRecent
	}
	at := 0
	for at < len(l.latest) && l.latest[at].time > e.time {
		at++
	}
	l.latest = slices.Insert(l.latest, at, e)
	l.latest = l.latest[:min(len(l.latest), room)]
}

func (l *ledger) noteRemoved(at int64, hash uint32) {
	if i := slices.Index(l.latest, recentEvent{at, hash}); i >= 0 {
		l.latest = slices.Delete(l.latest, i, i+1)
		l.lost = l.lost || len(l.latest) == 0
	}
}

// repair builds again what removed events have left unknown.
func (r *Row) repair(l *ledger) {
	if len(l.stale) == 0 && !l.lost {
		return
	}
	if l.lost || !r.refillFromRecent(l) {
		r.rescan(l)
	}
	for _, b := range l.stale {
		b.open.stale = b.open.stale[:0]
	}
	l.stale = l.stale[:0]
}

func (l *ledger) blankStaleCells() {
	for _, b := range l.stale {
		for _, c := range b.open.stale {
			end := c.at + c.width
			copy(b.open.slots[c.at:end], b.group.blank[c.at:end])
		}
	}
}

func (l *ledger) allStale(test func(c *cell, slots []float64) bool) bool {
	for _, b := range l.stale {
		for _, c := range b.open.stale {
			if !test(c, b.open.slots) {
				return false
			}
		}
	}
	return true
}

// refillFromRecent reports whether the latest events were enough to fill the stale cells.
func (r *Row) refillFromRecent(l *ledger) bool {
	if len(l.latest) == 0 || !l.allStale(func(c *cell, _ []float64) bool { return c.kind.prefersLate() }) {
		return false
	}
	l.blankStaleCells()
	floor := l.latest[len(l.latest)-1].time
	for i, recent := range l.latest {
		sameHash := func(other recentEvent) bool { return other.hash == recent.hash }
		if recent.time == floor || slices.ContainsFunc(l.latest[:i], sameHash) {
			continue
		}
		l.table.WithHash(recent.hash, func(id string, stored []byte) {
			v := r.countingVersion(l, id, stored)
			if v != nil && v.time > floor {
				r.refill(l, v)
			}
		})
	}
	return l.allStale(func(c *cell, slots []float64) bool { return !math.IsNaN(slots[c.at]) })
}

// rescan reads every id, to fill the stale cells and to find the latest events.
func (r *Row) rescan(l *ledger) {
	l.blankStaleCells()
	l.latest, l.lost = l.latest[:0], false
	for id, stored := range l.table.All {
		v := r.countingVersion(l, id, stored)
		if v == nil {
			continue
		}
		if len(l.latest) < mostRecent || v.time > l.latest[mostRecent-1].time {
			l.insertRecent(recentEvent{v.time, paged.Hash(id)})
		}
		if len(l.stale) > 0 {
			r.refill(l, v)
		}
	}
}

// countingVersion returns an id's winner, or nil if that is a removal.
func (r *Row) countingVersion(l *ledger, id string, stored []byte) *version {
	h := r.readHistory(l.source, wire.View(id), stored)
	if len(h.candidates) == 0 || h.winner().removed {
		return nil
	}
	return h.winner()
}

func (r *Row) refill(l *ledger, v *version) {
	r.pages.Fail(r.event.read(l.source, v))
	if r.pages.Err() == nil {
		r.apply(&r.event, refilling)
	}
}
