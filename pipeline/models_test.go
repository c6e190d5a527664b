package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/kafka"
	"shoal/stages/changelog"
)

func TestTooFewUsersAndUselessFeatures(t *testing.T) {
	r := newRig(t, "features: [basket]", "features: [basket, orders, void]", "features:\n",
		"features:\n  void: {expr: (spend - spend) / (orders - orders)}\n")
	r.serve()
	r.settle()
	if status := r.status(); len(status.Models) > 0 || len(status.Notes) == 0 {
		t.Fatalf("with no users: %+v", status)
	}
	r.send(r.order("a", start, 5), r.order("b", start, 5), r.order("c", start, 500))
	r.settle()
	if status := r.status(); len(status.Segmentations[0].Segments) > 2 || len(status.Notes) == 0 {
		t.Fatalf("with two distinct users: %+v", status)
	}
	r.send(r.shoppers(90, 90)...)
	r.settle()
	segments := r.status().Segmentations[0].Segments
	if len(segments) != 3 || segments[0].Size == 0 || segments[1].Size == 0 || segments[2].Size == 0 {
		t.Errorf("%+v", segments)
	}
}

func TestARestartOrNewSeedChangesNothing(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(300, 3000)...)
	first := r.serve()
	r.settle()
	r.ok(first.stop())
	r.spec = r.edited("shards: 4", "shards: 4\nseed: 99")
	r.serve()
	if n := count(r.settle(), ""); n != 300 {
		t.Errorf("%d changes", n)
	}
}

func TestASilentUserMovesWithinTheInterval(t *testing.T) {
	r := newRig(t, "shards: 4", "shards: 4\ninterval: 2s", "method: kmeans, features: [basket], k: 3, scale: none",
		"method: bands, features: [recent], edges: [1]")
	r.send(r.shoppers(30, 300)...)
	r.serve()
	r.settle()
	var later []*kgo.Record
	for i := range 290 {
		later = append(later, r.order(fmt.Sprint("u", 1+i%29), start.AddDate(0, 4, 0), 10))
	}
	r.send(later...)
	r.eventually("u0 moves with no wait", func() bool { return len(r.changes()["u0"]) == 2 })
	changes := r.settle()
	if changes["u0"][1].Cause != changelog.Time || count(changes, "") != 31 {
		t.Errorf("%+v, of %d changes", changes["u0"], count(changes, ""))
	}
}

func TestEditingTheSpec(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(90, 900)...)
	r.serve()
	r.settle()

	r.spec = r.edited("  value:", "  big: {method: bands, features: [spend], edges: [500]}\n  other:")
	r.serve()
	for user, messages := range r.settle() {
		if segments := messages[len(messages)-1].Segments; len(segments) != 2 || segments["value"] != "" {
			t.Fatalf("%s is in %v", user, segments)
		}
	}
	r.spec = r.edited("3 months", "4 months")
	r.refused(r.serve().end(), "shoal replay", "shoal diff", "shoal promote")
	r.spec = r.edited("shards: 4", "shards: 5")
	r.refused(r.serve().end(), "4 shards")
}

func TestPinAndName(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(90, 900)...)
	r.serve()
	r.settle()
	view := r.view("")
	first, id := view.Set(), view.Set().Models[0].Segments[0].ID
	r.refused(r.Admin.Rename(r.ctx, "", "value", 99, "nobody"), "s99")
	r.ok(r.Admin.Rename(r.ctx, "", "value", id, "regulars"))
	r.ok(r.Admin.Pin(r.ctx, "", nil))
	r.wait()
	pinned := r.view("").Set().Number

	for i := range 200 {
		r.send(r.order(fmt.Sprint("rich", i), start, float64(5000+i)))
	}
	if changes := r.settle(); r.view("").Set().Number != pinned || count(changes, changelog.Model) > 0 {
		t.Fatal("a pinned model moved")
	}
	if name := r.view("").Set().Name("value", id); name != "regulars" {
		t.Errorf("the name is %q", name)
	}
	r.ok(r.Admin.Unpin(r.ctx, ""))
	if count(r.settle(), changelog.Model) == 0 {
		t.Fatal("an unpinned model did not learn")
	}
	earlier, err := r.view("").EarlierSet(r.ctx, first.Number)
	r.ok(err)
	r.ok(r.Admin.Pin(r.ctx, "", earlier))
	for user, messages := range r.settle() {
		if strings.HasPrefix(user, "u") && *messages[len(messages)-1].To != *messages[0].To {
			t.Fatalf("%s is not back in the first segment: %+v", user, messages)
		}
	}
}

func TestLabelsThatArriveLaterTrainTheClassifier(t *testing.T) {
	r := newRig(
		t,
		"shards: 4",
		"shards: 4\ninterval: 2s",
		"sources:\n",
		"sources:\n  labels: {topic: NAME-labels, user: user, time: at, fields: {label: text}}\n",
		"{op: ",
		"{source: orders, op: ",
		"features:\n",
		"features:\n  label: {source: labels, op: last, of: label}\n",
		"scale: none}\n",
		"scale: none}\n  class: {method: classifier, features: [basket], label: label, classes: [low, mid, high], "+
			"start_from: value, order_by: spend, learner: tree}\n",
	)
	r.send(r.shoppers(300, 900)...)
	r.serve()
	r.settle()
	classOf := func(user string) string {
		u, err := r.view("").User(r.ctx, user)
		r.ok(err)
		return u.Names["class"]
	}
	if got := []string{classOf("u0"), classOf("u1"), classOf("u2")}; !slices.Equal(got, []string{"low", "mid", "high"}) {
		t.Fatalf("from the clusters: %v", got)
	}
	if notes := strings.Join(r.status().Notes, "\n"); !strings.Contains(notes, "-labels does not exist") {
		t.Errorf("notes: %s", notes)
	}

	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.name + "-labels", Partitions: 1}))
	var labels []*kgo.Record
	for i := 3; i < 150; i++ {
		labels = append(
			labels,
			&kgo.Record{
				Topic: r.name + "-labels",
				Value: fmt.Appendf(nil, `{"user":"u%d","at":"2019-04-02","label":%q}`, i, []string{"low", "high", "mid"}[i%3]),
			},
		)
	}
	r.send(labels...)
	r.eventually(
		"a refit follows the labels with no wait",
		func() bool { return classOf("u1") == "high" && classOf("u2") == "mid" },
	)
	if changes := r.settle(); count(changes, changelog.Model) != 200 || len(changes["u0"]) != 2 {
		t.Errorf("%d users moved", count(changes, changelog.Model))
	}
}
