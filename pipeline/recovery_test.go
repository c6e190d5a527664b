package pipeline_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
	"shoal/stages/sharding"
)

func TestScalingUnderLoadKeepsTotals(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(3000, 3000)...)
	tinyCache := pipeline.Options{CacheBytes: 16 << 10}
	processes := []*process{r.serveWith(tinyCache)}
	r.wait()
	stop := r.load(3000)
	for range 3 {
		processes = append(processes, r.serveWith(tinyCache))
	}
	r.eventually("four members", func() bool {
		members := r.status().Members
		return len(members) == 4 && !slices.ContainsFunc(members, func(m query.Process) bool { return len(m.Shards) != 1 })
	})
	r.wait()
	r.ok(processes[0].stop())
	r.ok(processes[2].stop())
	r.wait()
	stop()
	r.settle()
}

func TestRoutingEverythingAgainChangesNoTotal(t *testing.T) {
	r := newRig(t)
	first := r.serve()
	for range 5 { // so that the second router cuts its batches differently
		r.send(r.shoppers(90, 200)...)
		time.Sleep(30 * time.Millisecond)
	}
	r.settle()
	r.ok(first.stop())
	r.deleteKeys(r.keys("positions"))
	r.send(r.shoppers(90, 200)...)
	r.serve()
	r.settle()
}

func TestLateWritesAreRepaired(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	r.serve()
	r.settle()
	published := r.read(topology.ChangesTopic(r.name))
	stale := slices.DeleteFunc(published, func(record *kgo.Record) bool { return string(record.Key) != "u0" })[0]
	r.send(r.order("u0", start, 2000))
	before := r.settle()

	future := fmt.Sprint(time.Now().Add(time.Hour).UnixMicro())
	ghost := &kgo.Record{
		Topic: stale.Topic, Partition: int32(sharding.Of([]byte("ghost"), 4)), Key: []byte("ghost"),
		Value:   []byte(`{"id":"x","user":"ghost","version":` + future + `,"segments":{"value":"s1"}}`),
		Headers: []kgo.RecordHeader{{Key: "version", Value: []byte(future)}, {Key: "ce_id", Value: []byte("x")}},
	}
	r.send(
		&kgo.Record{
			Topic:     stale.Topic,
			Partition: stale.Partition,
			Key:       stale.Key,
			Value:     stale.Value,
			Headers:   stale.Headers,
		},
		ghost,
	)
	if after := r.settle(); count(after, changelog.Resync) != 2 || count(after, "") != count(before, "")+5 {
		t.Errorf("u0: %+v\nghost: %+v", after["u0"], after["ghost"])
	}
}

func TestARollbackOfRedisIsRepaired(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(90, 900)...)
	first := r.serve()
	r.settle()
	r.ok(first.stop())
	restore := r.backUp()
	second := r.serve()
	for i := range 200 {
		r.send(r.order(fmt.Sprint("u", i), start, float64(9000+i)))
	}
	r.settle()
	lost := r.view("").Set()
	r.ok(second.stop())
	restore()
	r.serve()
	r.settle()
	for _, segment := range r.view("").Set().Models[0].Segments {
		if same := lost.Models[0].Segment(
			segment.ID,
		); segment.ID > 3 && segment.ID <= lost.LastIDs["value"] &&
			(same == nil || same.Key != segment.Key) {
			t.Errorf("id %v was used again", segment.ID)
		}
	}
}

func TestAnEmptiedRedisRebuildsOrStops(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(90, 900)...)
	first := r.serve()
	r.settle()
	r.ok(first.stop())
	r.deleteKeys(r.keys(""))
	second := r.serve()
	for user, messages := range r.settle() {
		if len(messages) != 2 || messages[1].Cause != changelog.Resync || *messages[1].From != *messages[0].To {
			t.Fatalf("%s: %+v", user, messages)
		}
	}

	r.expire(r.topic)
	r.deleteKeys(r.keys("catalog"))
	r.refused(second.end(), "cannot be rebuilt", "--accept-gap")
}

func TestAGapStopsThePipelineUntilAccepted(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	first := r.serve()
	r.settle()
	r.ok(first.stop())
	counted := maps.Clone(r.totals)
	r.send(r.shoppers(30, 300)...)
	r.expire(r.topic)
	r.totals = counted
	r.refused(r.serve().end(), r.topic, "--accept-gap")
	if alarms := r.status().Alarms; len(alarms) != 1 {
		t.Errorf("alarms: %v", alarms)
	}
	r.send(r.shoppers(30, 30)...)
	r.serveWith(pipeline.Options{Accept: admin.Accept{Gaps: []string{admin.FirstGap}}})
	r.settle()
}

func TestARecreatedTopicStopsThePipelineUntilAccepted(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	first := r.serve()
	r.settle()
	r.ok(r.kafka.DeleteTopic(r.ctx, r.topic))
	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic, Partitions: 3}))
	r.refused(first.end(), r.topic)
	r.refused(r.serve().end(), "--accept-topic "+r.topic+"=new")
	r.client = r.newClient()
	r.send(r.shoppers(30, 60)...)
	r.serveWith(pipeline.Options{Accept: admin.Accept{Topics: map[string]string{r.topic: admin.NewTopic}}})
	r.settle()
}

func TestAMistypedTopicCreatesNothing(t *testing.T) {
	r := newRig(t, "NAME-orders", "NAME-ordres")
	r.refused(r.serve().end(), "-ordres does not exist")
	topics, err := r.kafka.Topics(r.ctx, r.name+"-ordres", topology.ChangesTopic(r.name))
	if err != nil || len(topics) > 0 || len(r.keys("")) > 0 {
		t.Errorf("%v, %v, %v", topics, r.keys(""), err)
	}
}
