package files

import (
	"context"
	"fmt"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Message is a record as `send` produces it. Its key is the user, or nil if the record has none.
type Message struct {
	Topic      string
	Key, Value []byte
}

// Messages turns the files' records into messages that the pipeline decodes exactly as Decode does the records,
// so those that Decode would filter or reject are among them. deliver is given them in file order, and must
// not keep them. It is also given the rows that no message can stand for, such as one with too few cells.
// A file whose first chunk is mostly rejected fails before any of it is delivered.
func Messages(ctx context.Context, job Job, deliver func(messages []Message, unsent []Rejected) error) (Counts, error) {
	return job.eachFile(func(o *opened, t *tally) error {
		rows, err := o.prepareToSend()
		if err != nil {
			return o.file.named(err)
		}
		started := false
		return o.file.inOrder(ctx, func() (visitor, func() error) {
			e := &encoder{reader: o.newReader(), rows: rows}
			return e.add, func() error {
				defer e.reset()
				t.take(&e.outcome)
				if t.hopeless() || !started && t.Rejected > 0 && t.verdict() != nil {
					return t.verdict()
				}
				started = true
				return deliver(e.messages, e.unsent.rejected)
			}
		})
	})
}

// prepareToSend returns nil for JSON, which is sent as it is. The topic's readers then know only what the spec states.
func (o *opened) prepareToSend() (*decode.RowEncoder, error) {
	if o.file.header != nil {
		return o.newReader().decoders[0].NewRowEncoder()
	}
	if source := o.sources[0].Spec(); source.Format != spec.FormatJSON {
		return nil, fmt.Errorf("it is JSON, which source %q cannot read from its topic, as its format is %s",
			source.Name, source.Format)
	}
	for n, source := range o.sources {
		o.notations[n] = source.Notation()
	}
	return nil, nil
}

// encoder turns one chunk at a time into messages.
type encoder struct {
	reader   *reader
	rows     *decode.RowEncoder
	outcome  outcome
	unsent   outcome
	messages []Message
	arena    []byte
}

func (e *encoder) reset() {
	e.messages, e.arena = e.messages[:0], e.arena[:0]
	e.unsent.rejected = e.unsent.rejected[:0]
}

func (e *encoder) add(line int, cells [][]byte, err error) {
	m := Message{Topic: e.reader.input.Topic}
	for n := range e.reader.decoders {
		if records := e.reader.decode(n, line, cells, err, &e.outcome); records != nil && m.Key == nil {
			m.Key = e.keep(append(e.arena, records[0].User...))
		}
	}
	switch {
	case err != nil:
	case e.rows == nil:
		m.Value = cells[0]
	default:
		var grown []byte
		grown, err = e.rows.Append(e.arena, cells)
		m.Value = e.keep(grown)
	}
	if err != nil {
		e.reader.note(0, line, err, &e.unsent)
		return
	}
	e.messages = append(e.messages, m)
}

func (e *encoder) keep(grown []byte) []byte {
	start := len(e.arena)
	e.arena = grown
	return grown[start:]
}
