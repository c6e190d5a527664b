package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go/protocol/deletegroups"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Member is one process in a consumer group. Partitions is empty during a rebalance.
type Member struct {
	ID, Host   string
	Partitions []Partition
}

// Members lists a group's members by id. A group that does not exist has none.
func (c *Client) Members(ctx context.Context, group string) ([]Member, error) {
	return withCoordinator(ctx, c, group, func(coordinator string) (members []Member, err error) {
		response, err := call[*describegroups.Response](ctx, c, coordinator, quickTimeout, &describegroups.Request{Groups: []string{group}})
		if err != nil {
			return nil, err
		}
		for _, g := range response.Groups {
			if err := groupRefusal(g.ErrorCode, group); err != nil {
				return nil, err
			}
			for _, m := range g.Members {
				partitions, err := parseAssignment(m.MemberAssignment)
				if err != nil {
					return nil, err
				}
				members = append(members, Member{m.MemberID, strings.TrimPrefix(m.ClientHost, "/"), partitions})
			}
		}
		slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
		return members, nil
	})
}

// Committed reads a group's offsets. A partition with none is left out.
func (c *Client) Committed(ctx context.Context, group string, partitions []Partition) (map[Partition]int64, error) {
	if len(partitions) == 0 {
		return map[Partition]int64{}, nil // an empty request would ask for all
	}
	request := &offsetfetch.Request{GroupID: group}
	for topic, indexes := range byTopic(partitions) {
		request.Topics = append(request.Topics, offsetfetch.RequestTopic{Name: topic, PartitionIndexes: indexes})
	}
	return withCoordinator(ctx, c, group, func(coordinator string) (map[Partition]int64, error) {
		response, err := call[*offsetfetch.Response](ctx, c, coordinator, slowTimeout, request)
		if err != nil {
			return nil, err
		}
		offsets := map[Partition]int64{}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := groupRefusal(p.ErrorCode, group); err != nil {
					return nil, err
				}
				if p.CommittedOffset >= 0 {
					offsets[Partition{topic.Name, int(p.PartitionIndex)}] = p.CommittedOffset
				}
			}
		}
		return offsets, groupRefusal(response.ErrorCode, group)
	})
}

// DeleteGroup removes a group that has no members, with its offsets. One that is missing is no error.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	_, err := withCoordinator(ctx, c, group, func(coordinator string) (any, error) {
		response, err := call[*deletegroups.Response](ctx, c, coordinator, slowTimeout, &deletegroups.Request{GroupIDs: []string{group}})
		if err != nil {
			return nil, err
		}
		for _, g := range response.Responses {
			err = groupRefusal(g.ErrorCode, group)
		}
		return nil, err
	})
	return err
}

// groupRefusal treats a missing group as an empty one.
func groupRefusal(code int16, group string) error {
	if code == kerr.GroupIDNotFound.Code {
		return nil
	}
	return refusal(code, "group", group)
}

func withCoordinator[T any](ctx context.Context, c *Client, group string, ask func(coordinator string) (T, error)) (T, error) {
	return retry(ctx, func() (none T, _ error) {
		coordinator, err := c.coordinator(ctx, group)
		if err != nil {
			return none, err
		}
		return ask(coordinator)
	})
}

func (c *Client) coordinator(ctx context.Context, group string) (coordinator string, err error) {
	err = c.anyBroker(func(address string) error {
		response, err := call[*findcoordinator.Response](ctx, c, address, quickTimeout, &findcoordinator.Request{Key: group})
		if err != nil {
			return err
		}
		coordinator = hostPort(response.Host, response.Port)
		return refusal(response.ErrorCode, "group", group)
	})
	return coordinator, err
}

func parseAssignment(encoded []byte) ([]Partition, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	indexes, err := kgo.ParseConsumerSyncAssignment(encoded)
	if err != nil {
		return nil, fmt.Errorf("unreadable group assignment: %w", err)
	}
	var partitions []Partition
	for topic, indexes := range indexes {
		for _, index := range indexes {
			partitions = append(partitions, Partition{topic, int(index)})
		}
	}
	slices.SortFunc(partitions, comparePartitions)
	return partitions, nil
}
