package router

import (
	"shoal/stages/aggregate"
	"shoal/stages/decode"
)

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
