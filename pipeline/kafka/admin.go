package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/deletegroups"
	"github.com/segmentio/kafka-go/protocol/deletetopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// settleTime outlasts a leader election, or the creation of the topic that coordinators keep their groups in.
const settleTime = 20 * time.Second

// TopicSpec describes a topic to create.
type TopicSpec struct {
	Name       string
	Partitions int
	Configs    map[string]string
}

// CreateRequest is the request that CreateTopic sends.
func (c *Client) CreateRequest(spec TopicSpec) *createtopics.Request {
	topic := createtopics.RequestTopic{
		Name: spec.Name, NumPartitions: int32(spec.Partitions), ReplicationFactor: int16(cmp.Or(c.config.Replication, -1)),
	}
	for name, value := range spec.Configs {
		topic.Configs = append(topic.Configs, createtopics.RequestConfig{Name: name, Value: value})
	}
	return &createtopics.Request{Topics: []createtopics.RequestTopic{topic}, TimeoutMs: brokerWait}
}

// CreateTopic waits until the topic can be used. One that exists is left as it is, and needs no right to create.
func (c *Client) CreateTopic(ctx context.Context, spec TopicSpec) error {
	began := time.Now()
	return c.await(ctx, settleTime, func() error {
		topics, err := c.Topics(ctx, spec.Name)
		if err != nil || len(topics) > 0 {
			_, unready := c.Spans(ctx, topics[spec.Name].All()) // answered once every leader has its log
			return cmp.Or(err, unready)
		}
		response, err := Ask[createtopics.Response](ctx, c, c.CreateRequest(spec))
		if err != nil {
			return err
		}
		answer := response.Topics[0]
		// A broker that has just started may know neither the topic nor its peers yet.
		starting := answer.ErrorCode == kerr.InvalidReplicationFactor.Code && time.Since(began) < settleTime/2
		if answer.ErrorCode != kerr.TopicAlreadyExists.Code && !starting {
			err = refusal(answer.ErrorCode, "create topic "+spec.Name, answer.ErrorMessage)
		}
		return cmp.Or(err, fmt.Errorf("new topic %s is still %w", spec.Name, errUnavailable))
	})
}

// DeleteTopic waits until the topic is gone. One that is missing is no error.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	request := &deletetopics.Request{TopicNames: []string{name}, TimeoutMs: brokerWait}
	return c.await(ctx, settleTime, func() error {
		c.leaders.Delete(name) // its absence is no surprise
		topics, err := c.Topics(ctx, name)
		if len(topics) == 0 {
			return err
		}
		response, err := Ask[deletetopics.Response](ctx, c, request)
		if err == nil {
			err = refusal(response.Responses[0].ErrorCode, "delete topic "+name, "")
		}
		return cmp.Or(err, fmt.Errorf("news of %s's deletion is %w", name, errUnavailable))
	})
}

// TopicSettings reads the settings in force for those of the named topics that exist.
func (c *Client) TopicSettings(ctx context.Context, names ...string) (map[string]map[string]string, error) {
	request := &describeconfigs.Request{}
	for _, name := range names {
		topic := describeconfigs.RequestResource{ResourceType: int8(kmsg.ConfigResourceTypeTopic), ResourceName: name}
		request.Resources = append(request.Resources, topic)
	}
	response, err := Ask[describeconfigs.Response](ctx, c, request)
	if err != nil {
		return nil, err
	}
	settings := map[string]map[string]string{}
	for _, topic := range response.Resources {
		if topic.ErrorCode != kerr.UnknownTopicOrPartition.Code {
			err = cmp.Or(err, refusal(topic.ErrorCode, "topic "+topic.ResourceName, ""))
		}
		settings[topic.ResourceName] = map[string]string{}
		for _, entry := range topic.ConfigEntries {
			settings[topic.ResourceName][entry.ConfigName] = entry.ConfigValue
		}
	}
	return settings, err
}

// Ask is Send to the broker in charge, which is the coordinator for a request about a group, and else the controller.
func Ask[Response any](ctx context.Context, c *Client, request protocol.Message) (*Response, error) {
	about, isAboutGroup := request.(protocol.GroupMessage)
	if !isAboutGroup {
		brokers, err := c.Brokers(ctx)
		if err != nil {
			return nil, err
		}
		return Send[Response](ctx, c, brokers[0], request)
	}
	found, err := Ask[findcoordinator.Response](ctx, c, &findcoordinator.Request{Key: about.Group()})
	if err != nil {
		return nil, err
	}
	if err := refusal(found.ErrorCode, "group "+about.Group(), ""); err != nil {
		return nil, err
	}
	return Send[Response](ctx, c, net.JoinHostPort(found.Host, fmt.Sprint(found.Port)), request)
}

// Member is one process in a consumer group. Partitions is empty during a rebalance.
type Member struct {
	ID, Host   string
	Partitions []Partition
}

// Members lists a group's members by id. A group that does not exist has none. It waits for a coordinator.
func (c *Client) Members(ctx context.Context, group string) (members []Member, err error) {
	err = c.await(ctx, settleTime, func() error {
		response, err := Ask[describegroups.Response](ctx, c, &describegroups.Request{Groups: []string{group}})
		if err != nil || response.Groups[0].ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		for _, described := range response.Groups[0].Members {
			assigned, _ := kgo.ParseConsumerSyncAssignment(described.MemberAssignment) // there is none in a rebalance
			host := strings.TrimPrefix(described.ClientHost, "/")
			members = append(members, Member{described.MemberID, host, sortedPartitions(assigned)})
		}
		return refusal(response.Groups[0].ErrorCode, "group "+group, "")
	})
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return members, err
}

// DeleteGroup removes a group that has no members. One that is missing is no error. It waits for a coordinator.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	return c.await(ctx, settleTime, func() error {
		response, err := Ask[deletegroups.Response](ctx, c, &deletegroups.Request{GroupIDs: []string{group}})
		if err != nil || response.Responses[0].ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		return refusal(response.Responses[0].ErrorCode, "group "+group, "")
	})
}

func sortedPartitions(byTopic map[string][]int32) (partitions []Partition) {
	for topic, indexes := range byTopic {
		for _, index := range indexes {
			partitions = append(partitions, Partition{topic, int(index)})
		}
	}
	slices.SortFunc(partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return partitions
}
