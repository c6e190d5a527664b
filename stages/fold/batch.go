package fold

import (
	"encoding/binary"
	"iter"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
	"shoal/stages/userdata"
)

// Batch groups one shard's events by user, so that a row is unpacked, scored and stored once
// however many events it gets. The zero Batch is empty.
type Batch struct {
	users  userdata.Table // the position of each user's latest event, plus one
	events []byte         // each: the distance back to the user's previous event or 0, then the event
}

// Add copies in one event.
func (b *Batch) Add(user []byte, e aggregate.Event) {
	latest := b.users.Edit(user, 8)
	at, back := uint64(len(b.events)+1), uint64(0)
	if previous := binary.LittleEndian.Uint64(latest); previous != 0 {
		back = at - previous
	}
	binary.LittleEndian.PutUint64(latest, at)
	b.events = wire.AppendBytes(binary.AppendUvarint(b.events, back), e)
}

// AddAll copies in many events, at less cost than adding each.
func (b *Batch) AddAll(events userdata.Entries) {
	for user, event := range b.users.Prefetched(events.All) {
		b.Add(user, event)
	}
}

// Touch includes a user who may have no events.
func (b *Batch) Touch(user []byte) { b.users.Edit(user, 8) }

// Len is the number of users.
func (b *Batch) Len() int { return b.users.Len() }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.users.Reset()
	b.events = b.events[:0]
}

// All yields each user, in order of first appearance, with their events.
func (b *Batch) All() iter.Seq2[[]byte, Events] {
	return func(yield func([]byte, Events) bool) {
		for user, latest := range b.users.All() {
			if !yield(user, b.eventsFrom(latest)) {
				return
			}
		}
	}
}

// Along is All for a caller who will look each user up in rows, and has those rows fetched from memory ahead of it.
func (b *Batch) Along(rows *userdata.Table) iter.Seq2[[]byte, Events] {
	return func(yield func([]byte, Events) bool) {
		for user, latest := range rows.Prefetched(b.users.All()) {
			if !yield(user, b.eventsFrom(latest)) {
				return
			}
		}
	}
}

func (b *Batch) eventsFrom(latest []byte) Events {
	return Events{b.events, binary.LittleEndian.Uint64(latest)}
}

// Events are one user's events in a batch. The zero Events is none.
type Events struct {
	packed []byte
	at     uint64
}

func (e Events) all(yield func(aggregate.Event) bool) {
	for at := e.at; at != 0; {
		r := wire.NewReader(e.packed[at-1:])
		back := r.Uint()
		if !yield(r.Bytes()) || back == 0 {
			return
		}
		at -= back
	}
}
