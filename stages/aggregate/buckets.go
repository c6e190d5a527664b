package aggregate

import (
	"cmp"
	"slices"
	"strings"
)

type bucketKey struct {
	by     string
	period int32
}

func (k bucketKey) compare(other bucketKey) int {
	if order := strings.Compare(k.by, other.by); order != 0 {
		return order
	}
	return cmp.Compare(k.period, other.period)
}

type bucket struct {
	bucketKey
	at int // first slot
}

// buckets holds one group's state in one row. A stored row's buckets are sorted; new ones follow
// unsorted, and are indexed once they are many, so that a huge user costs n log n.
type buckets struct {
	list   []bucket
	fresh  []bucket // sort's workspace
	slots  []float64
	sorted int
	recent map[bucketKey]int
}

const (
	longestScan    = 24
	largestKeptMap = 1024
)

func (b *buckets) reset() {
	b.list, b.slots = b.list[:0], b.slots[:0]
	b.markSorted()
}

func (b *buckets) markSorted() {
	b.sorted = len(b.list)
	if len(b.recent) > largestKeptMap {
		b.recent = nil // clearing costs its capacity, which every later row would pay
	} else if len(b.recent) > 0 {
		clear(b.recent)
	}
}

// sort merges the new buckets into the stored ones, from the back.
func (b *buckets) sort() {
	if b.sorted == len(b.list) {
		return
	}
	b.fresh = append(b.fresh[:0], b.list[b.sorted:]...)
	slices.SortFunc(b.fresh, func(x, y bucket) int { return x.compare(y.bucketKey) })
	end := b.sorted
	for i, next := range slices.Backward(b.fresh) {
		at, _ := slices.BinarySearchFunc(b.list[:end], next.bucketKey, bucket.compare)
		copy(b.list[at+i+1:], b.list[at:end])
		b.list[at+i], end = next, at
	}
	b.markSorted()
}

func (b *buckets) slotsAt(g *group, at int) []float64 { return b.slots[at : at+len(g.blank)] }

func (b *buckets) add(g *group, key bucketKey) []float64 {
	at := len(b.slots)
	b.list, b.slots = append(b.list, bucket{key, at}), append(b.slots, g.blank...)
	return b.slots[at:]
}

// find returns the slots of key's bucket, adding the bucket if it is new.
func (b *buckets) find(g *group, key bucketKey) []float64 {
	scanFrom := 0
	if b.sorted > longestScan {
		scanFrom = b.sorted
		if i, ok := slices.BinarySearchFunc(b.list[:b.sorted], key, bucket.compare); ok {
			return b.slotsAt(g, b.list[i].at)
		}
	}
	scanTo := min(len(b.list), b.sorted+longestScan)
	for i := scanFrom; i < scanTo; i++ {
		if held := &b.list[i]; held.period == key.period && held.by == key.by {
			return b.slotsAt(g, held.at)
		}
	}
	if len(b.list) >= b.sorted+longestScan {
		if at, ok := b.recent[key]; ok {
			return b.slotsAt(g, at)
		}
		if b.recent == nil {
			b.recent = map[bucketKey]int{}
		}
		b.recent[key] = len(b.slots)
	}
	return b.add(g, key)
}
