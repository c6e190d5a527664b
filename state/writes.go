package state

import (
	"encoding/binary"
	"slices"

	"shoal/internal/wire"
)

// Writes are the entries that one commit stores or deletes. The last write of a key wins. The zero Writes is empty.
type Writes struct {
	data   []byte
	writes []write
	// These are reused to build the commit's arguments.
	ordered []write
	texts   []string
	args    []any
}

// write is a key and a value, which is empty for a deletion.
type write struct {
	// stripe counts through the stripes of all tables.
	stripe          int
	key, value, end int
}

func (w write) deletes() bool { return w.value == w.end }

// PutRow stores the head of a user's row. An empty head drops the user and their example.
func (w *Writes) PutRow(user, head []byte, position int64) {
	if len(head) == 0 {
		w.Put(Rows, user, nil)
		w.Put(Examples, user, nil)
		return
	}
	var prefix [binary.MaxVarintLen64]byte
	w.put(Rows, user, binary.AppendUvarint(prefix[:0], uint64(position)), head)
}

// Put stores a part or an example. An empty value deletes it.
func (w *Writes) Put(table Table, key, value []byte) { w.put(table, key, nil, value) }

func (w *Writes) put(table Table, key, prefix, value []byte) {
	added := write{stripe: int(table)*Stripes + StripeOf(key), key: len(w.data), value: len(w.data) + len(key)}
	w.data = append(w.data, key...)
	w.data = append(w.data, prefix...)
	w.data = append(w.data, value...)
	added.end = len(w.data)
	w.writes = append(w.writes, added)
}

// Size is the number of bytes to write.
func (w *Writes) Size() int { return len(w.data) }

// Reset empties w and keeps its memory.
func (w *Writes) Reset() {
	w.data = w.data[:0]
	w.writes = w.writes[:0]
}

// byStripe orders the writes with a counting sort, which keeps each stripe's in the order made.
func (w *Writes) byStripe() []write {
	var places [len(tables)*Stripes + 1]int32
	for _, write := range w.writes {
		places[write.stripe+1]++
	}
	for stripe := 1; stripe < len(places); stripe++ {
		places[stripe] += places[stripe-1]
	}
	w.ordered = slices.Grow(w.ordered[:0], len(w.writes))[:len(w.writes)]
	for _, write := range w.writes {
		w.ordered[places[write.stripe]] = write
		places[write.stripe]++
	}
	return w.ordered
}

// longestCommand keeps a command's arguments well within what Lua can unpack.
const longestCommand = 1000

// command is a run of like writes to one stripe.
type command struct {
	name, key, stripe string
	// args are the whole command, with its name and key.
	args []any
}

// commands returns the writes as Redis commands, a stripe's together. They are valid until w's next use.
func (w *Writes) commands(prefix string) []command {
	// The arguments are pointers into texts, which an interface holds without allocating.
	w.texts = slices.Grow(w.texts[:0], 2*len(w.writes))
	w.args = w.args[:0]
	addText := func(from, to int) {
		w.texts = append(w.texts, wire.String(w.data[from:to]))
		w.args = append(w.args, &w.texts[len(w.texts)-1])
	}
	var commands []command
	for rest := w.byStripe(); len(rest) > 0; {
		first, n := rest[0], 1
		for n < min(len(rest), longestCommand) && rest[n].stripe == first.stripe && rest[n].deletes() == first.deletes() {
			n++
		}
		c := command{name: "HSET", stripe: stripeNames[first.stripe/Stripes][first.stripe%Stripes]}
		c.key = prefix + c.stripe
		if first.deletes() {
			c.name = "HDEL"
		}
		start := len(w.args)
		w.args = append(w.args, c.name, c.key)
		for _, write := range rest[:n] {
			addText(write.key, write.value)
			if !write.deletes() {
				addText(write.value, write.end)
			}
		}
		c.args = w.args[start:]
		commands = append(commands, c)
		rest = rest[n:]
	}
	return commands
}
