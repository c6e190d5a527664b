package aggregate

import (
	"encoding/binary"
	"math"

	"shoal/internal/wire"
	"shoal/stages/exact"
)

// A sum is exact, so it is the same in any order and an amendment leaves no trace. Its slot holds a whole number of
// ten-thousandths while that is below largestExact, as money does. Any other sum is wide: the slot then holds a
// multiple of wideStep that picks one of the workspace's long accumulators.
const wideStep = 4 * largestExact

// add adds a number to a sum's slot.
func (w *workspace) add(slot *float64, in number) {
	sum := *slot + in.scaled
	if math.Abs(sum) < largestExact {
		*slot = sum
		return
	}
	w.addWide(slot, in)
}

func (w *workspace) addWide(slot *float64, in number) {
	if math.IsNaN(in.scaled) {
		w.widen(slot).AddTimes(in.value, scale)
	} else {
		w.widen(slot).Add(in.scaled)
	}
}

// widen returns the slot's long accumulator, giving it one if it has none.
func (w *workspace) widen(slot *float64) *exact.Sum {
	if *slot < wideStep {
		sum := w.wide.take()
		sum.Reset()
		sum.Add(*slot)
		*slot = float64(w.wide.used) * wideStep
	}
	return w.wide.all[int(*slot/wideStep)-1]
}

// total is the sum in its own units.
func (w *workspace) total(slot float64) float64 {
	if slot < wideStep {
		return slot / scale
	}
	sum := w.widen(&slot)
	if whole, ok := sum.Whole(); ok {
		return whole / scale // as if it had never been wide, which in another order it might not have been
	}
	return sum.Quotient(scale)
}

// appendSum stores a wide sum as its length, tagged inFloatBits, and then its digits.
func (w *workspace) appendSum(dst []byte, slot float64) []byte {
	if slot < wideStep {
		return appendScaled(dst, int64(slot))
	}
	sum := w.widen(&slot)
	if whole, ok := sum.Whole(); ok {
		return appendScaled(dst, int64(whole))
	}
	w.digits = sum.Append(w.digits[:0])
	dst = binary.AppendUvarint(dst, uint64(len(w.digits))<<2|inFloatBits)
	return append(dst, w.digits...)
}

// addStoredSum adds what appendSum stored to a slot.
func (w *workspace) addStoredSum(slot *float64, r *wire.Reader) {
	tagged := r.Uint()
	if tagged&3 != inFloatBits {
		w.add(slot, number{scaled: scaledOf(tagged)})
		return
	}
	if w.widen(slot).AddStored(r.Take(int(tagged>>2))) != nil {
		r.Fail()
	}
}
