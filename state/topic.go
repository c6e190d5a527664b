package state

import "encoding/binary"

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
