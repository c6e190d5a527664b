package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
)

const (
	farKafka = 25 * time.Millisecond
	// These versions of two requests came with Kafka 2.4 and 2.8.
	createWithDefaults, metadataWithIDs = 4, 10
)

// Subject is what a pipeline asks of Kafka.
type Subject struct {
	Own     []kafka.TopicSpec
	Sources []string
	// Required holds the source topics that must exist, which are all but those of labels.
	Required map[string]bool
	Groups   []string
}

// SubjectOf lists what one generation of a pipeline asks of Kafka.
func SubjectOf(pipeline string, plan *aggregate.Plan, generation string) Subject {
	s := plan.Spec()
	subject := Subject{
		Own:      topology.OwnTopics(pipeline, generation, s.Shards),
		Sources:  topology.SourceTopics(s),
		Required: map[string]bool{},
		Groups:   []string{topology.RouterGroup(pipeline, generation), topology.WorkerGroup(pipeline, generation)},
	}
	for i, source := range s.Sources {
		if !plan.OnlyLabels(i) {
			subject.Required[source.Topic] = true
		}
	}
	return subject
}

// AddRejects adds the topics for the rejects of a pipeline's generations. A lone generation needs none,
// but beside others even the live one does, from the moment that another is promoted.
func (s *Subject) AddRejects(pipeline string, generations []string) {
	if len(generations) < 2 {
		return
	}
	for _, generation := range generations {
		s.Own = append(s.Own, topology.RejectsTopicSpec(pipeline, generation))
	}
}

type kafkaExam struct {
	report  *Report
	client  *kafka.Client
	brokers int
}

// Kafka examines the brokers, and the pipeline's topics and groups.
func (r *Report) Kafka(ctx context.Context, client *kafka.Client, subject Subject) {
	addresses, err := client.Brokers(ctx)
	if err != nil {
		r.Add(Failure, "", "Kafka's brokers cannot be listed: %v", err)
		return
	}
	exam := kafkaExam{r, client, len(addresses)}
	for _, address := range slices.Sorted(slices.Values(addresses)) {
		exam.broker(ctx, address)
	}
	for _, name := range subject.Sources {
		exam.source(ctx, name, !subject.Required[name])
	}
	for _, wanted := range subject.Own {
		exam.ownTopic(ctx, wanted)
	}
	for _, group := range subject.Groups {
		exam.group(ctx, group)
	}
}

func (e kafkaExam) broker(ctx context.Context, address string) {
	var answer *apiversions.Response
	e.report.roundTrip("broker "+address, farKafka, func() (err error) {
		answer, err = kafka.Send[apiversions.Response](ctx, e.client, address, &apiversions.Request{})
		return err
	})
	if answer == nil {
		return
	}
	var versions kversion.Versions
	for _, api := range answer.ApiKeys {
		versions.SetMaxKeyVersion(api.ApiKey, api.MaxVersion)
	}
	below := func(key kmsg.Key, version int16) bool {
		newest, _ := versions.LookupMaxKeyVersion(int16(key))
		return newest < version
	}
	switch {
	case below(kmsg.CreateTopics, createWithDefaults):
		e.report.Add(Failure, "", "broker %s is older than Kafka 2.4; upgrade it", address)
	case below(kmsg.Metadata, metadataWithIDs):
		e.report.Add(Warning, "", "broker %s is older than Kafka 2.8, so a recreated topic may go unnoticed", address)
	default:
		e.report.Add(OK, "", "broker %s is Kafka 2.8 or later (by its protocol, %s)", address, versions.VersionGuess())
	}
}

// describe reports a topic on which rights are missing, and returns nil unless it is known to exist or not to.
func (e kafkaExam) describe(ctx context.Context, name string, needs ...kmsg.ACLOperation) *metadata.ResponseTopic {
	request := &metadata.Request{TopicNames: []string{name}, IncludeTopicAuthorizedOperations: true}
	response, err := kafka.Ask[metadata.Response](ctx, e.client, request)
	if err != nil {
		e.report.Add(Failure, "", "topic %s cannot be described: %v", name, err)
		return nil
	}
	topic := &response.Topics[0]
	switch topic.ErrorCode {
	case 0:
		e.rights("topic", name, topic.TopicAuthorizedOperations, needs...)
	case kerr.TopicAuthorizationFailed.Code:
		e.rights("topic", name, 0, needs...)
		return nil
	}
	return topic
}

func (e kafkaExam) source(ctx context.Context, name string, optional bool) {
	topic := e.describe(ctx, name, kmsg.ACLOperationRead)
	create := createCommand(kafka.TopicSpec{Name: name, Partitions: 8})
	switch {
	case topic == nil:
	case len(topic.Partitions) > 0:
		e.report.Add(OK, "", "source topic %s has %d partitions", name, len(topic.Partitions))
	case optional:
		e.report.Add(Warning, create, "topic %s does not exist, so there are no labels yet", name)
	default:
		e.report.Add(Failure, create, "source topic %s does not exist", name)
	}
}

func (e kafkaExam) ownTopic(ctx context.Context, wanted kafka.TopicSpec) {
	known := len(e.report.Findings)
	topic := e.describe(ctx, wanted.Name, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	if topic == nil {
		return
	}
	if len(topic.Partitions) == 0 {
		e.creatable(ctx, wanted)
		return
	}
	settings, err := e.client.TopicSettings(ctx, wanted.Name)
	if err != nil {
		e.report.Add(Warning, grantCommand("topic", wanted.Name, "DescribeConfigs"), "settings unchecked: %v", err)
	}
	flaws := topology.Audit(wanted, settings[wanted.Name])
	for _, flaw := range append(flaws, topology.AuditPartitions(wanted, len(topic.Partitions))...) {
		level := Warning
		if flaw.Unsafe {
			level = Failure
		}
		e.report.Add(level, flaw.Fix, "%s", flaw.Problem)
	}
	e.durability(wanted.Name, len(topic.Partitions[0].ReplicaNodes), settings[wanted.Name])
	if len(e.report.Findings) == known {
		e.report.Add(OK, "", "topic %s is set up as it should be", wanted.Name)
	}
}

// creatable has the controller judge the topic's creation, with its rights and policies, without carrying it out.
func (e kafkaExam) creatable(ctx context.Context, wanted kafka.TopicSpec) {
	request := e.client.CreateRequest(wanted)
	request.ValidateOnly = true
	response, err := kafka.Ask[createtopics.Response](ctx, e.client, request)
	if err == nil && response.Topics[0].ErrorCode != 0 {
		err = fmt.Errorf("%w %s", kerr.ErrorForCode(response.Topics[0].ErrorCode), response.Topics[0].ErrorMessage)
	}
	if err != nil {
		e.report.Add(Failure, createCommand(wanted), "topic %s does not exist, and cannot be created: %v", wanted.Name, err)
		return
	}
	e.report.Add(OK, "", "topic %s will be created", wanted.Name)
}

func (e kafkaExam) durability(topic string, replicas int, settings map[string]string) {
	warn := func(setting, better, consequence string) {
		fix := topology.AlterCommand(topic, map[string]string{setting: better})
		e.report.Add(Warning, fix, "topic %s has %s=%s, so %s", topic, setting, settings[setting], consequence)
	}
	if replicas < min(e.brokers, 3) {
		e.report.Add(Warning, "kafka-reassign-partitions.sh --bootstrap-server $BROKERS --execute "+
			"--reassignment-json-file PLAN", "topic %s has %d replicas, on %d brokers", topic, replicas, e.brokers)
	}
	if replicas >= 3 && settings["min.insync.replicas"] == "1" {
		warn("min.insync.replicas", "2", "the loss of one broker can lose acknowledged records")
	}
	if settings["unclean.leader.election.enable"] == "true" {
		warn("unclean.leader.election.enable", "false", "an election can lose acknowledged records")
	}
	if limit, err := strconv.Atoi(settings["max.message.bytes"]); err == nil && limit < kafka.MaxBatchBytes {
		warn("max.message.bytes", "1048588", "batches are split, dead letters are cut, and a larger event stops Shoal")
	}
}

func createCommand(topic kafka.TopicSpec) string {
	command := fmt.Sprintf("kafka-topics.sh --bootstrap-server $BROKERS --create --topic %s --partitions %d",
		topic.Name, topic.Partitions)
	for _, name := range slices.Sorted(maps.Keys(topic.Configs)) {
		command += " --config " + name + "=" + topic.Configs[name]
	}
	return command
}
