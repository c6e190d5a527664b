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

type encoded struct {
	outcome
	messages []Message
	arena    []byte
	unsent   outcome
}

// Messages turns the files' records into messages that the pipeline decodes exactly as Decode does the records,
// so those that Decode would filter or reject are among them. deliver is given them in file order, and must
// not keep them. It is also given the rows that no message can stand for, such as one with too few cells.
// A file whose first chunk is mostly rejected fails before any of it is delivered.
func Messages(ctx context.Context, job Job, deliver func(messages []Message, unsent []Rejected) error) (Counts, error) {
	var total Counts
	for _, input := range job.Inputs {
		counts, err := job.messages(ctx, input, deliver)
		if total.add(counts); err != nil {
			return total, err
		}
	}
	return total, nil
}

func (job Job) messages(ctx context.Context, input Input, deliver func([]Message, []Rejected) error) (Counts, error) {
	f, sources, err := job.open(input)
	if err != nil {
		return Counts{}, err
	}
	defer f.close()
	var encoder *decode.RowEncoder
	if source := sources[0].Spec(); f.header != nil {
		encoder, err = newReader(f, input, sources).decoders[0].NewRowEncoder()
	} else if source.Format != spec.FormatJSON {
		err = fmt.Errorf("it is JSON, which source %q cannot read from its topic, as its format is %s", source.Name, source.Format)
	}
	if err != nil {
		return Counts{}, fmt.Errorf("%s: %w", f.name, err)
	}
	var t tally
	started := false
	err = inParallel(ctx, f, func() func(*chunk, *encoded) {
		r := newReader(f, input, sources)
		return func(c *chunk, out *encoded) {
			out.messages, out.arena, out.unsent.rejected = out.messages[:0], out.arena[:0], out.unsent.rejected[:0]
			f.each(c, func(line int, cells [][]byte, err error) { out.add(r, encoder, line, cells, err) })
		}
	}, func(out *encoded) error {
		if t.take(&out.outcome); t.hopeless() || !started && t.Rejected > 0 && t.verdict(f.name) != nil {
			return t.verdict(f.name)
		}
		started = true
		return deliver(out.messages, out.unsent.rejected)
	})
	if err == nil {
		err = t.verdict(f.name)
	}
	return t.Counts, err
}

func (out *encoded) add(r *reader, encoder *decode.RowEncoder, line int, cells [][]byte, err error) {
	m := Message{Topic: r.input.Topic}
	for n := range r.decoders {
		if record := r.decode(n, line, cells, err, &out.outcome); record != nil && m.Key == nil {
			m.Key = out.keep(append(out.arena, record[0].User...))
		}
	}
	switch {
	case err != nil:
	case encoder == nil:
		m.Value = cells[0]
	default:
		var grown []byte
		grown, err = encoder.Append(out.arena, cells)
		m.Value = out.keep(grown)
	}
	if err != nil {
		r.note(0, line, err, &out.unsent)
		return
	}
	out.messages = append(out.messages, m)
}

func (out *encoded) keep(grown []byte) []byte {
	start := len(out.arena)
	out.arena = grown
	return grown[start:]
}
