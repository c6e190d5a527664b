package lifetime

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// actions are what a step may do. The promises are checked after each.
var actions = map[string]func(*life, step){
	"send":             func(l *life, s step) { l.send(s.records) },
	"bad burst":        func(l *life, s step) { l.send(s.records) },
	"open transaction": (*life).leaveTransactionOpen,
	"downtime":         (*life).goDown,
	"add partitions":   (*life).addPartitions,
	"second process":   (*life).addProcess,
	"forget":           (*life).forget,
	"edit":             (*life).edit,
	"change rates":     (*life).changeRates,
	"retry":            (*life).retryDeadLetters,
	"old process":      (*life).startOldProcess,
	"name":             (*life).giveName,
	"replay":           (*life).replay,
	"audit":            (*life).audit,
	"restore":          (*life).restore,
	"empty Redis":      (*life).emptyRedis,
}

// leaveTransactionOpen sends half of the records in a transaction, and the rest behind it, before it ends either way.
func (l *life) leaveTransactionOpen(s step) {
	half := len(s.records) / 2
	if half == 0 {
		return
	}
	l.settle()
	before := l.operator.status(l.ctx, "")
	client := l.servers.kafkaClient(kgo.TransactionalID("slow"), kgo.TransactionTimeout(10*time.Minute))
	defer client.Close()
	must(client.BeginTransaction(), "begin a transaction")
	held := l.produce(client, s.records[:half])
	if s.either {
		l.oracle.log = append(l.oracle.log, held...)
	}
	l.send(s.records[half:])

	briefly, cancel := context.WithTimeout(l.ctx, time.Second)
	defer cancel()
	if l.operator.wait(briefly, "") == nil {
		fail("promise 9", "wait returned with a transaction open")
	}
	during := l.operator.status(l.ctx, "")
	partition := fmt.Sprintf("%s[%d]", held[0].topic, held[0].partition)
	if during.Lag.Records == 0 || !strings.Contains(fmt.Sprint(during.Alarms, during.Notes), partition) {
		fail("promise 9", "with a transaction open on %s, the status is %+v", partition, during)
	}
	if !l.spec.wallClock && during.Clock.After(later(before.Clock, l.oracle.latestBefore(l.spec, held[0].sentAt))) {
		fail("promise 3", "the clock went from %v to %v with a transaction open", before.Clock, during.Clock)
	}
	must(client.EndTransaction(l.ctx, kgo.TransactionEndTry(s.either)), "end a transaction")
}

// goDown lets days pass with nothing running, and a backlog build up.
func (l *life) goDown(s step) {
	l.stopAll()
	l.disconnect()
	time.Sleep(s.pause)
	l.connect()
	l.send(s.records)
	l.start(l.spec)
}

func (l *life) addPartitions(s step) {
	l.servers.addPartition(l.ctx, l.producer, orders)
	l.producer.Close()
	l.producer = l.servers.kafkaClient() // a new one knows of the partition at once
	l.send(s.records)
}

func (l *life) addProcess(s step) {
	l.send(s.records)
	l.start(l.spec)
}

func (l *life) forget(s step) {
	l.send(s.records)
	l.oracle.erasures = append(l.oracle.erasures, erasure{s.user, time.Now(), len(l.oracle.log)})
	must(l.operator.forget(l.ctx, s.user), "forget")
	if l.operator.user(l.ctx, s.user).Features != nil {
		fail("promise 9", "%s is still there when forget returns", s.user)
	}
}

func (l *life) supersede(next spec) {
	l.superseded = append(l.superseded, l.spec)
	l.spec = next
}

// edit changes only segmentations, by a restart or by `apply`.
func (l *life) edit(s step) {
	next := l.spec
	next.edges = s.edges
	if s.learned != "kind" { // a classifier changes what the rows mean
		next = next.toggled(s.learned)
	}
	l.send(s.records)
	l.takeUp(next, s.either)
}

// takeUp makes an edited spec the live one. A restart cannot bring back one that has been superseded.
func (l *life) takeUp(next spec, byApply bool) {
	hadBefore := slices.ContainsFunc(l.superseded, func(old spec) bool { return old.String() == next.String() })
	l.supersede(next)
	if byApply || hadBefore {
		must(l.operator.apply(l.ctx, next), "apply")
	} else {
		l.restart(next)
	}
}

// startOldProcess starts one with a superseded spec, as in a rollout. It must not change a thing.
func (l *life) startOldProcess(s step) {
	if len(l.superseded) == 0 {
		return
	}
	old := l.superseded[len(l.superseded)-1]
	if s.either {
		l.stopAll()
	}
	l.start(old)
}

func (l *life) giveName(s step) {
	for _, segmentation := range l.operator.status(l.ctx, "").Segmentations {
		if len(segmentation.Segments) > 0 && slices.Contains([]string{"value", "taste", "density"}, segmentation.Name) {
			id, name := segmentation.Segments[0].ID, fmt.Sprint("named in step ", l.stepNumber)
			must(l.operator.name(l.ctx, segmentation.Name, id, name), "name a segment")
			l.consumer.givenNames[segmentation.Name+"/"+id] = name
			time.Sleep(time.Millisecond) // requests are told apart by the clock, which stands still here
		}
	}
}

// buildCandidate replays the topics under a spec, and checks that generation as it would the live one.
func (l *life) buildCandidate(s spec, during step) (generation string, its oracle) {
	generation = fmt.Sprint("step-", l.stepNumber)
	must(l.operator.replay(l.ctx, generation, s, during), "replay")
	l.send(during.records)
	l.settle()
	asked := time.Now()
	l.wait(generation)
	its = l.oracle.replayed()
	if during.latestRates {
		its = l.oracle.withRates(s.rates)
	}
	l.checkGeneration(generation, s, &its, asked)
	return generation, its
}

func (l *life) audit(s step) {
	generation, _ := l.buildCandidate(l.spec, s)
	live, replayed := l.operator.status(l.ctx, ""), l.operator.status(l.ctx, generation)
	diff := l.operator.diff(l.ctx, generation)
	if live.Clock.Equal(replayed.Clock) {
		l.checkAudit(generation, diff)
	}
	must(l.operator.drop(l.ctx, generation), "drop")
}

// replay changes the window and the edges. The candidate is then dropped, or promoted as its diff foretold.
func (l *life) replay(s step) {
	next := l.spec
	next.window, next.edges = s.window, s.edges
	former := l.operator.status(l.ctx, "").Generation
	generation, its := l.buildCandidate(next, s)
	if s.either && s.learned == "value" {
		must(l.operator.drop(l.ctx, generation), "drop")
		return
	}
	diff := l.operator.diff(l.ctx, generation)
	still := l.clockIsStill()
	l.consumer.catchUp(l)
	must(l.operator.promote(l.ctx, generation), "promote")
	l.supersede(next)
	l.oracle = its
	moved := map[string]int{}
	for _, c := range l.consumer.catchUp(l) {
		if c.From != c.To {
			moved[c.Segmentation]++
		}
	}
	for _, foretold := range diff.Segmentations {
		if still && foretold.Moved != moved[foretold.Name] {
			fail("promise 9", "diff said that %d would move in %s, and %d did",
				foretold.Moved, foretold.Name, moved[foretold.Name])
		}
	}
	if s.either {
		must(l.operator.drop(l.ctx, former), "drop")
	}
}

// clockIsStill says that the pipeline's clock is not following the wall clock.
func (l *life) clockIsStill() bool {
	return !l.spec.wallClock && l.oracle.latest(l.spec).Before(time.Now().Add(-patience))
}

// restore goes back to a backup from before a name, the records and perhaps an edit. What consumers have been told is
// then still true.
func (l *life) restore(s step) {
	restore := l.servers.backUp()
	l.giveName(s)
	l.send(s.records)
	if s.learned == "value" {
		next := l.spec
		next.edges = s.edges
		l.takeUp(next, s.either)
	}
	l.settle()
	l.stopAll()
	restore()
	l.start(l.spec)
	l.wait("")
	if !l.clockIsStill() {
		return
	}
	for id, after := range l.operator.users(l.ctx, "", l.knownKeys()) {
		before := l.users[id]
		if after.Version == before.Version && !reflect.DeepEqual(after.Entered, before.Entered) {
			fail("promise 9", "%s entered their segments as %v before a restore, and as %v after it",
				id, before.Entered, after.Entered)
		}
	}
	for _, c := range l.consumer.catchUp(l) {
		alive := len(l.operator.user(l.ctx, c.User).Segments) > 0
		exact := c.Segmentation == "tier" || c.Segmentation == "habit"
		if c.tombstone && alive || c.Cause == "activity" || exact && c.From != c.To {
			fail("promise 4", "a recovery published %+v, which is no news", c)
		}
	}
}

// emptyRedis makes Shoal rebuild from the topics. Segments get new ids, but nobody who is there may be deleted.
func (l *life) emptyRedis(s step) {
	l.settle()
	l.stopAll()
	l.servers.redis.FlushAll()
	l.oracle = l.oracle.withRates(l.spec.rates) // the versions of the lookup were in Redis
	l.send(s.records)
	l.start(l.spec)
	l.wait("")
	for _, c := range l.consumer.catchUp(l) {
		if c.tombstone && len(l.operator.user(l.ctx, c.User).Segments) > 0 && l.clockIsStill() {
			fail("promise 4", "a rebuild published a tombstone for %s, who is there", c.User)
		}
	}
}
