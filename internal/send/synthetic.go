package send

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"shoal/internal/generate"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Sink takes events: a Producer, or Lines.
type Sink interface {
	Add(ctx context.Context, topic string, key, value []byte) error
	Flush(ctx context.Context) error
}

// Lines writes each topic's values as JSON Lines, and drops those of other topics.
type Lines map[string]*bufio.Writer

// To directs a topic to w.
func (l Lines) To(topic string, w io.Writer) { l[topic] = bufio.NewWriterSize(w, 256<<10) }

// Add writes one line.
func (l Lines) Add(_ context.Context, topic string, _, value []byte) error {
	w := l[topic]
	if w == nil {
		return nil
	}
	_, _ = w.Write(value) // a bufio.Writer repeats its error
	return w.WriteByte('\n')
}

// Flush empties the buffers.
func (l Lines) Flush(context.Context) error {
	for _, w := range l {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// Synthetic is a preset's generator, addressed to the topics of a spec that reads such events.
type Synthetic struct {
	Topics []string // in the order of the preset's sources

	generator *generate.Generator
	renamed   map[string]string
}

// NewSynthetic finds the preset whose events s can read: s itself, or the one that it was adapted from.
// create makes that preset's generator.
func NewSynthetic(s *spec.Spec, create func(preset string) (*generate.Generator, error)) (*Synthetic, error) {
	for _, name := range spec.PresetNames() {
		preset, err := spec.Preset(name)
		if err != nil {
			return nil, err
		}
		synthetic := &Synthetic{renamed: map[string]string{}}
		for _, source := range preset.Sources {
			if own := s.Source(source.Name); own != nil {
				synthetic.renamed[source.Topic] = own.Topic
				if !slices.Contains(synthetic.Topics, own.Topic) {
					synthetic.Topics = append(synthetic.Topics, own.Topic)
				}
			}
		}
		if reads(s, preset) {
			synthetic.generator, err = create(name)
			return synthetic, err
		}
	}
	return nil, fmt.Errorf(
		"cannot make events for %s: only for the presets, and for specs that keep a preset's source and fields",
		s.Name,
	)
}

// reads reports whether s accepts a sample from the preset's first source.
func reads(s, preset *spec.Spec) bool {
	first := preset.Sources[0]
	own := s.Source(first.Name)
	if own == nil {
		return false
	}
	source, err := decode.Compile(s, own)
	if err != nil {
		return false
	}
	sample, err := generate.New(preset.Name, generate.Options{})
	if err != nil {
		return false
	}
	event := sample.Next()
	for event.Topic != first.Topic {
		event = sample.Next()
	}
	_, err = source.NewDecoder().Message(event.Value, math.MaxInt64)
	return err == nil || errors.Is(err, decode.ErrFiltered)
}

// History plays the whole span, at rate events a second or, for 0, as fast as the sink takes them.
// It returns how many events there were.
func (s *Synthetic) History(ctx context.Context, sink Sink, rate float64) (int64, error) {
	const tick = 10 * time.Millisecond
	start := time.Now()
	for i := range s.generator.Len() {
		if rate > 0 {
			if early := time.Duration(float64(i)/rate*float64(time.Second)) - time.Since(start); early > tick {
				if err := pause(ctx, sink, early); err != nil {
					return i, err
				}
			}
		}
		if err := s.add(ctx, sink, s.generator.Next()); err != nil {
			return i, err
		}
	}
	return s.generator.Len(), sink.Flush(ctx)
}

// Live plays events dated now, until ctx ends.
func (s *Synthetic) Live(ctx context.Context, sink Sink) error {
	for {
		for _, event := range s.generator.Live(time.Now()) {
			if err := s.add(ctx, sink, event); err != nil {
				return err
			}
		}
		if err := pause(ctx, sink, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s *Synthetic) add(ctx context.Context, sink Sink, event generate.Event) error {
	if topic, read := s.renamed[event.Topic]; read && ctx.Err() == nil {
		return sink.Add(ctx, topic, event.Key, event.Value)
	}
	return ctx.Err()
}

func pause(ctx context.Context, sink Sink, d time.Duration) error {
	over := time.After(d)
	if err := sink.Flush(ctx); err != nil {
		return err
	}
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
