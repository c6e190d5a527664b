package state

import (
	"encoding/binary"
	"slices"
	"time"
)

// Topic pins down which log a generation reads, and from where.
type Topic struct {
	ID [16]byte `json:"id"`
	// Mirrored lists the ids of the topics whose records this one holds at the same offsets, oldest first.
	Mirrored [][16]byte `json:"mirrored,omitempty"`
	// Incarnation rises when an operator accepts that the topic's offsets have started over, last at StartedOver.
	Incarnation int       `json:"incarnation,omitempty"`
	StartedOver time.Time `json:"started_over,omitzero"`
	// Floor is the first offset to read in each partition; 0 where absent.
	Floor map[int]int64 `json:"floor,omitempty"`
	// Read lists what had been read below the floor when a gap raised it.
	Read []OffsetRange `json:"read,omitempty"`
}

// OffsetRange is a partition's records from offset From up to To.
type OffsetRange struct {
	Partition int   `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
}

// LeaderEpoch says under which of a partition's leaders the record before an offset was written. With it, Kafka can
// tell whether an election has since cut the log below that offset, even if the log has grown again.
type LeaderEpoch struct {
	Epoch  int32 `json:"epoch"`
	Offset int64 `json:"offset"`
	// Topic is the start of the topic's id, as a mirror has the same offsets and other epochs.
	Topic uint32 `json:"topic"`
}

// Is reports whether a topic that now has this id is the same one. Any is, if the brokers had no ids when it was
// entered, as an upgrade gives every topic one.
func (t *Topic) Is(id [16]byte) bool { return t.ID == id || t.ID == [16]byte{} }

// Holds reports whether the offsets of the topic that had this id are offsets of this one.
func (t *Topic) Holds(id [16]byte) bool { return t.Is(id) || slices.Contains(t.Mirrored, id) }

// Origin is the id under which the topic's records were first written. A mirror does not change it.
func (t *Topic) Origin() [16]byte {
	if len(t.Mirrored) > 0 {
		return t.Mirrored[0]
	}
	return t.ID
}

// Mirror says that a topic with another id now holds the same records at the same offsets.
func (t *Topic) Mirror(id [16]byte) {
	if id != t.ID {
		t.Mirrored = append(slices.Clone(t.Mirrored), t.ID)
		t.ID = id
	}
}

// StartOver says that offsets will be used again, so that nothing which names one applies any longer.
func (t *Topic) StartOver(now time.Time) {
	t.Incarnation++
	t.StartedOver = now.UTC().Truncate(time.Millisecond) // as a record's timestamp is
}

// Skipped reports whether the generation has passed over an offset without reading its record.
func (t *Topic) Skipped(partition int, offset int64) bool {
	wasRead := slices.ContainsFunc(t.Read, func(r OffsetRange) bool {
		return r.Partition == partition && offset >= r.From && offset < r.To
	})
	return offset < t.Floor[partition] && !wasRead
}

// Follow gives a new generation's topics the past that an earlier generation knows of them. Both then give a record
// the same name, in the cuts, retries, lookups and dead letters that they share.
func (g *Generation) Follow(earlier map[string]*Topic) {
	for name, topic := range g.Topics {
		known := earlier[name]
		if known == nil || !known.Is(topic.ID) {
			continue
		}
		followed := *known
		followed.Mirror(topic.ID)
		followed.Floor = topic.Floor
		followed.Read = nil
		*topic = followed
	}
}

// NoteEpoch returns what to store beside an offset in the topic.
func (t *Topic) NoteEpoch(offset int64, epoch int32) LeaderEpoch {
	return LeaderEpoch{epoch, offset, binary.BigEndian.Uint32(t.ID[:])}
}

// EpochAt returns the stored epoch if it belongs to this offset in this topic, and otherwise 0 for unknown.
func (t *Topic) EpochAt(offset int64, stored LeaderEpoch) int32 {
	if stored != t.NoteEpoch(offset, stored.Epoch) {
		return 0
	}
	return stored.Epoch
}
