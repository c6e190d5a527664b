package lookups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"unicode/utf8"

	"go.uber.org/zap"

	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

// follow adds a version if the lookup's topic has records that the log lacks. Any process may do so.
func (h *history) follow(ctx context.Context) error {
	name := h.field.spec.Lookup.Topic
	topic, exists, err := h.servers.Kafka.Topic(ctx, name)
	if err != nil {
		return err
	}
	if !exists {
		return missingTopic(h.field)
	}
	spans, err := h.servers.Kafka.Spans(ctx, topic.All()...)
	if err != nil {
		return err
	}
	for !h.hasRead(topic, spans) {
		if err := h.refresh(ctx, nil); err != nil || h.hasRead(topic, spans) {
			return err
		}
		version, err := h.readTopic(ctx, topic, spans)
		if err != nil {
			return err
		}
		if appended, err := h.append(ctx, version); err != nil || appended {
			return err
		}
	}
	return nil
}

func missingTopic(f field) error {
	return fmt.Errorf("topic %s, which the lookup of %s follows, does not exist; check the spelling, or create it",
		f.spec.Lookup.Topic, f.key)
}

// position is how far the loaded versions have read the topic, or nil if they have not read this topic.
func (h *history) position(topic kafka.Topic) *state.TopicOffsets {
	if h.loaded.head.Last == 0 {
		return nil
	}
	read := h.loaded.mark(h.loaded.head.Last).Read
	if read == nil || read.ID != topic.ID {
		return nil
	}
	return read
}

func (h *history) hasRead(topic kafka.Topic, spans map[kafka.Partition]kafka.Span) bool {
	read := h.position(topic)
	if read == nil {
		return false
	}
	for partition, span := range spans {
		if read.Next[partition.Index] < span.Stable {
			return false
		}
	}
	return true
}

// readTopic gathers what has changed. A topic that has been created anew replaces the whole table.
func (h *history) readTopic(
	ctx context.Context, topic kafka.Topic, spans map[kafka.Partition]kafka.Span,
) (state.LookupVersion, error) {
	version := state.LookupVersion{
		Changes: map[string]string{},
		Read:    &state.TopicOffsets{ID: topic.ID, Next: map[int]int64{}},
	}
	known := h.position(topic)
	if known != nil {
		maps.Copy(version.Read.Next, known.Next)
	}
	reader, err := h.servers.newTopicReader(h.field)
	if err != nil {
		return version, err
	}
	for _, partition := range topic.All() {
		span := spans[partition]
		from := max(version.Read.Next[partition.Index], span.Start)
		err := h.servers.Kafka.Client.ReadRange(ctx, partition, from, span.Stable, func(record *kafka.Record) error {
			control.Heartbeat(ctx)
			return reader.add(ctx, version.Changes, record)
		})
		if err != nil {
			return version, err
		}
		version.Read.Next[partition.Index] = max(from, span.Stable)
	}
	if reader.unreadable > 0 {
		h.servers.Log.Warn("some records of a lookup's topic are unreadable, and their keys keep their entries",
			zap.String("topic", topic.Name), zap.Int("records", reader.unreadable), zap.Error(reader.firstFault))
	}
	if known != nil {
		return version, nil
	}
	if reader.unreadable > reader.readable {
		return version, fmt.Errorf("the lookup of %s cannot read most of topic %s, as at %w; correct its `key`, "+
			"`value` or `format`", h.field.key, topic.Name, reader.firstFault)
	}
	version.Changes = difference(h.latest(), version.Changes)
	return version, nil
}

// topicReader turns the records of a lookup's topic into entries.
type topicReader struct {
	lookup *spec.Lookup
	retry  control.Retrier
	// decoder is nil if keys and values are plain text.
	decoder *decode.Decoder
	message topology.MessageView

	// setBy holds the record that each key has its entry from, so that the later of two partitions' records wins.
	setBy map[string]recordOrigin

	bytes                int
	readable, unreadable int
	firstFault           error
}

type recordOrigin struct {
	partition int32
	timestamp int64
}

func (s Servers) newTopicReader(f field) (*topicReader, error) {
	r := &topicReader{lookup: f.spec.Lookup, retry: s.Retry, setBy: map[string]recordOrigin{}}
	if r.lookup.Value == "" {
		return r, nil
	}
	records, err := r.lookup.Records(f.spec.Split)
	if err != nil {
		return nil, err
	}
	source, err := decode.Compile(records, records.Sources[0])
	if err != nil {
		return nil, err
	}
	r.decoder = source.NewDecoder()
	r.decoder.UseRegistry(s.Registry)
	return r, source.CheckTopic(s.Registry != nil)
}

func (r *topicReader) add(ctx context.Context, entries map[string]string, record *kafka.Record) error {
	var fault error
	err := r.retry.Do(ctx, "decode a lookup's record", func() error {
		fault = r.read(entries, record)
		if fault == nil || errors.As(fault, new(*decode.Reject)) {
			return nil
		}
		return control.Retriable(fault) // the schema registry is out of reach
	})
	switch {
	case err != nil:
		return err
	case r.bytes > spec.MaxInlinedBytes:
		return fmt.Errorf("topic %s holds over %d MiB of entries, which is a lookup's limit",
			record.Topic, spec.MaxInlinedBytes>>20)
	case fault == nil:
		r.readable++
		return nil
	case r.unreadable == 0:
		r.firstFault = fmt.Errorf("partition %d, offset %d: %w", record.Partition, record.Offset, fault)
	}
	r.unreadable++
	return nil
}

func (r *topicReader) read(entries map[string]string, record *kafka.Record) error {
	if r.decoder == nil {
		return r.set(entries, record, record.Key, record.Value)
	}
	decoded, err := r.decoder.Decode(r.message.Of(record), math.MaxInt64)
	if errors.Is(err, decode.ErrSkipped) {
		return nil
	}
	for i := 0; err == nil && i < len(decoded); i++ {
		var value []byte
		if !decoded[i].Removed {
			value = decoded[i].Env.Values[0].Text
		}
		err = r.set(entries, record, decoded[i].User, value)
	}
	return err
}

func (r *topicReader) set(entries map[string]string, record *kafka.Record, written, value []byte) error {
	written, value = scalar.Trim(written), scalar.Trim(value)
	if len(written) == 0 || !utf8.Valid(written) || !utf8.Valid(value) {
		return &decode.Reject{Cause: decode.BadValue, Detail: "it needs a key, and its key and value must be UTF-8 text"}
	}
	key, err := decode.LookupKey(r.lookup.Match, string(written))
	if err != nil {
		return &decode.Reject{Cause: decode.BadValue, Detail: err.Error()}
	}
	earlier, held := entries[key]
	origin, other := recordOrigin{record.Partition, record.Timestamp.UnixMicro()}, r.setBy[key]
	if held && other.partition != origin.partition && other.timestamp > origin.timestamp {
		return nil
	}
	r.setBy[key] = origin
	if !held {
		r.bytes += len(key)
	}
	r.bytes += len(value) - len(earlier)
	entries[key] = string(value)
	return nil
}
