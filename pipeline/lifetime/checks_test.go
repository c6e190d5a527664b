package lifetime

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// knownKeys lists the users of the log, and whatever else has been published, such as an affinity's shops.
func (l *life) knownKeys() []string {
	keys := slices.Collect(maps.Keys(l.consumer.last))
	for _, r := range l.oracle.log {
		if !r.garbled {
			keys = append(keys, r.User)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func zoneOf(s spec) *time.Location {
	zone, err := time.LoadLocation(s.timezone)
	must(err, "load a time zone")
	return zone
}

// checkGeneration compares a generation with the oracle, after a wait that began when asked.
// It returns the users and the clock.
func (l *life) checkGeneration(generation string, s spec, o *oracle, asked time.Time) (map[string]user, time.Time) {
	l.consumer.catchUp(l)
	status := l.operator.status(l.ctx, generation)
	users := l.operator.users(l.ctx, generation, l.knownKeys())
	checkCounts(o, status)
	checkClock(s, o, status, asked)
	checkSegmentations(s, status, users)

	zone, events := zoneOf(s), o.events(s)
	for _, id := range l.knownKeys() {
		want := featuresOf(s, zone, events[id], status.Clock)
		held, found := users[id]
		if !found {
			checkAbsent(id, want)
			continue
		}
		checkFeatures(id, want, held.Features)
		checkPredictionsAreSane(id, held.Features)
		checkBands(s, id, want, hasSegments(s, zone, events[id], held.At), held)
	}
	return users, status.Clock
}

func checkCounts(o *oracle, got status) {
	counted := map[verdict]int64{accepted: got.Records.Accepted, filtered: got.Records.Filtered, rejected: 0}
	for _, n := range got.Records.DeadLetters {
		counted[rejected] += n
	}
	if want := o.tally(); !maps.Equal(counted, want) {
		fail("promise 1", "%s counts %v, want %v", got.Generation, counted, want)
	}
	if got.Lag.Records != 0 || got.Lag.Batches != 0 {
		fail("promise 9", "%s has a lag of %+v after a wait", got.Generation, got.Lag)
	}
}

func checkClock(s spec, o *oracle, got status, asked time.Time) {
	for _, topic := range topics {
		held := slices.ContainsFunc(got.Alarms, func(alarm string) bool {
			return strings.Contains(alarm, " on "+topic) && strings.Contains(alarm, "the clock holds")
		})
		if held && o.mayHoldClock(s, topic) {
			return
		}
	}
	least, most := asked.Truncate(time.Microsecond), time.Now()
	if !s.wallClock {
		latest := o.latest(s)
		least, most = earlier(least, latest), earlier(most, latest)
	}
	if got.Clock.Before(least) || got.Clock.After(most) {
		fail("promise 3, the clock", "that of %s is %v, want %v to %v; %v",
			got.Generation, got.Clock, least, most, got.Alarms)
	}
}

// checkSegmentations wants those of the current spec, with true sizes.
func checkSegmentations(s spec, got status, users map[string]user) {
	var names []string
	for _, segmentation := range got.Segmentations {
		names = append(names, segmentation.Name)
		for _, segment := range segmentation.Segments {
			members := 0
			for _, u := range users {
				if u.Segments[segmentation.Name] == segment.ID {
					members++
				}
			}
			// A candidate publishes nothing, so the keys that only its affinity has are unknown here.
			if members != segment.Size && segmentation.Name != "alike" {
				fail("promise 9", "%s %+v has %d members", segmentation.Name, segment, members)
			}
		}
	}
	if want := append([]string{"tier", "habit"}, s.learned...); !slices.Equal(names, want) {
		fail("the current spec", "the segmentations are %v, want %v", names, want)
	}
}

func checkAbsent(id string, want expected) {
	for name, entries := range want {
		for key, v := range entries {
			if v.number != 0 || v.text != "" {
				fail("promises 1 to 3", "%s has no row, but %s[%s] should be %+v", id, name, key, v)
			}
		}
	}
}

func checkFeatures(id string, want expected, got map[string]any) {
	for name, entries := range want {
		vector, isVector := got[name].(map[string]any)
		if !isVector {
			vector = map[string]any{"": got[name]}
		}
		for key, v := range entries {
			entry, present := vector[key]
			if !present && v.matches(0.0) { // a vector may leave out its zeros
				continue
			}
			if !v.matches(entry) {
				fail("promises 1 to 3", "%s[%s] of %s is %v, want %+v", name, key, id, entry, v)
			}
		}
		for key, entry := range vector {
			if _, wanted := entries[key]; !wanted {
				fail("promises 1 to 3", "%s[%s] of %s is %v, want no such entry", name, key, id, entry)
			}
		}
	}
}

// checkBands checks the segmentations that need no learning. Silent users must have moved too.
func checkBands(s spec, id string, features expected, active bool, got user) {
	var tier, habit string
	for i, edge := range []float64{0, s.edges[0], s.edges[1]} {
		if features["spend"][""].number >= edge {
			tier = bandNames[i]
		}
	}
	switch bookings := features["bookings"][""].number; {
	case bookings >= 3:
		habit = "keen"
	case bookings >= 1:
		habit = "mild"
	}
	// A user whose events in a window all fail its feature's `where` may or may not have a segment.
	tierIsRight := got.Names["tier"] == tier || !active && got.Names["tier"] == ""
	if !tierIsRight || got.Names["habit"] != habit {
		fail("promise 6", "%s is in %v, want %q and %q", id, got.Names, tier, habit)
	}
}

// checkAudit is for a replay of the live spec that has the same clock, and whose features the oracle has passed.
func (l *life) checkAudit(generation string, got diff) {
	features := map[string]map[string]any{}
	for id, replayed := range l.operator.users(l.ctx, generation, l.knownKeys()) {
		features[id] = replayed.Features
	}
	mayDiffer := l.checkSamePredictions("in a replay", features)
	right := got.FeaturesAgree == (len(got.Features) == 0)
	for _, differing := range got.Features {
		right = right && slices.Contains(mayDiffer, differing.Feature)
	}
	if !right {
		fail("promise 9", "both generations are right, but the audit says %+v", got)
	}
}

// checkFileRun writes the records that are not erased to files, and segments those.
func (l *life) checkFileRun() {
	fileSpec := l.spec
	if fileSpec.ratesFrom == ratesOnTopic {
		fileSpec.ratesFrom = ratesInSpec
	}
	repriced := l.oracle.withRates(l.spec.rates) // a file has no versions of a lookup
	onFile := oracle{log: repriced.remembered()}
	if onFile.latest(l.spec).IsZero() {
		return
	}
	lines := map[string][][]byte{}
	for _, r := range onFile.log {
		lines[r.topic] = append(lines[r.topic], r.value())
	}
	var paths []string
	for topic, some := range lines {
		paths = append(paths, filepath.Join(l.folder, topic+".jsonl"))
		must(os.WriteFile(paths[len(paths)-1], bytes.Join(some, []byte("\n")), 0o600), "write a file")
	}
	users := segmentFiles(fileSpec, paths, l.knownKeys())
	zone, clock := zoneOf(l.spec), earlier(onFile.latest(l.spec), time.Now())
	events := onFile.events(l.spec)
	for _, id := range l.knownKeys() {
		want := featuresOf(l.spec, zone, events[id], clock)
		if features, found := users[id]; found {
			checkFeatures(id+" on files", want, features)
		} else {
			delete(want, "label") // a label alone does not make a user
			checkAbsent(id+" on files", want)
		}
	}
	sameRecords := slices.EqualFunc(onFile.log, l.oracle.remembered(), sameRecord)
	if sameRecords && l.clock.Equal(clock) {
		l.checkSamePredictions("on files", users)
	}
}

func sameRecord(a, b sent) bool { return a.sentAt.Equal(b.sentAt) }
