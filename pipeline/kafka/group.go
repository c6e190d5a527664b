package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/retry"
)

const (
	heartbeatInterval = 250 * time.Millisecond // a member learns of a rebalance only by a heartbeat
	leaveTimeout      = 2 * time.Second        // kafka-go cannot be interrupted while it joins
)

// Assignment is a member's share of the partitions until the next rebalance.
type Assignment struct {
	Partitions []Partition // sorted; may be empty
	generation *kafkago.Generation
}

// Commit stores the group's offsets. It may be called until serve returns.
func (a *Assignment) Commit(offsets map[Partition]int64) error {
	byTopic := map[string]map[int]int64{}
	for p, offset := range offsets {
		if byTopic[p.Topic] == nil {
			byTopic[p.Topic] = map[int]int64{}
		}
		byTopic[p.Topic][p.Index] = offset
	}
	return a.generation.CommitOffsets(byTopic)
}

// ServeFunc works on an assignment until its context ends, and then has a session timeout to finish.
// If it returns nil sooner, the member rejoins.
type ServeFunc = func(context.Context, *Assignment) error

// Member calls serve once for each assignment, until ctx ends (it then returns nil) or serve fails. It waits out
// outages. Partitions stay with their owners as far as balance allows, and new ones are shared out within seconds.
// An assignment is no fence: a paused member does not know that it has lost.
func (c *Client) Member(ctx context.Context, group string, topics []string, serve ServeFunc) error {
	m := &member{client: c, group: group, topics: topics, serve: serve}
	err := c.await(ctx, 0, func() error { return m.join(ctx) })
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return errors.Join(m.failure, err)
}

// member is this process's place in one group. It is also kafka-go's balancer, for which it uses franz-go's.
type member struct {
	client  *Client
	group   string
	topics  []string
	serve   ServeFunc
	failure error // serve's

	userData atomic.Value // what this member last held, as the balancer encodes it
	shared   atomic.Int64 // how many partitions it has just shared out as the group's leader, plus one
}

// join stays in the group until there is an error, or returns nil if serve has failed.
func (m *member) join(ctx context.Context) error {
	if _, err := m.client.countPartitions(ctx, m.topics...); err != nil { // joining would create a missing topic
		return err
	}
	config := m.client.config
	group, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID: m.group, Topics: m.topics, Brokers: m.client.addresses(), GroupBalancers: []kafkago.GroupBalancer{m},
		HeartbeatInterval: heartbeatInterval, SessionTimeout: config.SessionTimeout,
		RebalanceTimeout: 2 * config.SessionTimeout,
		Dialer: &kafkago.Dialer{
			ClientID: config.ClientID, TLS: config.TLS, SASLMechanism: config.SASL, Timeout: connectTimeout,
			DialFunc: config.Dial,
		},
	})
	if err != nil {
		return err
	}
	defer leave(group)
	for ctx.Err() == nil && m.failure == nil {
		generation, err := group.Next(ctx)
		switch {
		case errors.Is(err, kafkago.RebalanceInProgress):
		case errors.Is(err, kafkago.InvalidSessionTimeout):
			return fmt.Errorf("the brokers do not allow a session timeout of %v: %w", config.SessionTimeout, err)
		case err != nil:
			return unreachable(ctx, "group "+m.group, err)
		default:
			m.hold(ctx, generation)
		}
	}
	return ctx.Err()
}

func leave(group *kafkago.ConsumerGroup) {
	left := make(chan error, 1)
	go func() { left <- group.Close() }()
	select {
	case <-left:
	case <-time.After(leaveTimeout):
	}
}

// hold serves one assignment. Unless the member is about to leave, kafka-go then rejoins.
func (m *member) hold(ctx context.Context, generation *kafkago.Generation) {
	owned := map[string][]int32{}
	for topic, partitions := range generation.Assignments {
		for _, p := range partitions {
			owned[topic] = append(owned[topic], int32(p.ID))
		}
	}
	var subscription kmsg.ConsumerMemberMetadata
	_ = subscription.ReadFrom(sticky.JoinGroupMetadata(m.topics, owned, generation.ID)) // just encoded
	m.userData.Store(subscription.UserData)

	serving, end := context.WithCancel(ctx)
	defer end()
	shared := m.shared.Swap(0)
	if shared > 0 {
		go m.watch(serving, int(shared-1), end)
	}
	served := make(chan struct{})
	generation.Start(func(current context.Context) {
		defer context.AfterFunc(current, end)()
		err := m.serve(serving, &Assignment{sortedPartitions(owned), generation})
		if serving.Err() == nil || !errors.Is(err, serving.Err()) {
			m.failure = err
		}
		leaving := m.failure != nil || ctx.Err() != nil
		close(served)
		if leaving {
			<-current.Done()
		}
	})
	<-served
}

// watch has the leader rejoin, which starts a rebalance, when there are other partitions than it shared out.
// kafka-go's own watcher would create a topic that has been deleted.
func (m *member) watch(ctx context.Context, shared int, rejoin func()) {
	for retry.Sleep(ctx, time.Second) == nil {
		if count, err := m.client.countPartitions(ctx, m.topics...); err == nil && count != shared {
			rejoin()
		}
	}
}

var sticky = kgo.StickyBalancer()

func (*member) ProtocolName() string { return sticky.ProtocolName() }

func (m *member) UserData() ([]byte, error) {
	held, _ := m.userData.Load().([]byte)
	return held, nil
}

func (m *member) AssignGroups(members []kafkago.GroupMember, all []kafkago.Partition) kafkago.GroupMemberAssignments {
	m.shared.Store(int64(len(all)) + 1)
	counts := map[string]int32{}
	for _, p := range all {
		counts[p.Topic]++
	}
	joined := make([]kmsg.JoinGroupResponseMember, len(members))
	for i, member := range members {
		subscription := kmsg.ConsumerMemberMetadata{Topics: member.Topics, UserData: member.UserData}
		joined[i] = kmsg.JoinGroupResponseMember{MemberID: member.ID, ProtocolMetadata: subscription.AppendTo(nil)}
	}
	balancer, _, _ := sticky.MemberBalancer(joined) // it fails only on subscriptions that it cannot decode
	plan, _ := balancer.(kgo.GroupMemberBalancerOrError).BalanceOrError(counts)
	assignments := kafkago.GroupMemberAssignments{}
	for id, owned := range plan.(*kgo.BalancePlan).AsMemberIDMap() {
		assignments[id] = map[string][]int{}
		for _, p := range sortedPartitions(owned) {
			assignments[id][p.Topic] = append(assignments[id][p.Topic], p.Index)
		}
	}
	return assignments
}
