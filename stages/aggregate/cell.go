package aggregate

import (
	"cmp"
	"math"
	"strings"
)

// accumulator says what a cell gathers. Features that need the same one share a cell.
type accumulator struct {
	kind     cellKind
	where    int // index of the source's condition, or none
	input    int // index of the source's number or text, or none
	state    int // index of the plan's State, or none
	halfLife float64
}

// A cell is an accumulator's place in an unpacked bucket, which is a row of float64 slots.
type cell struct {
	accumulator
	at, width int // its slots
	// ties, unless none, is the slot that counts the events which share an extreme, so that removing one of
	// several needs no rescan.
	ties   int
	target int // its bit in an event's mask
}

const none = -1

type cellKind uint8

// The kinds of cell, and what their slots hold.
const (
	counting        cellKind = iota // events, or those that have the input
	seen                            // events; in a window, the periods that have any, and the latest of them
	summing                         // ten-thousandths, or a reference to a wide sum
	least                           // a number
	greatest                        // a number
	earliest                        // a time
	latest                          // a time
	firstNumber                     // a time and a number
	lastNumber                      // a time and a number
	firstText                       // a time and an index of the row's texts
	lastText                        // a time and an index of the row's texts
	decaying                        // a time, and the sum as it stood then
	decayingCount                   // a time, and the count as it stood then
	summarising                     // an index of the row's states, which numbers feed
	summarisingText                 // the same, fed by texts
)

func (k cellKind) blankSlots() []float64 {
	switch k {
	case counting, summing:
		return []float64{0}
	case seen:
		return []float64{0, math.NaN()}
	case least, greatest, earliest, latest, summarising, summarisingText:
		return []float64{math.NaN()}
	default:
		return []float64{math.NaN(), math.NaN()}
	}
}

// direction is 1 for a kind that keeps the greatest of something, -1 for the least, and otherwise 0.
func (k cellKind) direction() int {
	switch k {
	case greatest, latest, lastNumber, lastText:
		return 1
	case least, earliest, firstNumber, firstText:
		return -1
	default:
		return 0
	}
}

// prefersLate reports whether only the latest events decide the cell.
func (k cellKind) prefersLate() bool { return k == latest || k == lastNumber || k == lastText }

func (k cellKind) readsText() bool { return k == firstText || k == lastText || k == summarisingText }

// extreme is a candidate for a cell that has a direction. rank is a number or a time, and the rest breaks ties in time.
type extreme struct {
	rank, number float64
	text         string
}

// compare is positive if x beats what the cell holds, and 0 if it is the same.
func (w *workspace) compare(c *cell, slots []float64, x extreme) int {
	held := slots[c.at]
	switch {
	case x.rank > held:
		return c.kind.direction()
	case x.rank < held:
		return -c.kind.direction()
	case math.IsNaN(held):
		return 1
	case c.kind == firstNumber || c.kind == lastNumber:
		return c.kind.direction() * cmp.Compare(x.number, slots[c.at+1])
	case c.kind == firstText || c.kind == lastText:
		return c.kind.direction() * strings.Compare(x.text, w.text(slots[c.at+1]))
	}
	return 0
}

// offer gives the cell a candidate that some events share, and reports whether it is the new extreme.
func (w *workspace) offer(c *cell, slots []float64, x extreme, events float64) bool {
	order := w.compare(c, slots, x)
	if order == 0 && c.ties != none {
		slots[c.ties] += events
	}
	if order <= 0 {
		return false
	}
	slots[c.at] = x.rank
	switch c.kind {
	case firstNumber, lastNumber:
		slots[c.at+1] = x.number
	case firstText, lastText:
		if math.IsNaN(slots[c.at+1]) {
			slots[c.at+1] = float64(len(w.texts))
			w.texts = append(w.texts, "")
		}
		w.texts[int(slots[c.at+1])] = x.text
	}
	if c.ties != none {
		slots[c.ties] = events
	}
	return true
}

// withdraw takes back a candidate, and reports false if that leaves the extreme unknown.
func (w *workspace) withdraw(c *cell, slots []float64, x extreme) bool {
	if w.compare(c, slots, x) != 0 {
		return true
	}
	slots[c.ties]--
	return slots[c.ties] > 0
}

func (c *cell) decay(age float64) float64 { return math.Exp2(-age / c.halfLife) }

// addDecaying adds an amount as it stood at a time.
func (c *cell) addDecaying(slots []float64, at, amount float64) {
	since, sum := &slots[c.at], &slots[c.at+1]
	switch {
	case math.IsNaN(*since):
		*since, *sum = at, amount
	case at > *since:
		*since, *sum = at, *sum*c.decay(at-*since)+amount
	default:
		*sum += amount * c.decay(*since-at)
	}
}

// mostCancellation is how many times greater than the remainder an amount may be, and still be subtracted
// from a rounded sum. Beyond it, too few of the remainder's digits are right.
const mostCancellation = 1 << 10

// subtractDecaying undoes addDecaying, and reports false if the result cannot be trusted.
func (c *cell) subtractDecaying(slots []float64, at, amount float64) bool {
	amount *= c.decay(slots[c.at] - at)
	slots[c.at+1] -= amount
	rest := math.Abs(slots[c.at+1])
	return rest*mostCancellation > math.Abs(amount) && !math.IsInf(rest, 0) || amount == 0
}
