package lifetime

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// consumer follows the pipeline's topics by the rules of docs/consuming.md.
type consumer struct {
	changes, models, deadLetters follower

	last    map[string]change
	highest map[string]int64
	// announced holds the last announcement of each SEGMENTATION/ID, and meanings the band that each has stood for.
	announced  map[string]announcement
	meanings   map[string]string
	givenNames map[string]string
	// rejected holds the position of each dead letter.
	rejected map[string]bool
}

type change struct {
	User, Segmentation string
	Version            int64
	From, To, Name     string
	Cause              string
	Segments           map[string]string
	tombstone          bool
}

type announcement struct {
	Event, Name string
	Live        bool
}

func newConsumer() *consumer {
	follow := func(part string) follower { return follower{"shoal." + pipelineName + "." + part, map[int32]int64{}} }
	return &consumer{
		changes:     follow("changes"),
		models:      follow("models"),
		deadLetters: follow("dead-letters"),
		last:        map[string]change{},
		highest:     map[string]int64{},
		announced:   map[string]announcement{},
		meanings:    map[string]string{},
		givenNames:  map[string]string{},
		rejected:    map[string]bool{},
	}
}

func header(r *kgo.Record, key string) string {
	for _, h := range r.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

// catchUp reads what is new on each topic, and returns the changes.
func (c *consumer) catchUp(l *life) (changes []change) {
	published := c.changes.readOn(l.ctx, l.servers, l.producer)
	for _, r := range c.models.readOn(l.ctx, l.servers, l.producer) {
		c.hearOfSegment(string(r.Key), r.Value)
	}
	for _, r := range published {
		changes = append(changes, c.hearOfUser(r))
	}
	for _, r := range c.deadLetters.readOn(l.ctx, l.servers, l.producer) {
		c.rejected[header(r, "shoal_topic")+":"+header(r, "shoal_partition")+"@"+header(r, "shoal_offset")] = true
	}
	return changes
}

func (c *consumer) hearOfSegment(key string, value []byte) {
	var a announcement
	must(json.Unmarshal(value, &a), "read an announcement")
	_, known := c.announced[key]
	if known && (a.Event == "birth" || a.Event == "split") {
		fail("promise 5", "%s is used for a new segment: %s", key, value)
	}
	c.announced[key] = a
}

func (c *consumer) hearOfUser(r *kgo.Record) change {
	heard := change{User: string(r.Key), tombstone: r.Value == nil}
	var err error
	heard.Version, err = strconv.ParseInt(header(r, "version"), 10, 64)
	must(err, "read a change's version")
	if !heard.tombstone {
		must(json.Unmarshal(r.Value, &heard), "read a change")
	}
	for segmentation, id := range heard.Segments {
		if _, known := c.announced[segmentation+"/"+id]; !known {
			fail("promise 5", "%s cites %s/%s, which was never announced", r.Value, segmentation, id)
		}
	}
	c.last[heard.User] = heard
	c.highest[heard.User] = max(c.highest[heard.User], heard.Version)
	return heard
}

func (l *life) checkConsumer(users map[string]user) {
	c := l.consumer
	for _, id := range l.knownKeys() {
		held, heard := users[id], c.last[id]
		switch {
		case heard.Version != c.highest[id]:
			fail("promise 4", "the last change of %s is %+v, after version %d", id, heard, c.highest[id])
		case !maps.Equal(heard.Segments, held.Segments), len(held.Segments) > 0 && heard.Version != held.Version:
			fail("promise 4", "the last change of %s is %+v, and Redis holds %+v", id, heard, held)
		}
		for segmentation, segment := range held.Segments {
			c.checkMeaning(segmentation, segment, held.Names[segmentation])
		}
	}
}

func (c *consumer) checkMeaning(segmentation, id, name string) {
	key := segmentation + "/" + id
	if a := c.announced[key]; !a.Live || a.Name != name {
		fail("promise 5", "%s is %q and has members, but was last announced as %+v", key, name, a)
	}
	if given := c.givenNames[key]; given != "" && given != name {
		fail("promise 5", "%s was named %q, and is now %q", key, given, name)
	}
	if !slices.Contains([]string{"tier", "habit", "kind"}, segmentation) {
		return
	}
	if meant := c.meanings[key]; meant != "" && meant != name {
		fail("promise 5", "%s meant %s, and now means %s", key, meant, name)
	}
	c.meanings[key] = name
}

// checkDeadLetters wants one for each record that a live generation has ever rejected.
func (l *life) checkDeadLetters() {
	for _, r := range l.oracle.log {
		if r.verdict() == rejected {
			l.everRejected[fmt.Sprintf("%s:%d@%d", r.topic, r.partition, r.offset)] = true
		}
	}
	if !maps.Equal(l.consumer.rejected, l.everRejected) {
		fail("promise 1", "the dead letters are %v, want %v", l.consumer.rejected, l.everRejected)
	}
}
