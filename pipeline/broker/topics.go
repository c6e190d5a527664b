package broker

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/deletetopics"
	"github.com/twmb/franz-go/pkg/kerr"
)

// brokerWait is the part of slowTimeout that a broker may spend waiting on its peers, in milliseconds.
const brokerWait = 8000

// TopicSpec describes a topic to create, with the broker's default replication.
type TopicSpec struct {
	Name       string
	Partitions int
	Configs    map[string]string
}

// CreateTopic returns once the topic can be used. One that exists is left as it is, and needs no right to create.
func (c *Client) CreateTopic(ctx context.Context, spec TopicSpec) error {
	topic := createtopics.RequestTopic{Name: spec.Name, NumPartitions: int32(spec.Partitions), ReplicationFactor: -1}
	for name, value := range spec.Configs {
		topic.Configs = append(topic.Configs, createtopics.RequestConfig{Name: name, Value: value})
	}
	request := &createtopics.Request{Topics: []createtopics.RequestTopic{topic}, TimeoutMs: brokerWait}
	err := c.ensure(ctx, spec.Name, true, func(address string) error {
		response, err := call[*createtopics.Response](ctx, c, address, slowTimeout, request)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			if t.ErrorCode != kerr.TopicAlreadyExists.Code {
				err = explained(refusal(t.ErrorCode, "create topic", t.Name), t.ErrorMessage)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	topics, err := c.Topics(ctx, spec.Name)
	if err != nil {
		return err
	}
	_, err = c.Spans(ctx, topics[spec.Name].All()) // answered once every leader has its log
	return err
}

// DeleteTopic returns once the topic is gone. One that is missing is no error.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	request := &deletetopics.Request{TopicNames: []string{name}, TimeoutMs: brokerWait}
	return c.ensure(ctx, name, false, func(address string) error {
		response, err := call[*deletetopics.Response](ctx, c, address, slowTimeout, request)
		if err != nil {
			return err
		}
		for _, t := range response.Responses {
			if t.ErrorCode != kerr.UnknownTopicOrPartition.Code {
				err = refusal(t.ErrorCode, "delete topic", t.Name)
			}
		}
		return err
	})
}

// ensure makes a change unless the topic is already as wanted, then waits until every reachable broker has heard.
func (c *Client) ensure(ctx context.Context, topic string, wanted bool, change func(address string) error) error {
	topics, err := c.Topics(ctx, topic)
	if err != nil {
		return err
	}
	_, exists := topics[topic]
	done := exists == wanted
	_, err = retry(ctx, func() (any, error) {
		if !done {
			if err := c.anyBroker(change); err != nil {
				return nil, err
			}
			done = true
		}
		for _, address := range c.advertised() {
			layouts, err := c.metadataFrom(ctx, address, []string{topic})
			if errors.As(err, new(*linkError)) {
				continue // it catches up before it serves again
			}
			if err != nil {
				return nil, err
			}
			if _, exists := layouts[topic]; exists != wanted {
				return nil, refusal(kerr.RequestTimedOut.Code, "topic", topic)
			}
		}
		return nil, nil
	})
	return err
}
