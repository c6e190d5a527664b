package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	heartbeatInterval = 250 * time.Millisecond // a member learns of a rebalance only by a heartbeat
	watchInterval     = time.Second            // how often the leader looks for new partitions
)

// Assignment is a member's share of the partitions for one generation of its group.
type Assignment struct {
	Partitions []Partition // sorted; may be empty

	client        *Client
	group, member string
	generation    int32
	shared        map[string]int32 // the partition counts that were shared out; known to the leader only
	end           context.CancelFunc

	mu          sync.Mutex
	coordinator string // empty when it must be looked up
}

func (a *Assignment) run(ctx context.Context, serve func(context.Context, *Assignment) error) error {
	serving, end := context.WithCancel(ctx)
	a.end = end
	draining, drained := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { a.beat(draining) })
	if a.shared != nil {
		background.Go(func() { a.watch(serving) })
	}
	err := serve(serving, a)
	if serving.Err() != nil && (errors.Is(err, serving.Err()) || generationOver(err)) {
		err = nil
	}
	end()
	drained()
	background.Wait()
	return err
}

// beat keeps the session alive until serve has returned, and ends the generation when the
// coordinator says so or has been out of reach for a whole session.
func (a *Assignment) beat(ctx context.Context) {
	request := &heartbeat.Request{GroupID: a.group, GenerationID: a.generation, MemberID: a.member}
	heard := time.Now()
	for sleep(ctx, heartbeatInterval) {
		err := a.ask(ctx, func(coordinator string) error {
			response, err := call[*heartbeat.Response](ctx, a.client, coordinator, quickTimeout, request)
			if err != nil {
				return err
			}
			return refusal(response.ErrorCode, "group", a.group)
		})
		if err == nil {
			heard = time.Now()
		} else if !Passing(err) || time.Since(heard) > a.client.config.SessionTimeout {
			a.end()
		}
	}
}

// watch ends the generation when a topic gains partitions: the leader's return starts a rebalance.
func (a *Assignment) watch(ctx context.Context) {
	topics := slices.Collect(maps.Keys(a.shared))
	for sleep(ctx, watchInterval) {
		if counts, err := a.client.partitionCounts(ctx, topics); err == nil && !maps.Equal(counts, a.shared) {
			a.end()
		}
	}
}

// Commit stores the group's offsets, in one attempt. If the generation is over, serve's context has
// ended by the time it returns, and serve may return the error without stopping the member.
func (a *Assignment) Commit(offsets map[Partition]int64) error {
	if len(offsets) == 0 {
		return nil
	}
	request := &offsetcommit.Request{GroupID: a.group, GenerationID: a.generation, MemberID: a.member, RetentionTimeMs: -1}
	for name, indexes := range byTopic(slices.Collect(maps.Keys(offsets))) {
		topic := offsetcommit.RequestTopic{Name: name}
		for _, index := range indexes {
			topic.Partitions = append(topic.Partitions, offsetcommit.RequestPartition{
				PartitionIndex: index, CommittedOffset: offsets[Partition{name, int(index)}], CommittedLeaderEpoch: -1,
			})
		}
		request.Topics = append(request.Topics, topic)
	}
	ctx := context.Background() // the last commit of a generation comes after its context has ended
	return a.ask(ctx, func(coordinator string) error {
		response, err := call[*offsetcommit.Response](ctx, a.client, coordinator, slowTimeout, request)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := refusal(p.ErrorCode, "commit to group", a.group); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// ask follows the coordinator when it moves, which does not end a generation.
func (a *Assignment) ask(ctx context.Context, send func(coordinator string) error) (err error) {
	a.mu.Lock()
	coordinator := a.coordinator
	a.mu.Unlock()
	if coordinator == "" {
		if coordinator, err = a.client.coordinator(ctx, a.group); err != nil {
			return err
		}
	}
	err = send(coordinator)
	switch {
	case generationOver(err):
		a.end()
	case kerr.IsRetriable(err), errors.As(err, new(*linkError)):
		coordinator = ""
	}
	a.mu.Lock()
	a.coordinator = coordinator
	a.mu.Unlock()
	return err
}
