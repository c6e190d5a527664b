package e2e_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go/protocol/incrementalalterconfigs"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/doctor"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

const shopShards = 6

// fill sends the first orders, which also creates the source topic.
func (r *rig) fill(n int) map[string]map[string]float64 {
	want := map[string]map[string]float64{}
	r.more(n, want)
	return want
}

func (r *rig) more(n int, want map[string]map[string]float64) {
	r.orders("orders.jsonl", n, want)
	r.shoal("send", "orders.jsonl")
}

func (r *rig) wantSettled(want map[string]map[string]float64) {
	r.Helper()
	r.shoal("wait", "--timeout", "4m")
	r.shoal("export", "--out", "out")
	r.wantFeatures("out", want)
}

// alter does what kafka-configs.sh does with --add-config.
func (r *rig) alter(client *kafka.Client, topic, pairs string) {
	resource := incrementalalterconfigs.RequestResource{
		ResourceType: int8(kmsg.ConfigResourceTypeTopic), ResourceName: topic,
	}
	for pair := range strings.SplitSeq(pairs, ",") {
		name, value, _ := strings.Cut(pair, "=")
		resource.Configs = append(resource.Configs, incrementalalterconfigs.RequestConfig{Name: name, Value: value})
	}
	request := &incrementalalterconfigs.Request{Resources: []incrementalalterconfigs.RequestResource{resource}}
	response, err := kafka.Ask[incrementalalterconfigs.Response](r.ctx, client, request)
	r.ok(err)
	r.ok(kerr.ErrorForCode(response.Responses[0].ErrorCode))
}

func TestTopicsWithTheBrokersDefaultsAreRefusedUntilTheirFixesAreRun(t *testing.T) {
	r := newRig(t, shop)
	want, client := r.fill(300), r.cluster()
	for _, topic := range topology.OwnTopics(r.name, "g1", shopShards) {
		topic.Configs = nil
		r.ok(client.CreateTopic(r.ctx, topic))
	}
	refusal := r.failing("run")
	r.wantPhrases(refusal, ".changes has cleanup.policy=delete", ".models has", ".erasures has")

	var report doctor.Report
	r.ok(json.NewDecoder(strings.NewReader(r.failing("doctor", "--json"))).Decode(&report))
	failures := report.Count(doctor.Failure)
	if failures != 3 {
		t.Fatalf("%d failures in %+v", failures, report)
	}
	for _, finding := range report.Findings {
		if finding.Level == doctor.Failure {
			r.wantPhrases(refusal, finding.Fix)
		}
	}

	for _, fix := range regexp.MustCompile(`--entity-name (\S+) --add-config (\S+)`).FindAllStringSubmatch(refusal, -1) {
		r.alter(client, fix[1], fix[2])
	}
	r.eventually("a clean report", func() bool { return r.command(binary, "doctor").Run() == nil })
	r.run()
	r.wantSettled(want)
}

func TestDoctorNamesAMissingSourceAndAServerThatIsDown(t *testing.T) {
	r := newRig(t, shop)
	out := r.failing("doctor", "--redis", "redis://"+r.freeAddress(), "--redis-cluster=false", "--redis-sentinel=")
	r.wantPhrases(out, "source topic "+r.name+" does not exist", "--create --topic "+r.name,
		"cannot connect to Redis", ".changes will be created", "2 of the checks failed")
	if topics, err := r.cluster().Topics(r.ctx, topology.ChangesTopic(r.name)); err != nil || len(topics) > 0 {
		t.Errorf("the doctor left %v, %v", topics, err)
	}
}

func TestSmallMessageLimitsSplitBatchesAndCutDeadLetters(t *testing.T) {
	newRig(t, shopInOneShard).wantToFitMessagesOf(65_000, 30_000)
}

var shopInOneShard = strings.Replace(shop, "shards: 6", "shards: 1", 1)

// wantToFitMessagesOf runs the orders and one huge bad record through topics with a low max.message.bytes.
func (r *rig) wantToFitMessagesOf(limit, orders int) {
	client := r.cluster()
	for _, topic := range topology.OwnTopics(r.name, "g1", 1) {
		topic.Configs["max.message.bytes"] = fmt.Sprint(limit)
		r.ok(client.CreateTopic(r.ctx, topic))
	}
	want := r.fill(orders)
	oversized := fmt.Sprintf(`{"user":"u1","at":"never","note":%q}`, strings.Repeat("x", 600_000))
	r.produce(oversized)
	r.run()
	r.wantSettled(want)
	r.wantChangesToMatch("out")
	letters := r.kcat("", "-C", "-e", "-t", topology.DeadLettersTopic(r.name), "-f", `%h %s\n`)
	r.wantPhrases(letters, fmt.Sprint("shoal_truncated=", len(oversized)), "shoal_offset=", `"at":"never"`)
	count := strings.Count(letters, "\n")
	if count != 1 {
		r.Errorf("%d dead letters", count)
	}
}

func TestAPrefixKeepsPipelinesOfOneNameApart(t *testing.T) {
	r := newRig(t, shop)
	want := r.fill(300)
	r.variables = append(r.variables, "SHOAL_PREFIX=prod-crm-", "SHOAL_COMPRESSION=gzip", "SHOAL_REPLICATION=1")
	process := r.watch()
	r.wantSettled(want)
	r.shoal("forget", "u1")
	r.wantPhrases(r.shoal("topics"), "prod-crm-"+r.name+".g1.routers")
	r.wantPhrases(r.kcat("", "-C", "-e", "-t", "prod-crm-"+r.name+".changes"), `"u2"`)
	if !process.answers("/v1/pipelines/"+r.name+"/users/u2", 200) {
		t.Error("the API does not know the pipeline by its name")
	}
	names, err := r.cluster().TopicNames(r.ctx)
	if err != nil || strings.Contains(strings.Join(names, " "), "shoal."+r.name) {
		t.Errorf("the topics are %v, %v", names, err)
	}
	r.failing("user", "u2", "--prefix", "shoal.")
	r.wantPhrases(r.failing("status", "--prefix", "a/b"), "--prefix takes")
}
