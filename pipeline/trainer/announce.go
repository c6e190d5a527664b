package trainer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/assign"
	"shoal/stages/learn"
)

// announcements are the models topic's last word on each segment, by key.
type announcements map[string]learn.Announcement

// errOutOfTurn says that the models topic holds records which this trainer has not read. They may
// have taken the ids that it chose, so it must start over from the topic.
var errOutOfTurn = errors.New("another trainer has written to the models topic")

// readAnnouncements learns every id ever used, which Redis may have lost in a failover (promise 5).
func (t *trainer) readAnnouncements(ctx context.Context) (all announcements, err error) {
	all, t.announcedTo, err = t.readAnnouncementsOf(ctx, t.generation.Pipeline)
	return all, err
}

// readAnnouncementsOf reads a pipeline's models topic, and says where it ends.
func (t *trainer) readAnnouncementsOf(ctx context.Context, pipeline string) (announcements, int64, error) {
	partition := topology.ModelsPartition(pipeline)
	span, err := t.kafka.Span(ctx, partition)
	if err != nil {
		return nil, 0, err
	}
	all := announcements{}
	return all, span.End, t.kafka.Client.ReadRange(ctx, partition, span.Start, span.End, func(record *kafka.Record) error {
		var a learn.Announcement
		if err := json.Unmarshal(record.Value, &a); err != nil {
			return fmt.Errorf("offset %d of %s is not an announcement: %w", record.Offset, record.Topic, err)
		}
		all[string(record.Key)] = a
		return nil
	})
}

func (all announcements) lastIDs() map[string]assign.ID {
	last := map[string]assign.ID{}
	for _, a := range all {
		last[a.Segmentation] = max(last[a.Segmentation], a.Segment)
	}
	return last
}

// recoverNames gives segments back the names that people gave them, if Redis has lost those.
func (t *trainer) recoverNames(ctx context.Context, all announcements) error {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		a := all[key]
		segment := t.set.Model(a.Segmentation).Segment(a.Segment)
		if !a.Live || !a.Given || segment == nil || segment.Name == a.Name {
			continue
		}
		outcome, refusal := t.learner.Rename(a.Segmentation, a.Segment, a.Name, t.now())
		if refusal != nil {
			continue // another segment has the name here
		}
		outcome.Announcements = nil // consumers know
		if err := t.adopt(ctx, outcome); err != nil {
			return err
		}
		return t.recoverNames(ctx, all) // its former name is now free
	}
	return nil
}

// corrections bring the topic back in line with set, after a crash, failover or rebuild left it ahead of Redis.
func (all announcements) corrections(set *assign.Set) (corrections []learn.Announcement) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		a := all[key]
		segment := set.Model(a.Segmentation).Segment(a.Segment)
		switch {
		case segment == nil && a.Live:
			a.Event = assign.Retirement
			a.Live = false
			a.From = nil
		case segment != nil && (!a.Live || a.Name != segment.Name):
			a.Event = learn.Renamed
			a.Live = true
			a.Name = segment.Name
			a.Given = segment.Named
			a.Into = nil
		default:
			continue
		}
		corrections = append(corrections, a)
	}
	return corrections
}

func (t *trainer) announce(ctx context.Context, list []learn.Announcement) error {
	if len(list) == 0 {
		return nil
	}
	// Kafka cannot fence, so a former trainer is at least stopped just before it writes.
	err := t.retry.Do(ctx, "check the trainer's claim", func() error {
		return t.generation.Keys.CheckTrainer(ctx, t.owner, t.generation.Term, t.control.Revision)
	})
	if err != nil {
		return err
	}
	messages := make([]kafka.Message, len(list))
	for i, a := range list {
		value, err := json.Marshal(a)
		if err != nil {
			return err
		}
		key := a.Segmentation + "/" + a.Segment.String()
		messages[i] = kafka.Message{Key: []byte(key), Value: value, Headers: []kafka.Header{topology.JSONContent}}
	}
	batch := kafka.Batch{Partition: topology.ModelsPartition(t.generation.Pipeline), Messages: messages}
	landed, err := t.kafka.ProduceOne(ctx, batch)
	if err != nil {
		return err
	}
	if landed != t.announcedTo {
		return errOutOfTurn
	}
	t.announcedTo += int64(len(messages))
	return nil
}
