package router

import (
	"context"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
)

// futureGuard decides how far ahead an event may be dated: a day past its record's Kafka timestamp, and a day
// past the wall clock when the record was first read. The wall clock moves on, and a repeat or a replay must reach
// the same verdict, so a reject that rests on it is written to the ledger before its dead letter.
type futureGuard struct {
	generation *control.Generation
	kafka      control.Kafka
	feed       *control.Feed

	// wallLimit moves in whole hours, so that routers agree on it and need write little.
	wallLimit int64
	// These describe the run of records being routed.
	run       topology.Sighting
	sightings []topology.Sighting
	unwritten bool
}

// begin starts a run of one partition's records.
func (g *futureGuard) begin(ctx context.Context, part kafka.Part) error {
	limit := time.Now().Truncate(time.Hour).Add(time.Hour).UnixMicro() + aggregate.Day
	if limit != g.wallLimit {
		// Only what was rejected under an earlier limit can be judged differently under this one.
		if err := g.feed.CatchUpLedger(ctx); err != nil {
			return err
		}
		g.wallLimit = limit
	}
	topicID := g.generation.Entry.Topics[part.Topic].Origin()
	g.run = topology.Sighting{TopicID: topicID, Partition: part.Index, Before: max(part.Next, part.Stable), Latest: limit}
	g.sightings = g.sightings[:0]
	for _, sighting := range g.feed.Current().Sightings {
		if sighting.TopicID == topicID && sighting.Partition == part.Index {
			g.sightings = append(g.sightings, sighting)
		}
	}
	return nil
}

// latest is the latest event time that a record may have.
func (g *futureGuard) latest(record *kafka.Record) int64 {
	return min(g.wallLimit, g.lastingLimit(record))
}

// lastingLimit is the limit that any later reader of the record will find too.
func (g *futureGuard) lastingLimit(record *kafka.Record) int64 {
	limit := g.wallLimit + 1
	if stamp := record.Timestamp.UnixMicro(); stamp > 0 {
		limit = stamp + aggregate.Day
	}
	for i := range g.sightings {
		if record.Offset < g.sightings[i].Before {
			limit = min(limit, g.sightings[i].Latest)
		}
	}
	return limit
}

// noteReject hears of a record that was rejected for being in the future.
func (g *futureGuard) noteReject(record *kafka.Record) {
	g.unwritten = g.unwritten || g.lastingLimit(record) > g.wallLimit
}

// end makes the run's verdicts last.
func (g *futureGuard) end(ctx context.Context) error {
	if !g.unwritten {
		return nil
	}
	g.unwritten = false
	_, err := g.kafka.WriteLedger(ctx, g.generation.Pipeline, topology.Note{Sighting: &g.run}.Message())
	return err
}
