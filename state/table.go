package state

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/wire"
)

// Table is one kind of value that a shard keeps for its users. Only a commit writes to one.
//
// A table is spread by hash over numbered Redis hashes, its stripes, so that no key grows too large for a
// cluster to move and a scan can resume by number. The shard's own hash counts each stripe's entries.
type Table int

// The tables.
const (
	// Rows holds the head of each user's row.
	Rows Table = iota
	// Parts holds the rest of large rows, by PartKey.
	Parts
	// Examples holds each labelled user's training example.
	Examples
)

// Stripes is the number of hashes in a table. With a million users in a shard, each holds about 4,000.
const Stripes = 256

var tables = [...]Table{Rows, Parts, Examples}

// stripeNames holds, for each stripe, the end of its key, which is also the field that counts its entries.
var stripeNames = func() (names [len(tables)][Stripes]string) {
	for table, name := range [...]string{Rows: "rows", Parts: "parts", Examples: "examples"} {
		for stripe := range Stripes {
			names[table][stripe] = name + ":" + strconv.Itoa(stripe)
		}
	}
	return names
}()

// StripeOf is the stripe that holds a key.
func StripeOf(key []byte) int { return int(xxhash.Sum64(key) >> 56) }

// PartKey appends the key of one of a user's parts.
func PartKey(dst, user []byte, number uint32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, user...), number)
}

// AppendPartKeys appends the keys of some of a user's parts.
func AppendPartKeys(keys []string, user []byte, numbers []uint32) []string {
	for _, number := range numbers {
		keys = append(keys, wire.String(PartKey(nil, user, number)))
	}
	return keys
}

// Entry is a key of a table, and its value. Value is empty where there is none. Neither may be written to.
type Entry struct {
	Key, Value []byte
	// Position is, for a row, the place in the shard's log before which it holds every event. See Progress.
	Position int64
}

func (t Table) entry(key, stored string) Entry {
	entry := Entry{Key: wire.View(key), Value: wire.View(stored)}
	if t == Rows {
		position, length := binary.Uvarint(entry.Value)
		entry.Position = int64(position)
		entry.Value = entry.Value[max(length, 0):]
	}
	return entry
}

func tamperedError(key string) error {
	return fmt.Errorf("entries in %s were evicted or edited outside Shoal; "+
		"restore Redis from a backup, or empty it to rebuild", key)
}
