package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
)

// The group protocol is driven from here, not by kafka-go's ConsumerGroup, which creates missing
// topics, stops its heartbeat while a member drains, and cannot be interrupted while it joins.

const protocolType = "consumer" // so that Kafka's tools and lag exporters understand the group

var sticky = kgo.StickyBalancer()

// member is this process's place in one group.
type member struct {
	client *Client
	group  string
	topics []string

	id          string
	coordinator string
	generation  int32
	owned       []Partition
}

// Member calls serve once for each generation of the group, until ctx ends (it then returns nil) or serve fails.
//
// serve's context ends at a rebalance. It then has two session timeouts to finish, and may still commit.
// If it returns nil sooner, the member rejoins. Partitions stay with their owners as far as balance allows,
// and new ones are shared out within seconds. A generation is no fence: a paused member does not know that it has lost.
func (c *Client) Member(ctx context.Context, group string, topics []string, serve func(ctx context.Context, a *Assignment) error) error {
	m := &member{client: c, group: group, topics: slices.Compact(slices.Sorted(slices.Values(topics))), generation: -1}
	defer m.leave(ctx)
	for ctx.Err() == nil {
		assignment, err := retry(ctx, func() (*Assignment, error) { return m.join(ctx) })
		switch {
		case ctx.Err() != nil:
		case Passing(err):
			c.config.Log.Warn("cannot join the Kafka group; retrying", zap.String("group", group), zap.Error(err))
		case err != nil:
			return err
		default:
			if err := assignment.run(ctx, serve); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *member) join(ctx context.Context) (_ *Assignment, err error) {
	defer func() {
		if errors.Is(err, kerr.UnknownMemberID) {
			m.id = ""
		}
	}()
	if _, err := m.client.partitionCounts(ctx, m.topics); err != nil {
		return nil, err
	}
	coordinator, err := m.client.coordinator(ctx, m.group)
	if err != nil {
		return nil, err
	}
	m.coordinator = coordinator
	joined, err := m.enter(ctx)
	if err != nil {
		return nil, err
	}

	a := &Assignment{client: m.client, group: m.group, member: m.id, generation: joined.GenerationID, coordinator: coordinator}
	request := &syncgroup.Request{GroupID: m.group, GenerationID: a.generation, MemberID: m.id, ProtocolType: protocolType, ProtocolName: joined.ProtocolName}
	if joined.LeaderID == m.id {
		if request.Assignments, a.shared, err = m.balance(ctx, joined.Members); err != nil {
			return nil, err
		}
	}
	synced, err := call[*syncgroup.Response](ctx, m.client, coordinator, m.client.config.SessionTimeout+quickTimeout, request)
	if err != nil {
		return nil, err
	}
	if err := refusal(synced.ErrorCode, "group", m.group); err != nil {
		return nil, err
	}
	if a.Partitions, err = parseAssignment(synced.Assignments); err != nil {
		return nil, err
	}
	m.generation, m.owned = a.generation, slices.Clone(a.Partitions)
	return a, nil
}

// enter waits until every member has come to the next generation.
func (m *member) enter(ctx context.Context) (*joingroup.Response, error) {
	session := m.client.config.SessionTimeout
	rebalance := 2 * session
	for {
		joined, err := call[*joingroup.Response](ctx, m.client, m.coordinator, rebalance+quickTimeout, &joingroup.Request{
			GroupID: m.group, MemberID: m.id, ProtocolType: protocolType,
			SessionTimeoutMS: int32(session.Milliseconds()), RebalanceTimeoutMS: int32(rebalance.Milliseconds()),
			Protocols: []joingroup.RequestProtocol{{Name: sticky.ProtocolName(), Metadata: sticky.JoinGroupMetadata(m.topics, byTopic(m.owned), m.generation)}},
		})
		if err != nil {
			return nil, err
		}
		switch joined.ErrorCode {
		case 0:
			m.id = joined.MemberID
			return joined, nil
		case kerr.MemberIDRequired.Code:
			m.id = joined.MemberID
		case kerr.InvalidSessionTimeout.Code:
			return nil, fmt.Errorf("group %s: the brokers do not allow a session timeout of %v: change --session-timeout", m.group, session)
		default:
			return nil, refusal(joined.ErrorCode, "group", m.group)
		}
	}
}

// balance is the leader's job. It also returns the partition counts that it shared out.
func (m *member) balance(ctx context.Context, joined []joingroup.ResponseMember) ([]syncgroup.RequestAssignment, map[string]int32, error) {
	members := make([]kmsg.JoinGroupResponseMember, len(joined))
	for i, j := range joined {
		members[i] = kmsg.JoinGroupResponseMember{MemberID: j.MemberID, ProtocolMetadata: j.Metadata}
	}
	balancer, topics, err := sticky.MemberBalancer(members)
	if err != nil {
		return nil, nil, fmt.Errorf("group %s: %w", m.group, err)
	}
	counts, err := m.client.partitionCounts(ctx, slices.Collect(maps.Keys(topics)))
	if err != nil {
		return nil, nil, err
	}
	plan, err := balancer.(kgo.GroupMemberBalancerOrError).BalanceOrError(counts)
	if err != nil {
		return nil, nil, fmt.Errorf("group %s: %w", m.group, err)
	}
	var assignments []syncgroup.RequestAssignment
	for _, a := range plan.IntoSyncAssignment() {
		assignments = append(assignments, syncgroup.RequestAssignment{MemberID: a.MemberID, Assignment: a.MemberAssignment})
	}
	return assignments, counts, nil
}

// leave spares the others a wait for the session to time out, which is all that a failure here costs.
func (m *member) leave(ctx context.Context) {
	if m.id != "" {
		request := &leavegroup.Request{GroupID: m.group, Members: []leavegroup.RequestMember{{MemberID: m.id}}}
		_, _ = call[*leavegroup.Response](context.WithoutCancel(ctx), m.client, m.coordinator, 2*time.Second, request)
	}
}

func (c *Client) partitionCounts(ctx context.Context, topics []string) (map[string]int32, error) {
	layouts, err := c.metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	counts := map[string]int32{}
	for _, topic := range topics {
		found, exists := layouts[topic]
		if !exists {
			return nil, &MissingTopicError{topic}
		}
		counts[topic] = int32(len(found.leaders))
	}
	return counts, nil
}
