package state

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"shoal/stages/wire"
)

// Writes are the rows of one commit. The zero Writes is empty.
type Writes struct {
	rows, dropped, examples list
	// Added is the number of rows gained, less those dropped.
	Added int64
}

type list struct {
	data  []byte
	ends  []int
	items []string
}

func (l *list) add(items ...[]byte) {
	for _, item := range items {
		l.data = append(l.data, item...)
		l.ends = append(l.ends, len(l.data))
	}
}

// queue adds a command on the items, if there are any. Its arguments are pointers, which an interface holds without allocating.
func (l *list) queue(ctx context.Context, to redis.Pipeliner, command, key string) {
	if len(l.ends) == 0 {
		return
	}
	l.items = slices.Grow(l.items[:0], len(l.ends))[:len(l.ends)]
	args := append(make([]any, 0, 2+len(l.ends)), command, key)
	start := 0
	for i, end := range l.ends {
		l.items[i], start = wire.String(l.data[start:end]), end
		args = append(args, &l.items[i])
	}
	to.Do(ctx, args...)
}

// Put stores a user's row, or with an empty one drops the user and their example.
func (w *Writes) Put(user, row []byte, existed bool) {
	switch {
	case len(row) > 0:
		w.rows.add(user, row)
		if !existed {
			w.Added++
		}
	case existed:
		w.dropped.add(user)
		w.Added--
	}
}

// PutExample stores a user's training example.
func (w *Writes) PutExample(user, example []byte) { w.examples.add(user, example) }

// Size is the number of bytes to write.
func (w *Writes) Size() int { return len(w.rows.data) + len(w.dropped.data) + len(w.examples.data) }

// Reset empties w and keeps its memory.
func (w *Writes) Reset() {
	for _, l := range []*list{&w.rows, &w.dropped, &w.examples} {
		l.data, l.ends = l.data[:0], l.ends[:0]
	}
	w.Added = 0
}
