package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/sandbox"
)

// These tests are about state or records that have been lost.

func TestARestoreTellsConsumersNothingThatTheyKnow(t *testing.T) {
	s := newStore(t)
	s.servers.needSingleRedis()
	s.send(s.everyone(100, 0)...)
	process := s.run()
	s.shoal("wait")
	backup := s.servers.keys()
	for day := 1; day <= 3; day++ {
		s.send(s.everyone(300, day)...)
		s.shoal("wait")
	}
	s.stop(process)

	news := s.follow()
	s.servers.forgetKeys()
	s.servers.restore(backup, s.name)
	s.run()
	s.wantTotal("orders", 1000)
	if changes := news(); len(changes) > 0 {
		t.Errorf("the recovery published %d changes, such as %+v", len(changes), changes[0])
	}
	s.wantChangesToMatch("out")
}

func TestASecondDeploymentWithAnotherRedisRefuses(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(30, 0)...)
	s.run()
	s.shoal("wait")
	news := s.follow()
	other, err := sandbox.Start()
	s.ok(err)
	defer other.Close()
	s.refused("another Redis", "run", "--redis", other.Redis, "--redis-sentinel=", "--redis-cluster=false")
	s.shoal("wait")
	if changes := news(); len(changes) > 0 {
		t.Errorf("%d changes were published", len(changes))
	}
}

func TestARebuildAsksForTheArchives(t *testing.T) {
	s := newStore(t)
	s.write("2023.jsonl", `{"user":"u1","at":"2023-05-01","amount":900}`)
	s.send(s.everyone(30, 0)...)
	process := s.run()
	s.shoal("wait")
	archives := []string{"2023.jsonl", "--cutover", "2024-01-01"}
	s.shoal(append([]string{"replay", "--generation", "whole"}, archives...)...)
	s.shoal("promote", "--generation", "whole")
	s.stop(process)

	news := s.follow()
	s.servers.forgetKeys()
	s.refused("2023.jsonl", "run")
	s.refused("not done", append([]string{"replay", "--generation", "rebuilt", "--timeout", "4s"}, archives...)...)
	s.run()
	s.shoal(append([]string{"replay", "--generation", "rebuilt"}, archives...)...)
	s.wantTotal("orders", 31)
	for _, change := range news() {
		if change.User == "u1" && change.Segmentation == "tier" && change.Name != "high" {
			t.Errorf("the rebuild published %+v", change)
		}
	}
}

func TestAnAcceptedGapCoversOnlyThatLoss(t *testing.T) {
	s := newStore(t)
	lose := func(day int) {
		s.send(s.everyone(30, day)...)
		s.servers.expire(s.name)
	}
	s.send(s.everyone(30, 0)...)
	process := s.run()
	s.shoal("wait")
	s.stop(process)

	lose(1)
	process = s.run("--accept-gap")
	s.wantTotal("orders", 30)
	s.stop(process)

	lose(2)
	named := regexp.MustCompile(`--accept-gap=\S+`).FindString(s.refused("lost", "run", "--accept-gap"))
	process = s.run(named)
	s.wantTotal("orders", 30)
	s.stop(process)
	if losses := s.status().Losses; len(losses) != 6 || !strings.Contains(s.shoal("status"), "10 records") {
		t.Errorf("two losses on three partitions are recorded as %+v", losses)
	}

	lose(3)
	s.refused("lost", "run", named)
}

func TestARebuildLeavesNoRowsOfTheLostGeneration(t *testing.T) {
	s := newStore(t)
	s.servers.needSingleRedis()
	s.send(s.everyone(30, 0)...)
	process := s.run()
	s.shoal("wait")
	s.stop(process)
	// This is what a Redis Cluster is left with when it loses the node of shard 0.
	s.ok(s.servers.redis.Del(s.ctx, s.servers.redis.Keys(s.ctx, "shoal:*:{"+s.name+":0}*").Val()...).Err())
	s.run()
	s.wantTotal("orders", 30)
	if keys := s.servers.redis.Keys(s.ctx, "shoal:*:{"+s.name+":*}:g1:*").Val(); len(keys) > 0 {
		t.Errorf("these keys are left: %v", keys)
	}
}

func TestLosingTheErasuresStopsThePipeline(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(5, 0)...)
	process := s.run()
	s.shoal("wait")
	s.shoal("forget", "u1")
	s.stop(process)
	erasures := s.ownTopic("erasures")
	deletion := kmsg.DeleteTopicsRequest{
		TopicNames: []string{erasures}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &erasures}}, TimeoutMillis: 30_000,
	}
	_, err := deletion.RequestWith(s.ctx, s.servers.kafka)
	s.ok(err)

	s.run(regexp.MustCompile(`--accept-gap=\S+`).FindString(s.refused("must stay forgotten", "run")))
	s.eventually("the loss is accepted", func() bool { return len(s.status().Members) == 1 })
	s.shoal("forget", "u2")
	s.wantTotal("spend", 3+4+5)
}
