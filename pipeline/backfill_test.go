package pipeline_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"shoal/internal/files"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
)

func (r *rig) replay(request admin.Replay) {
	r.Helper()
	if request.Spec == nil {
		request.Spec = r.spec
	}
	r.ok(r.Admin.StartReplay(r.ctx, request, func(rejected files.Rejected) { r.Error(rejected.Detail) }))
	r.ok(r.Admin.Wait(r.ctx, request.Generation))
}

func TestReplaysAgreeWithLiveAndWithEachOther(t *testing.T) {
	r := newRig(t, "k: 3", "k: 7")
	r.serve()
	for range 3 {
		r.send(r.shoppers(500, 1700)...)
		r.wait()
	}
	published := count(r.settle(), "")
	r.replay(admin.Replay{Generation: "one"})
	r.serve()
	r.serve()
	r.replay(admin.Replay{Generation: "three", Rate: 4000})
	r.wantTotals("three")
	if !maps.EqualFunc(
		r.users("one"),
		r.users("three"),
		func(a, b userState) bool { return len(a.segments) == 1 && maps.Equal(a.segments, b.segments) },
	) {
		t.Error("two replays gave different segments")
	}
	diff, err := r.view("").Diff(r.ctx, r.view("one"))
	if err != nil || !diff.FeaturesAgree || diff.Users != 500 {
		t.Errorf("%+v, %v", diff, err)
	}
	if n := count(r.settle(), ""); n != published {
		t.Errorf("the replays published %d changes", n-published)
	}

	r.refused(r.Admin.Drop(r.ctx, "g1"), "is live")
	r.ok(r.Admin.Drop(r.ctx, "three"))
	topics, err := r.kafka.Topics(r.ctx, topology.ShardTopic(r.name, "three"))
	r.ok(err)
	committed, err := r.committed(topology.RouterGroup(r.name, "three"))
	if err != nil || len(topics)+len(committed)+len(r.keys(":three:")) > 0 || len(r.keys(":one:")) == 0 ||
		len(r.status().Generations) != 2 {
		t.Errorf("left behind: %v, %v, %v (%v)", topics, committed, r.keys(":three:"), err)
	}
}

// capped leaves large orders out of the basket, so that only the users who have one differ.
var capped = []string{"{expr: spend / orders}", "{op: mean, of: amount, where: amount < 1000}"}

func TestPromotionPublishesOnlyTheDifferences(t *testing.T) {
	r := newRig(t)
	r.send(append(r.shoppers(300, 3000), r.order("u0", start, 1100), r.order("u3", start, 2000))...)
	r.serve()
	r.settle()
	r.replay(admin.Replay{Generation: "capped", Spec: r.edited(capped...)})
	diff, err := r.view("").Diff(r.ctx, r.view("capped"))
	if err != nil || diff.FeaturesAgree || diff.Features[0].Feature != "basket" || diff.Features[0].Users != 2 ||
		diff.Segmentations[0].Moved != 2 {
		t.Fatalf("%+v, %v", diff, err)
	}

	r.ok(r.Admin.Promote(r.ctx, "capped"))
	changes := r.settle()
	if count(changes, "") != 302 || count(changes, changelog.Promotion) != 2 ||
		*changes["u0"][1].To != *changes["u6"][0].To {
		t.Fatalf("%d changes; u0: %+v", count(changes, ""), changes["u0"])
	}
	r.serve() // a process with the old spec must serve the new generation
	r.ok(r.Admin.Promote(r.ctx, "g1"))
	changes = r.settle()
	if count(changes, "") != 304 || *changes["u3"][2].To != *changes["u3"][0].To {
		t.Fatalf("%d changes after promoting back; u3: %+v", count(changes, ""), changes["u3"])
	}
}

func TestPromotionUnderLoad(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(300, 3000)...)
	first := r.serve()
	r.serve()
	r.wait()
	stop := r.load(300)
	r.replay(admin.Replay{Generation: "next", Spec: r.edited(capped...)})
	interrupted, cancel := context.WithTimeout(r.ctx, 400*time.Millisecond)
	defer cancel()
	_ = r.Admin.Promote(interrupted, "next")
	r.ok(first.stop())
	r.ok(r.Admin.Promote(r.ctx, "next"))
	stop()
	r.settle()
	r.ok(r.Admin.Wait(r.ctx, "g1"))
	r.wantTotals("g1")
}

func TestAForgottenUserStaysForgotten(t *testing.T) {
	r := newRig(t)
	r.send(append(r.shoppers(30, 300), r.order("u2", time.Now().Add(-time.Hour), 200))...)
	r.serve()
	r.settle()
	r.replay(admin.Replay{Generation: "before"})
	r.forget("u2")
	delete(r.totals, "u2")
	if messages := r.settle()["u2"]; len(messages) != 3 || messages[1].Cause != changelog.Erased {
		t.Fatalf("%+v", messages)
	}
	r.wantTotals("before")
	for _, record := range r.read("shoal." + r.name + ".erasures") {
		if strings.Contains(string(record.Key)+string(record.Value), "u2") {
			t.Errorf("the erasure names the user: %s", record.Value)
		}
	}

	r.send(r.order("u2", time.Now().Add(2*time.Second), 10))
	r.replay(admin.Replay{Generation: "after"})
	r.wantTotals("after")
	if messages := r.settle()["u2"]; len(messages) != 4 || messages[3].Cause != changelog.First {
		t.Errorf("%+v", messages)
	}
}

func TestArchivesFillInWhatRetentionTook(t *testing.T) {
	r := newRig(t)
	old, archive := r.shoppers(30, 300), "user,at,amount\n"
	for _, record := range old {
		archive += strings.NewReplacer(`{"user":`, "", `"at":`, "", `"amount":`, "", "}", "\n").Replace(string(record.Value))
	}
	r.send(old...)
	r.serve()
	r.wait()
	r.expire(r.topic)
	cutover := time.Now().Add(time.Minute).Truncate(time.Second)
	for i := range 30 {
		r.send(r.order(fmt.Sprint("u", i), cutover, 10))
		archive += fmt.Sprintf("u%d,%s,10\n", i, cutover.Format(time.RFC3339)) // the files overlap the topic
	}
	r.settle()

	err := r.Admin.StartReplay(r.ctx, admin.Replay{Generation: "short", Spec: r.spec}, nil)
	r.refused(err, "retention", time.Now().UTC().Format("2006-01"), "--accept-gap")
	path := filepath.Join(t.TempDir(), "orders.csv")
	r.ok(os.WriteFile(path, []byte(archive), 0o600))
	inputs, err := files.Resolve(r.spec, []string{path})
	r.ok(err)
	whole := admin.Replay{Generation: "whole", Archives: inputs, Since: cutover}
	r.replay(whole)
	r.replay(whole)
	r.wantTotals("whole")

	r.replay(admin.Replay{Generation: "early", Archives: inputs, Since: cutover, Until: cutover.Add(time.Hour)})
	r.refused(r.Admin.Promote(r.ctx, "early"), "--until")
	r.replay(admin.Replay{Generation: "short", AcceptGap: true})
	if orders := r.users("short")["u0"].features["orders"]; orders != 1 {
		t.Errorf("%v orders", orders)
	}
}

func TestAReplayOfPartOfTheHistory(t *testing.T) {
	r := newRig(t)
	for day := range 10 {
		record := r.order("a", start.AddDate(0, 0, day), 1)
		record.Partition = 0
		r.send(record)
	}
	r.serve()
	r.replay(admin.Replay{Generation: "times", Since: start.AddDate(0, 0, 2), Until: start.AddDate(0, 0, 5)})
	r.replay(admin.Replay{Generation: "offsets", Offsets: map[kafka.Partition]int64{{Topic: r.topic}: 7}})
	times, offsets := r.users("times")["a"].features["orders"], r.users("offsets")["a"].features["orders"]
	if times != 4 || offsets != 3 {
		t.Errorf("%v and %v orders", times, offsets)
	}
}
