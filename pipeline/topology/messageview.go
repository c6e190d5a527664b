package topology

import (
	"shoal/pipeline/kafka"
	"shoal/stages/decode"
)

// MessageView shows one record after another to a decoder, without allocating.
type MessageView struct {
	message decode.Message
	record  *kafka.Record
}

// Of returns the record as a message, which is valid until the next call.
func (v *MessageView) Of(record *kafka.Record) *decode.Message {
	if v.message.Header == nil {
		v.message.Header = func(name string) []byte { return Header(v.record, name) }
	}
	v.record = record
	v.message.Key, v.message.Value = record.Key, record.Value
	v.message.Timestamp = max(record.Timestamp.UnixMicro(), 0)
	return &v.message
}
