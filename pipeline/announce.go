package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
	"shoal/stages/assign"
	"shoal/stages/learn"
)

// announcements are the models topic's last word on each segment, by key.
type announcements map[string]learn.Announcement

func announcementKey(segmentation string, id assign.ID) string {
	return segmentation + "/" + id.String()
}

func (p *Pipeline) modelsPartition() broker.Partition {
	return broker.Partition{Topic: ModelsTopic(p.name)}
}

// readAnnouncements learns every id ever used, which Redis may have lost in a failover (promise 5).
func (t *trainer) readAnnouncements(ctx context.Context) (announcements, error) {
	span, err := t.span(ctx, t.modelsPartition())
	if err != nil {
		return nil, err
	}
	all := announcements{}
	t.announcedTo = span.End
	return all, t.kafka.ReadRange(ctx, t.modelsPartition(), span.Start, span.End, func(record *kgo.Record) error {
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

// corrections bring the topic back in line with set, after a crash, failover or rebuild left it ahead of Redis.
func (all announcements) corrections(set *assign.Set) (corrections []learn.Announcement) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		a := all[key]
		switch segment := set.Model(a.Segmentation).Segment(a.Segment); {
		case segment == nil && a.Live:
			a.Event, a.Live, a.From = assign.Retirement, false, nil
		case segment != nil && (!a.Live || a.Name != segment.Name):
			a.Event, a.Live, a.Name, a.Into = learn.Renamed, true, segment.Name, nil
		default:
			continue
		}
		corrections = append(corrections, a)
	}
	return corrections
}

// errOutOfTurn says that the models topic holds records which this trainer has not read. They may
// have taken the ids that it chose, so it must start over from the topic.
var errOutOfTurn = errors.New("another trainer has written to the models topic")

func (t *trainer) announce(ctx context.Context, list []learn.Announcement) error {
	if len(list) == 0 {
		return nil
	}
	// Kafka cannot fence, so a former trainer is at least stopped just before it writes.
	if err := t.retry(ctx, "check the trainer's claim", func() error { return t.state.CheckTrainer(ctx, t.owner, t.term, t.control.Revision) }); err != nil {
		return err
	}
	messages := make([]broker.Message, len(list))
	for i, a := range list {
		value, err := json.Marshal(a)
		if err != nil {
			return err
		}
		messages[i] = broker.Message{Key: []byte(announcementKey(a.Segmentation, a.Segment)), Value: value, Headers: []broker.Header{jsonContent}}
	}
	for batch := range batchesOf(t.modelsPartition(), messages) {
		landed, err := t.produceOne(ctx, batch)
		if err != nil {
			return err
		}
		if landed != t.announcedTo {
			return errOutOfTurn
		}
		t.announcedTo += int64(len(batch.Messages))
	}
	return nil
}
