package kafka

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic describes a topic. ID is zero on brokers older than Kafka 2.8.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions int
}

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Index) }

// All lists the topic's partitions in order.
func (t Topic) All() []Partition {
	partitions := make([]Partition, t.Partitions)
	for i := range partitions {
		partitions[i] = Partition{t.Name, i}
	}
	return partitions
}

// Topics describes those of the named topics that exist. It always asks the cluster, and creates nothing.
func (c *Client) Topics(ctx context.Context, names ...string) (map[string]Topic, error) {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, brokers, err := c.metadata(ctx, request)
	if err == nil && slices.ContainsFunc(response.Topics, c.vanished) {
		// A ZooKeeper-mode broker that has just started knows no topics at all, which is no sign of a deletion.
		response, brokers, err = c.metadata(ctx, &kmsg.MetadataRequest{})
		if err == nil && len(response.Topics) == 0 {
			err = fmt.Errorf("the list of topics is %w: the broker may be starting", errUnavailable)
		}
	}
	if err != nil {
		return nil, err
	}
	topics := map[string]Topic{}
	for _, t := range response.Topics {
		if t.ErrorCode == kerr.UnknownTopicOrPartition.Code || !slices.Contains(names, *t.Topic) {
			continue
		}
		if err := refusal(t.ErrorCode, "topic "+*t.Topic, ""); err != nil {
			return nil, err
		}
		leaders := map[int]string{}
		for _, p := range t.Partitions {
			leaders[int(p.Partition)] = brokers[p.Leader]
		}
		c.leaders.Store(*t.Topic, leaders)
		topics[*t.Topic] = Topic{*t.Topic, t.TopicID, len(t.Partitions)}
	}
	for _, name := range names {
		if topics[name].Partitions == 0 {
			c.leaders.Delete(name)
		}
	}
	return topics, nil
}

// countPartitions fails unless all the topics exist.
func (c *Client) countPartitions(ctx context.Context, names ...string) (count int, err error) {
	topics, err := c.Topics(ctx, names...)
	for _, name := range names {
		if err == nil && topics[name].Partitions == 0 {
			err = &MissingTopicError{name}
		}
		count += topics[name].Partitions
	}
	return count, err
}

// TopicNames lists every topic that the client may describe.
func (c *Client) TopicNames(ctx context.Context) (names []string, err error) {
	response, _, err := c.metadata(ctx, &kmsg.MetadataRequest{})
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		names = append(names, *t.Topic)
	}
	return names, nil
}

func (c *Client) vanished(t kmsg.MetadataResponseTopic) bool {
	_, seen := c.leaders.Load(*t.Topic)
	return seen && t.ErrorCode == kerr.UnknownTopicOrPartition.Code
}

// Brokers lists the addresses that the cluster advertises, with the one that takes changes to topics first.
func (c *Client) Brokers(ctx context.Context) ([]string, error) {
	response, brokers, err := c.metadata(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
	if err != nil {
		return nil, err
	}
	addresses := slices.Sorted(maps.Values(brokers))
	controller := max(slices.Index(addresses, brokers[response.ControllerID]), 0)
	return slices.Concat(addresses[controller:], addresses[:controller]), nil
}

// metadata also returns each broker's address by its id.
func (c *Client) metadata(
	ctx context.Context, request *kmsg.MetadataRequest,
) (*kmsg.MetadataResponse, map[int32]string, error) {
	response, err := request.RequestWith(ctx, c.directory)
	if err != nil {
		return nil, nil, unreachable(ctx, "Kafka", err)
	}
	if len(response.Brokers) == 0 {
		return nil, nil, fmt.Errorf("the list of brokers is %w: the broker may be starting", errUnavailable)
	}
	brokers := map[int32]string{}
	for _, broker := range response.Brokers {
		brokers[broker.NodeID] = net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port))
	}
	c.advertised.Store(new(slices.Collect(maps.Values(brokers))))
	return response, brokers, nil
}

// addresses outlive the configured brokers, and are shuffled so that a frozen one is not always tried first.
func (c *Client) addresses() []string {
	all := slices.Concat(*c.advertised.Load(), c.config.Brokers)
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// leader finds a partition's leader, from memory if it can.
func (c *Client) leader(ctx context.Context, p Partition) (string, error) {
	for asked := false; ; asked = true {
		stored, _ := c.leaders.Load(p.Topic)
		leaders, _ := stored.(map[int]string)
		switch {
		case leaders[p.Index] != "":
			return leaders[p.Index], nil
		case asked:
			return "", refusal(kerr.LeaderNotAvailable.Code, p, "")
		}
		if _, err := c.countPartitions(ctx, p.Topic); err != nil {
			return "", err
		}
	}
}

func (c *Client) forgetLeaders(topic string) { c.leaders.Store(topic, map[int]string{}) }
