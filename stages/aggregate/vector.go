package aggregate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"shoal/stages/feature"
	"shoal/stages/paged"
)

// vector holds the series of each value of a group's `by`.
type vector struct {
	table *paged.Table
	// oldest is no later than the period of any bucket.
	oldest int32
	// open are the entries that events have touched since the row was last settled. index finds them once they are many.
	open  []*series
	index map[string]*series
}

const (
	longestScan    = 8
	largestKeptMap = 1024
)

func (v *vector) reset() {
	v.table.Reset()
	v.oldest = math.MaxInt32
	v.closeEntries()
}

func (v *vector) closeEntries() {
	if len(v.open) > largestKeptMap {
		v.index = nil // clearing costs its capacity, which every later row would pay
	} else if len(v.open) > longestScan {
		clear(v.index)
	}
	v.open = v.open[:0]
}

func (v *vector) findOpen(key string) *series {
	if len(v.open) > longestScan {
		return v.index[key]
	}
	for _, s := range v.open {
		if s.key == key {
			return s
		}
	}
	return nil
}

// entry returns the series of one value of `by`. If that is not open, it opens it or returns nil.
func (r *Row) entry(g *group, key string, open bool) *series {
	v := r.groups[g.index].vector
	s := v.findOpen(key)
	if s != nil || !open {
		return s
	}
	s = r.work.series.take()
	s.key = r.work.keepText(key)
	s.stored, s.place = v.table.Get(key)
	s.stored = r.work.keep(s.stored) // storing another entry may move it
	s.buckets = r.readSeries(s.buckets[:0], g, s.stored)
	v.open = append(v.open, s)
	if len(v.open) > longestScan {
		if v.index == nil {
			v.index = map[string]*series{}
		}
		for _, unlisted := range v.open[len(v.index):] {
			v.index[unlisted.key] = unlisted
		}
	}
	return s
}

// storeEntries puts the open entries back in the table.
func (r *Row) storeEntries(g *group, v *vector) {
	for _, s := range v.open {
		r.packEdits(g, s)
		r.packed = r.appendSeries(r.packed[:0], g, s.buckets)
		if string(r.packed) == string(s.stored) {
			continue
		}
		if len(s.buckets) > 0 {
			v.oldest = min(v.oldest, g.period(&s.buckets[0]))
		}
		r.updateSums(g, s)
		v.table.Put(s.place, s.key, r.packed)
	}
	v.closeEntries()
}

// MaxEntries is the most values of one `by` that a feature keeps apart: those that sort first.
// The events of the rest count under OtherEntry.
const (
	MaxEntries = 200_000
	OtherEntry = "(other)"
)

type storedKey struct {
	key    string
	series []byte
	others []bucket // in place of a series, for OtherEntry
}

// readVectors derives the features of a view that has `by`.
func (r *Row) readVectors(v *view, w window) {
	g := v.group
	r.keys = r.keys[:0]
	for key, series := range r.groups[g.index].vector.table.All {
		r.keys = append(r.keys, storedKey{key: key, series: series})
	}
	slices.SortFunc(r.keys, func(a, b storedKey) int { return strings.Compare(a.key, b.key) })
	if len(r.keys) > MaxEntries {
		r.capKeys(g, w.oldest)
	}
	for _, read := range v.readings {
		if read.op.Reduce != nil {
			r.counts = r.appendEntries(r.counts[:0], g, read, w)
			r.values.Texts[read.column.Index] = read.op.Reduce(r.counts)
		} else {
			entries := &r.values.Vectors[read.column.Index]
			*entries = r.appendEntries((*entries)[:0], g, read, w)
		}
	}
}

func (r *Row) appendEntries(dst []feature.Entry, g *group, read *reading, w window) []feature.Entry {
	for _, stored := range r.keys {
		r.scanned = r.readSeries(append(r.scanned[:0], stored.others...), g, stored.series)
		if value, ok := r.entryValue(g, read, r.scanned, w); ok {
			dst = append(dst, feature.Entry{Key: stored.key, Value: value})
		}
	}
	return dst
}

// entryValue reads one entry of a vector, and reports whether the vector has it.
func (r *Row) entryValue(g *group, read *reading, buckets []bucket, w window) (float64, bool) {
	buckets = g.since(buckets, w.oldest)
	if len(buckets) == 0 {
		return 0, false
	}
	borrowed := r.work.mark()
	value := r.number(read, r.merge(g, buckets), w)
	r.work.release(borrowed)
	isCount := read.op.Total || read.op.Reduce != nil
	return value, !math.IsNaN(value) && (value != 0 || !isCount)
}

// capKeys gathers the keys beyond MaxEntries under one. Rows keep every key apart, and the limit applies only here,
// so neither the order of arrival nor an amendment can change which those are.
func (r *Row) capKeys(g *group, oldest int32) {
	var others []bucket
	kept := r.keys[:0]
	for _, stored := range r.keys {
		r.scanned = r.readSeries(r.scanned[:0], g, stored.series)
		buckets := g.since(r.scanned, oldest)
		switch {
		case len(buckets) == 0:
		case len(kept) < MaxEntries && stored.key != OtherEntry:
			kept = append(kept, stored)
		default:
			others = append(others, buckets...)
		}
	}
	slices.SortStableFunc(others, func(a, b bucket) int { return cmp.Compare(a.order, b.order) })
	at, _ := slices.BinarySearchFunc(kept, OtherEntry, func(stored storedKey, key string) int {
		return strings.Compare(stored.key, key)
	})
	r.keys = slices.Insert(kept, at, storedKey{key: OtherEntry, others: others})
}
