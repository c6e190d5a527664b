package control

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// Ledger is what a pipeline's erasures topic holds: the erasures, and the notes that must outlive Redis.
type Ledger struct {
	// Erasures are in the topic's order, and ErasedTo is its next offset.
	Erasures []Erasure
	ErasedTo int64
	// Sightings holds the last for each partition and limit. Memo is the last one, or nil.
	Sightings []topology.Sighting
	Memo      *topology.Memo

	cuts map[int64]*topology.Cut
}

// Erasure is one user's erasure.
type Erasure struct {
	fold.Erasure
	Offset int64
	// Cut is nil for an erasure that goes only by event time, as those of the first release do.
	Cut *topology.Cut
}

// AppliesTo reports whether a generation must obey the erasure.
func (e Erasure) AppliesTo(g *state.Generation) bool {
	if e.Trial {
		return g.Created.UnixMicro() == e.BuiltFrom
	}
	return e.BuiltFrom == 0 || g.Created.UnixMicro() >= e.BuiltFrom
}

// Lasting leaves out the erasures that only a trial has inherited.
func Lasting(erasures []Erasure) []Erasure {
	return slices.DeleteFunc(slices.Clone(erasures), func(e Erasure) bool { return e.Trial })
}

// clockSkew is how far a router's clock may be behind that of the command which made an erasure.
const clockSkew = 2 * time.Minute

// RoutedSince is a time before which no event that the erasure leaves alone reached the shard topic.
func (e Erasure) RoutedSince() time.Time { return time.UnixMicro(e.Cutoff).Add(-clockSkew) }

// fork returns a copy that can be added to while others read l. Only the latest ledger may be forked,
// since the copy appends to the same erasures.
func (l Ledger) fork() Ledger {
	l.Sightings = slices.Clone(l.Sightings)
	cuts := map[int64]*topology.Cut{}
	maps.Copy(cuts, l.cuts)
	l.cuts = cuts
	return l
}

func (l *Ledger) add(record *kafka.Record) error {
	if topology.IsRetryNote(record.Key) {
		return nil
	}
	var err error
	if topology.IsNote(record.Key) {
		err = l.addNote(record.Value)
	} else {
		erasure := Erasure{Offset: record.Offset}
		err = json.Unmarshal(record.Value, &erasure.Erasure)
		erasure.Cut = l.cuts[erasure.Cutoff]
		l.Erasures = append(l.Erasures, erasure)
	}
	if err != nil {
		return fmt.Errorf("offset %d of %s is not an erasure: %w", record.Offset, record.Topic, err)
	}
	return nil
}

func (l *Ledger) addNote(value []byte) error {
	var note topology.Note
	if err := json.Unmarshal(value, &note); err != nil {
		return err
	}
	switch {
	case note.Cut != nil:
		l.cuts[note.Cut.At] = note.Cut
	case note.Memo != nil:
		l.Memo = note.Memo
	case note.Sighting != nil:
		l.addSighting(*note.Sighting)
	}
	return nil
}

func (l *Ledger) addSighting(added topology.Sighting) {
	for i, known := range l.Sightings {
		if known.TopicID == added.TopicID && known.Partition == added.Partition && known.Latest == added.Latest {
			l.Sightings[i].Before = max(known.Before, added.Before)
			return
		}
	}
	l.Sightings = append(l.Sightings, added)
}

// SourceTopics lists the topics that the ledger's pipeline is known to have read.
func (l *Ledger) SourceTopics() (topics []string) {
	for _, cut := range l.cuts {
		topics = slices.AppendSeq(topics, maps.Keys(cut.Topics))
	}
	if l.Memo != nil {
		topics = slices.AppendSeq(topics, maps.Keys(l.Memo.Topics))
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// ReadLedger reads a pipeline's ledger, which is empty if its topic does not exist.
func (k Kafka) ReadLedger(ctx context.Context, pipeline string) (*Ledger, error) {
	ledger := Ledger{}.fork()
	return &ledger, k.ReadOn(ctx, pipeline, &ledger)
}

// ReadOn adds what is new to a ledger from ReadLedger.
func (k Kafka) ReadOn(ctx context.Context, pipeline string, ledger *Ledger) error {
	partition := topology.ErasuresPartition(pipeline)
	_, exists, err := k.Topic(ctx, partition.Topic)
	if err != nil || !exists {
		return err
	}
	span, err := k.Span(ctx, partition)
	if err != nil {
		return err
	}
	if err := k.Client.ReadRange(ctx, partition, max(span.Start, ledger.ErasedTo), span.Stable, ledger.add); err != nil {
		return err
	}
	ledger.ErasedTo = span.Stable
	return nil
}

// ReadRetries returns the retries that the ledger holds of a generation, by their numbers.
func (k Kafka) ReadRetries(ctx context.Context, pipeline string, g *state.Generation) (map[int]*state.Retry, error) {
	partition := topology.ErasuresPartition(pipeline)
	span, err := k.Span(ctx, partition)
	if err != nil {
		return nil, err
	}
	retries := map[int]*state.Retry{}
	return retries, k.Client.ReadRange(ctx, partition, span.Start, span.Stable, func(record *kafka.Record) error {
		if !topology.IsRetryNote(record.Key) {
			return nil
		}
		var note topology.Note
		if err := json.Unmarshal(record.Value, &note); err != nil {
			return fmt.Errorf("offset %d of %s is not a note: %w", record.Offset, record.Topic, err)
		}
		if note.Retry != nil && note.Retry.Generation == g.Created.UnixMicro() {
			retries[note.Retry.N] = note.Retry.Batch
		}
		return nil
	})
}

// ledgerBatch is few enough records to go in one request, so that they land together.
const ledgerBatch = 500

// WriteLedger appends messages to a pipeline's ledger, and returns the offset after the last.
func (k Kafka) WriteLedger(ctx context.Context, pipeline string, messages ...kafka.Message) (end int64, err error) {
	for some := range slices.Chunk(messages, ledgerBatch) {
		landed, err := k.ProduceOne(ctx, kafka.Batch{Partition: topology.ErasuresPartition(pipeline), Messages: some})
		if err != nil {
			return 0, err
		}
		end = landed + int64(len(some))
	}
	return end, nil
}

// Lacking returns those of the given erasures that the ledger does not yet apply to a generation.
func (l *Ledger) Lacking(g *state.Generation, given []Erasure) []Erasure {
	var applied *fold.Erasures
	for _, erasure := range l.Obeyed(g) {
		applied = applied.Add(erasure.Erasure)
	}
	return slices.DeleteFunc(slices.Clone(given), func(e Erasure) bool { return applied.Has(e.Erasure) })
}

// Obeyed returns the erasures that apply to a generation.
func (l *Ledger) Obeyed(g *state.Generation) []Erasure {
	return slices.DeleteFunc(slices.Clone(l.Erasures), func(e Erasure) bool { return !e.AppliesTo(g) })
}

// InheritErasures makes a generation obey erasures. What the live one inherits binds the whole pipeline.
// What any other inherits is a trial, and binds only itself until ConfirmErasures.
func (k Kafka) InheritErasures(
	ctx context.Context, pipeline string, g *state.Generation, live bool, inherited []Erasure,
) error {
	if live {
		return k.copyErasures(ctx, pipeline, inherited, 0, false)
	}
	return k.copyErasures(ctx, pipeline, inherited, g.Created.UnixMicro(), true)
}

// ConfirmErasures makes what the live generation inherited as a candidate bind those that are created from now on.
func (k Kafka) ConfirmErasures(ctx context.Context, pipeline string, l *Ledger, live *state.Generation) error {
	var lasting *fold.Erasures
	for _, erasure := range Lasting(l.Erasures) {
		lasting = lasting.Add(erasure.Erasure)
	}
	trials := slices.DeleteFunc(l.Obeyed(live), func(e Erasure) bool { return lasting.Has(e.Erasure) })
	return k.copyErasures(ctx, pipeline, trials, time.Now().UnixMicro(), false)
}

func (k Kafka) copyErasures(
	ctx context.Context, pipeline string, inherited []Erasure, builtFrom int64, trial bool,
) error {
	var messages []kafka.Message
	var lastCut *topology.Cut
	for _, erasure := range inherited {
		if erasure.Cut != nil && erasure.Cut != lastCut {
			lastCut = erasure.Cut
			messages = append(messages, topology.Note{Cut: lastCut}.Message())
		}
		erasure.BuiltFrom = builtFrom
		erasure.Trial = trial
		messages = append(messages, topology.ErasureMessage(erasure.Erasure))
	}
	_, err := k.WriteLedger(ctx, pipeline, messages...)
	return err
}
