package router

import (
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
)

// messageView shows one record after another to a decoder, without allocating.
type messageView struct {
	message decode.Message
	record  *kafka.Record
}

func (v *messageView) of(record *kafka.Record) *decode.Message {
	if v.message.Header == nil {
		v.message.Header = func(name string) []byte { return topology.Header(v.record, name) }
	}
	v.record = record
	v.message.Key, v.message.Value = record.Key, record.Value
	v.message.Timestamp = max(record.Timestamp.UnixMicro(), 0)
	return &v.message
}

// packedEvents holds the events of one record, so that none is sent unless all can be.
type packedEvents struct {
	events []packedEvent
	size   int
}

type packedEvent struct {
	user  []byte
	event aggregate.Event
}

func (p *packedEvents) reset() { p.events, p.size = p.events[:0], 0 }

func (p *packedEvents) add(plan *aggregate.Plan, source int, record *decode.Record, at aggregate.Position) (err error) {
	n := len(p.events)
	if n == cap(p.events) {
		p.events = append(p.events, packedEvent{})
	}
	p.events = p.events[:n+1]
	e := &p.events[n] // with the buffer that it last had
	e.user = record.User
	if e.event, err = plan.Pack(e.event[:0], source, record, at); err != nil {
		return err
	}
	const framing = 8
	p.size += len(e.user) + len(e.event) + framing
	// They travel together, in one record of the shard topic.
	if n > 0 && p.size > aggregate.MaxEventBytes {
		return &decode.Reject{Cause: decode.TooLarge, Detail: "what features read of the record's entries is over 450 kB"}
	}
	return nil
}
