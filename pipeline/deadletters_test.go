package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

// needsNote makes the shop reject the orders that have no note.
var needsNote = []string{"{amount: number}", "{amount: number, note: text}"}

func (r *rig) retry(accepted int64) {
	r.Helper()
	retried, err := r.Admin.RetryDeadLetters(r.ctx, r.spec)
	r.ok(err)
	if retried.Accepted != accepted {
		r.Errorf("the retry gave %+v, want %d accepted", retried, accepted)
	}
	r.wait()
}

// reprice applies a table of prices. One that is no number rejects the item's orders.
func (r *rig) reprice(table string) {
	r.Helper()
	r.spec = r.edited(priced("{table: " + table + "}")...)
	r.ok(r.Admin.Apply(r.ctx, r.spec))
}

func (r *rig) promote(request admin.Replay) {
	r.Helper()
	r.replay(request)
	r.ok(r.Admin.Promote(r.ctx, request.Generation))
}

// recreate stops the process, replaces the source topic by one with the records, and starts another process.
func (r *rig) recreate(running *process, as string, records ...*kgo.Record) *process {
	r.Helper()
	r.ok(running.stop())
	r.ok(r.kafka.DeleteTopic(r.ctx, r.topic))
	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic, Partitions: 3}))
	r.spans(r.topic)
	r.client = r.newClient()
	for _, record := range records {
		r.send(r.raw(int(record.Partition), string(record.Value)))
	}
	next := r.serveWith(pipeline.Options{Accept: admin.Accept{Topics: map[string]string{r.topic: as}}})
	r.wait()
	return next
}

// ageLetters leaves in the dead-letter topic what the first release would have written.
func (r *rig) ageLetters() {
	topic := topology.DeadLettersTopic(r.name)
	letters := r.read(topic)
	r.expire(topic)
	for _, letter := range letters {
		isNew := func(h kgo.RecordHeader) bool {
			return h.Key == topology.TopicIDHeader || h.Key == topology.GenerationHeader
		}
		headers := slices.DeleteFunc(letter.Headers, isNew)
		r.send(&kgo.Record{Topic: topic, Value: letter.Value, Headers: headers, Timestamp: letter.Timestamp})
	}
}

func (r *rig) wantLetters(offsets ...string) {
	r.Helper()
	var got []string
	for _, letter := range r.read(topology.DeadLettersTopic(r.name)) {
		got = append(got, headerOf(letter, topology.OffsetHeader))
	}
	if !slices.Equal(got, offsets) {
		r.Fatalf("the dead letters are those of offsets %v, want %v", got, offsets)
	}
}

func TestARetriedRecordIsForgottenWhateverItsDate(t *testing.T) {
	r := newRig(t, priced("{table: {tea: free}}")...)
	r.serve()
	ahead := time.Now().Add(5 * time.Hour).Format(time.RFC3339)
	for _, user := range []string{"ana", "bo"} {
		r.send(r.raw(0, fmt.Sprintf(`{"user":%q,"at":%q,"item":"tea"}`, user, ahead)))
	}
	r.wait()
	r.reprice("{tea: 2}")
	r.retry(2)
	r.forget("ana")
	r.totals["bo"] = [2]float64{1, 2}
	r.wantTotals("")
}

func TestAMirrorOfATopicHasItsRetriesAndLookups(t *testing.T) {
	for name, aged := range map[string]bool{"today's letters": false, "the first release's letters": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, priced("{table: {tea: free, pie: free, cake: 5}}")...)
			first := r.serve()
			r.buy("ana", "tea", 2)
			r.buy("bo", "pie", 7)
			r.buy("cy", "cake", 5)
			if aged {
				r.ageLetters()
			}
			r.reprice("{tea: 2, pie: free, cake: 6}")
			r.retry(3)

			r.recreate(first, admin.MirrorTopic, r.read(r.topic)...)
			r.reprice("{tea: 3, pie: 7, cake: 8}")
			r.retry(3)
			r.wantTotals("")
			r.promote(admin.Replay{Generation: "next"})
			r.retry(0)
			r.wantTotals("")
		})
	}
}

func TestALetterFromADeletedTopicIsNotTakenForOneFromItsNamesake(t *testing.T) {
	r := newRig(t, priced("{table: {tea: free}}")...)
	first := r.serve()
	r.buy("ana", "tea", 2)
	r.ageLetters()
	r.reprice("{tea: 2}")
	r.retry(3)

	r.recreate(first, admin.NewTopic)
	r.reprice("{tea: free}")
	r.buy("bo", "tea", 0)
	r.reprice("{tea: 4}")
	r.totals = map[string][2]float64{"bo": {3, 12}}
	r.promote(admin.Replay{Generation: "next", AcceptGap: true})
	r.retry(3)
	r.wantTotals("")
}

func TestAGapDoesNotMakeARetryCountWhatAReplayHasCounted(t *testing.T) {
	r := newRig(t, needsNote...)
	first := r.serve()
	r.send(r.shoppers(3, 9)...)
	r.wait()
	r.spec = r.edited()
	r.promote(admin.Replay{Generation: "lenient"})
	r.ok(first.stop())

	r.send(r.raw(0, "lost"))
	r.expire(r.topic)
	r.serveWith(pipeline.Options{Accept: admin.Accept{Gaps: []string{admin.FirstGap}}})
	r.retry(0)
	r.wantTotals("")
}

func TestACandidatesOwnRejectsBecomeDeadLettersWhenItIsPromoted(t *testing.T) {
	r := newRig(t)
	const order = `{"user":"ana","at":"2019-03-01","amount":1%s}`
	withNote, withoutNote := fmt.Sprintf(order, `,"note":"x"`), fmt.Sprintf(order, "")
	r.send(r.raw(0, "garbled"), r.raw(0, withNote), r.raw(0, withoutNote))
	first := r.serve()
	r.wait()
	r.replay(admin.Replay{Generation: "strict", Spec: r.edited(needsNote...)})
	r.send(r.raw(0, withoutNote), r.raw(0, "garbled"))
	r.wait()
	r.ok(r.Admin.Wait(r.ctx, "strict"))
	r.wantLetters("0", "4")

	r.expire(r.topic)
	r.ok(r.Admin.Promote(r.ctx, "strict"))
	r.wantLetters("0", "4", "2", "3")
	if value := r.read(topology.DeadLettersTopic(r.name))[3].Value; string(value) != withoutNote {
		t.Errorf("the last letter holds %q", value)
	}

	// The same holds for a former generation that is promoted again.
	r.ok(r.Admin.Promote(r.ctx, "g1"))
	r.send(r.raw(0, withoutNote))
	r.wait()
	r.ok(first.stop())
	r.serve()
	r.ok(r.Admin.Promote(r.ctx, "strict"))
	r.wantLetters("0", "4", "2", "3", "5")

	r.ok(r.Admin.Drop(r.ctx, "g1"))
	left, err := r.kafka.Topics(r.ctx, topology.RejectsTopic(r.name, "g1"))
	if err != nil || len(left) > 0 {
		t.Errorf("the drop left %v (%v)", left, err)
	}
}

func TestARetryOutlivesARestoreOfRedis(t *testing.T) {
	r := newRig(t, priced("{table: {tea: free, pie: free}}")...)
	first := r.serve()
	r.buy("ana", "tea", 2)
	r.buy("bo", "pie", 7)
	r.reprice("{tea: free, pie: 7}")
	r.ok(first.stop())
	restore := r.backUp()
	second := r.serve()
	r.retry(3)
	r.ok(second.stop())

	restore()
	r.serve()
	r.reprice("{tea: 2, pie: 7}")
	r.retry(3)
	r.wantTotals("")
	r.replay(admin.Replay{Generation: "audit"})
	r.wantTotals("audit")
}

func TestACandidateStopsIfItsRejectsTopicWouldLoseRecords(t *testing.T) {
	r := newRig(t)
	r.serve()
	rejects := topology.RejectsTopicSpec(r.name, "next")
	rejects.Configs = map[string]string{"cleanup.policy": "compact"}
	r.ok(r.kafka.CreateTopic(r.ctx, rejects))
	r.ok(r.Admin.StartReplay(r.ctx, admin.Replay{Generation: "next", Spec: r.spec}, nil))
	catalog, err := r.Admin.Store.Catalog(r.ctx)
	r.ok(err)
	r.eventually("the candidate names its topic", func() bool {
		failure, err := r.Admin.Store.Keyspace(catalog.Generations["next"]).Failure(r.ctx)
		r.ok(err)
		return strings.Contains(failure, rejects.Name)
	})
}
