package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"shoal/pipeline/kafka"
)

const (
	// Markers are one-event users. They show how far a system has got, on every partition and shard.
	// One wave follows the warm-up, and another the last event.
	markers      = 400
	markerPrefix = '#'
	// markerLog is where a JVM peer notes when it folded each marker.
	markerLog = "markers.log"

	samplePace = 50 * time.Millisecond
)

// moment is a reading with the offsets up to which the output could then be read.
type moment struct {
	reading
	spans map[kafka.Partition]kafka.Span
}

func (m moment) published() (offsets int64) {
	for _, span := range m.spans {
		offsets += span.Stable
	}
	return offsets
}

// watch adds moments until done says so. Reading the output meanwhile would take CPU from the system.
func (b *bench) watch(r *running, moments []moment, done func([]moment) bool) ([]moment, error) {
	for ; ; time.Sleep(samplePace) {
		spans, err := b.kafka.Spans(r.ctx, r.output.All())
		if err != nil {
			return nil, cmp.Or(context.Cause(r.ctx), err)
		}
		moments = append(moments, moment{b.read(r), spans})
		if done(moments) {
			return moments, nil
		}
	}
}

// watchUntilStill adds moments until the output has grown and then stood still, but for a sweep's trickle.
func (b *bench) watchUntilStill(r *running, moments []moment) ([]moment, error) {
	const stillness = 4
	before := moments[len(moments)-1].published()
	return b.watch(r, moments, func(moments []moment) bool {
		now := moments[len(moments)-1]
		nearly := now.published() - now.published()/500
		since := moments[slices.IndexFunc(moments, func(m moment) bool { return m.published() >= nearly })]
		return now.at-since.at > stillness && now.published() > before
	})
}

// foldedMarkers reads a peer's log: each marker's name and when it was folded, in seconds since 1970.
func (b *bench) foldedMarkers(r *running) map[string]float64 {
	text, _ := os.ReadFile(b.path(r.name + "-" + markerLog)) // it is absent until the peer has started
	folded := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		var name string
		var millis float64
		if _, err := fmt.Sscan(line, &name, &millis); err == nil && strings.HasSuffix(line, "\n") {
			folded[name] = millis / 1000
		}
	}
	return folded
}

// passMarkers checks a system's output, and returns the reading at which it passed each marker. For Shoal that is when
// the marker's change could be read. A JVM peer is timed when it folded the marker, since its output waits for a
// checkpoint and would round the time up.
func (b *bench) passMarkers(r *running, w *workload, figures result) (map[string]reading, error) {
	moments := []moment{{reading: b.read(r)}}
	var folded map[string]float64
	if r.logsMarkers {
		var err error
		moments, err = b.watch(r, moments, func(moments []moment) bool {
			if len(moments)%10 == 0 {
				folded = b.foldedMarkers(r)
			}
			return len(folded) == 2*markers
		})
		if err != nil {
			return nil, err
		}
	}
	answers := w.newAnswers()
	passed := map[string]reading{}
	visit := func(partition kafka.Partition, record *kafka.Record) error {
		if record.Key[0] != markerPrefix {
			return answers.add(record.Key, record.Value)
		}
		name := string(record.Key)
		if _, seen := passed[name]; seen {
			return nil
		}
		passed[name] = moments[slices.IndexFunc(moments, func(m moment) bool {
			if r.logsMarkers {
				return m.at >= folded[name]
			}
			return m.spans[partition].Stable > record.Offset
		})].reading
		return nil
	}
	for read := (moment{}); len(passed) < 2*markers; {
		var err error
		moments, err = b.watchUntilStill(r, append(moments, moment{b.read(r), read.spans}))
		if err != nil {
			return nil, err
		}
		last := moments[len(moments)-1]
		for partition, span := range last.spans {
			err := b.kafka.ReadRange(r.ctx, partition, read.spans[partition].Stable, span.Stable,
				func(record *kafka.Record) error { return visit(partition, record) })
			if err != nil {
				return nil, err
			}
		}
		read = last
		figures["changes an event"] = float64(last.published()) / float64(w.events)
	}
	if !r.logsMarkers {
		began, ended := timedPart(passed)
		figures["s between a shard's changes, at most"] = longestSilence(moments, began.at, ended.at)
	}
	return passed, answers.check()
}

// longestSilence is the most seconds between two publishes to one partition, within a stretch of time.
// A shard publishes all that it has read, so no change waited longer than that.
func longestSilence(moments []moment, from, to float64) (longest float64) {
	published := map[kafka.Partition]moment{}
	for _, now := range moments {
		if now.at > to {
			break
		}
		for partition, span := range now.spans {
			last, known := published[partition]
			if known && span.Stable == last.spans[partition].Stable {
				continue
			}
			if known && last.at >= from {
				longest = max(longest, now.at-last.at)
			}
			published[partition] = now
		}
	}
	return longest
}

// timedPart runs from the mean of the first wave of markers to the last of the second.
func timedPart(passed map[string]reading) (began, ended reading) {
	for name, at := range passed {
		if name[1] == '0' {
			began.at += at.at / markers
			began.system += at.system / markers
			began.redis += at.redis / markers
			began.kafka += at.kafka / markers
		} else if at.at > ended.at {
			ended = at
		}
	}
	return began, ended
}
