package aggregate

import (
	"math"

	"shoal/internal/wire"
	"shoal/stages/exact"
)

// workspace holds what does not fit in a slot, and the memory that one user's work borrows.
type workspace struct {
	texts  []string
	wide   pool[exact.Sum]
	states pool[[]byte]
	// periodStates are the stored states of the window last merged.
	periodStates []periodState

	buckets pool[openBucket]
	series  pool[series]
	arena   []byte
	digits  []byte
}

type periodState struct {
	cell  *cell
	state []byte
}

// pool lends values that keep their memory from one user to the next.
type pool[T any] struct {
	all  []*T
	used int
}

// A workspace that has served a huge user lets go of what that took.
const (
	largestKeptPool  = 4096
	largestKeptArena = 1 << 20
)

func (p *pool[T]) take() *T {
	if p.used == len(p.all) {
		p.all = append(p.all, new(T))
	}
	p.used++
	return p.all[p.used-1]
}

func (p *pool[T]) reset() {
	if p.used > largestKeptPool {
		p.all = nil
	}
	p.used = 0
}

func (w *workspace) reset() {
	w.texts = w.texts[:0]
	w.wide.reset()
	w.states.reset()
	w.buckets.reset()
	w.series.reset()
	if len(w.arena) > largestKeptArena {
		w.arena = nil
	}
	w.arena = w.arena[:0]
}

// keep returns a copy that lasts until the next user.
func (w *workspace) keep(data []byte) []byte {
	start := len(w.arena)
	w.arena = append(w.arena, data...)
	return w.arena[start:len(w.arena):len(w.arena)]
}

func (w *workspace) keepText(text string) string { return wire.String(w.keep(wire.View(text))) }

func (w *workspace) text(slot float64) string {
	if math.IsNaN(slot) {
		return ""
	}
	return w.texts[int(slot)]
}

// state returns the bytes that a summarising cell's slot refers to, giving it some if it has none.
func (w *workspace) state(slot *float64) *[]byte {
	if math.IsNaN(*slot) {
		*slot = float64(w.states.used)
		state := w.states.take()
		*state = (*state)[:0]
	}
	return w.states.all[int(*slot)]
}

// mark is how much of the workspace is lent, so that what a window borrows can be given back.
type mark struct{ texts, wide int }

func (w *workspace) mark() mark { return mark{len(w.texts), w.wide.used} }

func (w *workspace) release(m mark) {
	w.texts = w.texts[:m.texts]
	w.wide.used = m.wide
}
