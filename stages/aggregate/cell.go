package aggregate

import "math"

// A cell is one accumulator. Every kind combines commutatively, so arrival order cannot matter.
type cell struct {
	kind     cellKind
	where    int // index of the source's condition, or none
	input    int // index of the source's number or text, or none
	halfLife float64
	state    *State
	at       int // first slot in a bucket
}

const none = -1

type cellKind uint8

const (
	counting cellKind = iota // events, or those that have the input
	seen                     // 1 in a period with an event; periods add up
	summing                  // in ten-thousandths
	least
	greatest
	earliest
	latest
	firstNumber // these and the next have a time slot, then a value slot
	lastNumber
	firstText
	lastText
	decaying // the sum as it stood at its latest event
	decayingCount
	summarising // an operation's own state, fed numbers
	summarisingText
)

// A slot is one float64 of a bucket. Its type decides how it is stored.
type slotType uint8

const (
	countSlot slotType = iota
	scaledSlot
	numberSlot
	timeSlot
	textSlot // an index into the row's texts
)

var slotsOf = [...][]slotType{
	counting: {countSlot}, seen: {countSlot}, summing: {scaledSlot},
	least: {numberSlot}, greatest: {numberSlot}, earliest: {timeSlot}, latest: {timeSlot},
	firstNumber: {timeSlot, numberSlot}, lastNumber: {timeSlot, numberSlot},
	firstText: {timeSlot, textSlot}, lastText: {timeSlot, textSlot},
	decaying: {timeSlot, numberSlot}, decayingCount: {timeSlot, numberSlot},
	summarising: {textSlot}, summarisingText: {textSlot},
}

func (t slotType) blank() float64 {
	if t == countSlot || t == scaledSlot {
		return 0
	}
	return math.NaN()
}

// combine joins a and, for the kinds with two slots, b to a cell that does not just add up. It serves an event and another
// period's bucket alike. The comparisons are negated so that a blank (NaN) slot always loses.
func (r *Row) combine(c *cell, slots []float64, a, b float64) {
	held := &slots[c.at]
	switch c.kind {
	case least, earliest:
		if !(*held <= a) {
			*held = a
		}
	case greatest, latest:
		if !(*held >= a) {
			*held = a
		}
	case firstNumber, firstText:
		if !(*held <= a) || *held == a && r.less(c, b, slots[c.at+1]) {
			*held, slots[c.at+1] = a, b
		}
	case lastNumber, lastText:
		if !(*held >= a) || *held == a && r.less(c, slots[c.at+1], b) {
			*held, slots[c.at+1] = a, b
		}
	case decaying, decayingCount:
		switch sum := &slots[c.at+1]; {
		case math.IsNaN(*held):
			*held, *sum = a, b
		case a > *held:
			*held, *sum = a, *sum*c.decay(a-*held)+b
		default:
			*sum += b * c.decay(*held-a)
		}
	}
}

func (c *cell) decay(age float64) float64 { return math.Exp2(-age / c.halfLife) }

// less breaks a tie in time by value.
func (r *Row) less(c *cell, a, b float64) bool {
	if c.kind == firstText || c.kind == lastText {
		return r.texts[int(a)] < r.texts[int(b)]
	}
	return a < b
}

// merge adds another period's bucket to slots.
func (r *Row) merge(g *group, slots, other []float64) {
	for _, at := range g.summed {
		slots[at] += other[at]
	}
	for i := range g.unsummed {
		c := &g.unsummed[i]
		if a := other[c.at]; !math.IsNaN(a) {
			r.combine(c, slots, a, other[c.at+len(slotsOf[c.kind])-1])
		}
	}
}
