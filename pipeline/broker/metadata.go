package broker

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"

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

// layout is where a topic lives.
type layout struct {
	id      [16]byte
	leaders []string // by partition; empty during an election
}

func (l layout) leader(p Partition) (string, error) {
	if p.Index < 0 || p.Index >= len(l.leaders) {
		return "", refusal(kerr.UnknownTopicOrPartition.Code, "partition", p)
	}
	if l.leaders[p.Index] == "" {
		return "", refusal(kerr.LeaderNotAvailable.Code, "partition", p)
	}
	return l.leaders[p.Index], nil
}

// Topics describes those of the named topics that exist. It always asks the cluster, and creates nothing.
func (c *Client) Topics(ctx context.Context, names ...string) (map[string]Topic, error) {
	layouts, err := retry(ctx, func() (map[string]layout, error) { return c.metadata(ctx, names) })
	if err != nil {
		return nil, err
	}
	topics := make(map[string]Topic, len(layouts))
	for name, l := range layouts {
		topics[name] = Topic{name, l.id, len(l.leaders)}
	}
	return topics, nil
}

func (c *Client) metadata(ctx context.Context, topics []string) (layouts map[string]layout, err error) {
	err = c.anyBroker(func(address string) error {
		layouts, err = c.metadataFrom(ctx, address, topics)
		return err
	})
	return layouts, err
}

func (c *Client) metadataFrom(ctx context.Context, address string, topics []string) (map[string]layout, error) {
	request := &kmsg.MetadataRequest{Version: c.metadataVersion, Topics: []kmsg.MetadataRequestTopic{}} // nil would mean all
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	answer, err := c.callRaw(ctx, address, quickTimeout, request, new([]byte))
	if err != nil {
		return nil, err
	}
	response := answer.(*kmsg.MetadataResponse)
	brokers := map[int32]string{}
	for _, b := range response.Brokers {
		brokers[b.NodeID] = hostPort(b.Host, b.Port)
	}
	layouts := map[string]layout{}
	for _, t := range response.Topics {
		if t.Topic == nil || t.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		if err := refusal(t.ErrorCode, "topic", *t.Topic); err != nil {
			return nil, err
		}
		l := layout{t.TopicID, make([]string, len(t.Partitions))}
		for _, p := range t.Partitions {
			if p.Partition >= 0 && int(p.Partition) < len(l.leaders) {
				l.leaders[p.Partition] = brokers[p.Leader]
			}
		}
		layouts[*t.Topic] = l
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = slices.Sorted(maps.Values(brokers))
	for _, topic := range topics {
		delete(c.layouts, topic)
	}
	maps.Copy(c.layouts, layouts)
	return layouts, nil
}

// anyBroker tries brokers until one answers. It keeps to that one, so that successive answers
// do not go back in time, and it outlives the addresses that it was first given.
func (c *Client) anyBroker(ask func(address string) error) (err error) {
	c.mu.Lock()
	preferred := c.preferred
	c.mu.Unlock()
	others := c.advertised()
	rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	addresses := slices.Concat([]string{preferred}, others, c.config.Brokers)
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		if err = ask(address); !Passing(err) {
			c.mu.Lock()
			c.preferred = address
			c.mu.Unlock()
			break
		}
	}
	return err
}

func (c *Client) advertised() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.brokers)
}

// leader finds a partition's leader, from memory if it can.
func (c *Client) leader(ctx context.Context, p Partition) (string, error) {
	c.mu.Lock()
	known := c.layouts[p.Topic]
	c.mu.Unlock()
	if p.Index >= 0 && p.Index < len(known.leaders) && known.leaders[p.Index] != "" {
		return known.leaders[p.Index], nil
	}
	layouts, err := c.metadata(ctx, []string{p.Topic})
	if err != nil {
		return "", err
	}
	found, exists := layouts[p.Topic]
	if !exists {
		return "", &MissingTopicError{p.Topic}
	}
	return found.leader(p)
}

// distrust forgets where a topic lives, and which broker said so: it may be cut off from the rest.
func (c *Client) distrust(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.layouts, topic)
	c.preferred = ""
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// byTopic groups partition indexes as requests want them.
func byTopic(partitions []Partition) map[string][]int32 {
	indexes := map[string][]int32{}
	for _, p := range partitions {
		indexes[p.Topic] = append(indexes[p.Topic], int32(p.Index))
	}
	return indexes
}
