package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/files"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
)

// archive writes a file with an order for each of 30 users, from a year before the others, and counts them.
func (r *rig) archive(name string) []files.Input {
	text, at := "user,at,amount\n", start.AddDate(-1, 0, 0)
	for i := range 30 {
		r.order(fmt.Sprint("u", i), at, 50)
		text += fmt.Sprintf("u%d,%s,50\n", i, at.Format(time.RFC3339))
	}
	path := filepath.Join(r.TempDir(), name)
	r.ok(os.WriteFile(path, []byte(text), 0o600))
	inputs, err := files.Resolve(r.spec, []string{path})
	r.ok(err)
	return inputs
}

// catchUpAndBackUp runs a process until it has read all that was sent, stops it, and backs Redis up.
func (r *rig) catchUpAndBackUp() (restore func()) {
	r.Helper()
	process := r.serve()
	r.wait()
	r.ok(process.stop())
	return r.backUp()
}

func TestHistoryFromArchivesIsNotLostUnasked(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	first := r.serve()
	r.wait()
	archives := append(r.archive("a.csv"), r.archive("b.csv")...)
	r.promote(admin.Replay{Generation: "whole", Archives: archives, Since: start})
	r.settle()

	plain := admin.Replay{Generation: "plain", Spec: r.spec}
	r.refused(r.Admin.StartReplay(r.ctx, plain, nil), "a.csv", "--carry", "--accept-gap")
	half := admin.Replay{Generation: "half", Spec: r.spec, Archives: archives[:1], Since: start}
	r.refused(r.Admin.StartReplay(r.ctx, half, nil), "b.csv", "--accept-gap")
	r.replay(admin.Replay{Generation: "recent", Since: start})
	r.ok(r.Admin.Drop(r.ctx, "g1"))

	r.ok(first.stop())
	r.deleteKeys(r.keys(""))
	r.refused(r.Admin.StartReplay(r.ctx, half, nil), "b.csv", "--accept-gap")
	r.refused(r.serve().end(), "a.csv", "--accept-gap=rebuild@g2")
}

func TestHistoryFromARecreatedTopicIsNotLostUnasked(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	first := r.serve()
	r.wait()
	second := r.recreate(first, admin.NewTopic)
	plain := admin.Replay{Generation: "plain", Spec: r.spec}
	r.refused(r.Admin.StartReplay(r.ctx, plain, nil), r.topic, "started over")

	r.ok(second.stop())
	r.deleteKeys(r.keys(""))
	r.refused(r.serve().end(), "started over", "--accept-gap=rebuild@g2")
}

func TestASuccessorRefusesToLackItsPredecessorsHistory(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	r.serve()
	r.wait()
	r.expire(r.topic)

	name := r.name + "-2"
	successor := pipeline.Open(name, r.kafka, r.redis, zap.NewNop())
	r.spec = r.edited("name: NAME", "name: NAME-2\nsucceeds: NAME")
	plan := r.plan()
	r.refused(successor.Admin.Bootstrap(r.ctx, plan, admin.Accept{}), "retention", r.topic, "--accept-gap=rebuild@g1")
	r.ok(successor.Admin.Bootstrap(r.ctx, plan, admin.Accept{Gaps: []string{"rebuild@g1"}}))
}

func TestARestoreDoesNotUndoAPromotionUnasked(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	restore := r.catchUpAndBackUp()
	second := r.serve()
	r.spec = r.edited("3 months", "2 months")
	r.promote(admin.Replay{Generation: "next"})
	r.ok(second.stop())
	restore()

	err := r.serve().end()
	r.refused(err, "before generation next was promoted", "--accept-gap=promotion@")
	ledger, err := r.Admin.Kafka.ReadLedger(r.ctx, r.name)
	r.ok(err)
	loss := fmt.Sprint("promotion@", ledger.Memo.Promoted.Unix())
	r.serveWith(pipeline.Options{Accept: admin.Accept{Gaps: []string{loss}}})
	r.settle()
	r.serve()
	if status := r.status(); status.Generation != "g1" || !strings.Contains(fmt.Sprint(status), "undid a promotion") {
		t.Errorf("%+v", status)
	}
}

func TestARestoreDoesNotBringBackASupersededSpec(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	restore := r.catchUpAndBackUp()
	old, edited := r.spec, r.edited("k: 3", "k: 2")
	for _, byApply := range []bool{false, true} {
		r.spec = edited
		process := r.serve()
		r.wait()
		if k := len(r.status().Segmentations[0].Segments); k != 2 {
			t.Fatalf("there are %d segments", k)
		}
		r.ok(process.stop())
		restore()
		r.spec = old
		r.refused(r.serve().end(), "before the spec was edited", "shoal apply")
		if byApply {
			r.ok(r.Admin.Apply(r.ctx, old))
			r.serve()
			r.settle()
		}
	}
}

func TestARestoreKeepsWhatHasBeenSuperseded(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	restore := r.catchUpAndBackUp()
	current, tried := r.spec, r.edited("k: 3", "k: 2")
	r.spec = tried
	second := r.serve()
	r.ok(r.Admin.Apply(r.ctx, current))
	r.wait()
	r.ok(second.stop())
	restore()
	r.serve()
	r.wait()
	if k := len(r.status().Segmentations[0].Segments); k != 3 {
		t.Errorf("there are %d segments", k)
	}
}

func TestARebuildLacksNothingThatWasGoneAtTheStart(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	r.expire(r.topic)
	clear(r.totals)
	r.send(r.shoppers(30, 300)...)
	first := r.serve()
	r.wait()
	r.ok(first.stop())
	r.deleteKeys(r.keys(""))
	r.ok(r.Admin.Bootstrap(r.ctx, r.plan(), admin.Accept{}))
	r.serve()
	r.settle()
}

func TestAnEarlierBackupIsExactAfterALaterOneRecreatedTheShardTopic(t *testing.T) {
	r := newRig(t)
	var restores []func()
	for range 2 {
		r.send(r.shoppers(30, 300)...)
		restores = append(restores, r.catchUpAndBackUp())
	}
	r.send(r.shoppers(30, 300)...)
	shards := topology.ShardTopic(r.name, "g1")
	r.ok(r.kafka.DeleteTopic(r.ctx, shards))
	r.ok(r.Admin.Bootstrap(r.ctx, r.plan(), admin.Accept{}))
	recreated, _, err := r.Admin.Kafka.Topic(r.ctx, shards)
	r.ok(err)
	accept := admin.Accept{Topics: map[string]string{shards: admin.NewTopic + admin.RecreationSuffix(recreated.ID)}}
	for _, restore := range slices.Backward(restores) {
		restore()
		r.refused(r.serve().end(), "--accept-topic "+shards)
		process := r.serveWith(pipeline.Options{Accept: accept})
		r.settle()
		r.ok(process.stop())
	}
}

func (r *rig) plan() *aggregate.Plan {
	plan, err := admin.Compile(r.spec)
	r.ok(err)
	return plan
}

func TestAReplayTakesTopicsThatWereMadeInAdvance(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	r.serve()
	for _, topic := range topology.OwnTopics(r.name, "next", r.spec.Shards) {
		r.ok(r.Admin.Kafka.CreateTopic(r.ctx, topic))
	}
	r.replay(admin.Replay{Generation: "next"})
	r.wantTotals("next")
}
