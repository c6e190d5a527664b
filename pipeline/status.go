package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/state"
)

// Status is a generation at a glance.
type Status struct {
	Pipeline   string `json:"pipeline"`
	Generation string `json:"generation"`
	Live       bool   `json:"live"`
	// Generations says what each generation is: live, candidate, loading, promoting or dropping.
	Generations map[string]string             `json:"generations"`
	Members     []Member                      `json:"members"`
	Lag         Lag                           `json:"lag"`
	Positions   map[broker.Partition]Position `json:"-"`
	Clock       time.Time                     `json:"clock,omitzero"`
	Users       int64                         `json:"users"`
	Events      int64                         `json:"events"`
	Records     state.Tally                   `json:"records"`
	// Models are those kept, the current one first.
	Models        []state.ModelRef `json:"models"`
	Pinned        bool             `json:"pinned"`
	RefittedAt    time.Time        `json:"refitted_at,omitzero"`
	Segmentations []Segmentation   `json:"segmentations"`
	// Alarms need attention. Notes only explain.
	Alarms []string `json:"alarms"`
	Notes  []string `json:"notes"`
}

// Member is one process.
type Member struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Shards []int  `json:"shards"`
}

// Position is how far a partition of a source topic or of the shard topic has been read.
type Position struct{ Offset, End int64 }

// Lag is the work waiting.
type Lag struct {
	// Records are in the source topics and not yet routed. Batches are in the shard topic and not yet committed.
	Records int64 `json:"records"`
	Batches int64 `json:"batches"`
}

// Segmentation lists a segmentation's segments. It has none while it waits for a model.
type Segmentation struct {
	Name     string    `json:"name"`
	Method   string    `json:"method"`
	Segments []Segment `json:"segments"`
	// ToLabel lists the users whom a classifier would gain most from having labelled.
	ToLabel []string `json:"to_label,omitempty"`
}

// Segment is one segment and its size.
type Segment struct {
	ID   assign.ID `json:"id"`
	Name string    `json:"name"`
	Size int64     `json:"size"`
}

func timeOf(micros int64) time.Time {
	if micros == aggregate.NoTime {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Status gathers the status of the named generation, or of the live one.
func (p *Pipeline) Status(ctx context.Context, generation string) (*Status, error) {
	view, err := p.View(ctx, generation)
	if err != nil {
		return nil, err
	}
	return view.Status(ctx)
}

// Served reports whether any process is running the pipeline.
func (p *Pipeline) Served(ctx context.Context) bool {
	status, err := p.Status(ctx, "")
	return err == nil && len(status.Members) > 0
}

// Holdup says in a line what a wait for the generation is waiting for.
func (p *Pipeline) Holdup(ctx context.Context, generation string) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, err := p.Status(ctx, generation)
	switch {
	case err != nil:
		return err.Error()
	case len(status.Members) == 0:
		return strings.Join(append([]string{"no `shoal run` process is serving pipeline " + p.name}, status.Alarms...), "; ")
	case status.Lag != Lag{}:
		return fmt.Sprintf("%d records are yet to be routed and %d batches to be folded", status.Lag.Records, status.Lag.Batches)
	}
	return "the models are being fitted, or the users rescored"
}

// Status gathers the generation's status from Redis and Kafka.
func (v *View) Status(ctx context.Context) (*Status, error) {
	g, control := v.Generation, v.news.control
	s := &Status{
		Pipeline: v.name, Generation: g.Name, Live: g.Name == v.Catalog.Live, Generations: roles(v.Catalog), Clock: timeOf(v.news.clock()),
		Models: append([]state.ModelRef{}, control.Models...), Pinned: control.Pinned, RefittedAt: control.Refit.At.UTC(),
		Alarms: slices.AppendSeq([]string{}, maps.Values(control.Alarms)), Notes: append([]string{}, control.Notes...), Members: []Member{},
	}
	shards, err := v.state.Progress(ctx)
	if err != nil {
		return nil, err
	}
	positions, err := v.state.Positions(ctx)
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		s.Records.Add(position.Tally)
	}
	s.Users, s.Events = census(shards).Rows, census(shards).Events
	v.describeSegments(s, sizesOf(shards, g.Slots))
	failure, err := v.state.Failure(ctx)
	if err != nil {
		return nil, err
	}
	if failure != "" {
		s.Alarms = append(s.Alarms, "stopped: "+failure)
	}
	members, err := v.kafka.Members(ctx, WorkerGroup(v.name, g.Name))
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		member := Member{ID: m.ID, Host: m.Host, Shards: []int{}}
		for _, partition := range m.Partitions {
			member.Shards = append(member.Shards, partition.Index)
		}
		s.Members = append(s.Members, member)
	}
	slices.Sort(s.Alarms)
	s.Positions, err = v.positions(ctx, positions, shards)
	for partition, position := range s.Positions {
		if behind := max(0, position.End-position.Offset); partition.Topic == ShardTopic(v.name, g.Name) {
			s.Lag.Batches += behind
		} else {
			s.Lag.Records += behind
		}
	}
	return s, err
}

func roles(c *state.Catalog) map[string]string {
	roles := map[string]string{}
	for name, g := range c.Generations {
		switch {
		case name == c.Live:
			roles[name] = "live"
		case name == c.Promoting:
			roles[name] = "promoting"
		case g.Dropping:
			roles[name] = "dropping"
		case g.Loading:
			roles[name] = "loading"
		default:
			roles[name] = "candidate"
		}
	}
	return roles
}

func (v *View) describeSegments(s *Status, sizes map[string]map[assign.ID]int64) {
	for _, described := range v.Generation.Spec.Segmentations {
		entry := Segmentation{Name: described.Name, Method: described.Method, Segments: []Segment{}}
		if model := v.Set().Model(described.Name); model != nil {
			for _, segment := range model.Segments {
				entry.Segments = append(entry.Segments, Segment{segment.ID, segment.Name, sizes[entry.Name][segment.ID]})
			}
			for _, part := range model.Parts {
				if part.Classifier != nil {
					entry.ToLabel = append(entry.ToLabel, part.Classifier.ToLabel...)
					for _, alarm := range part.Classifier.Alarms {
						s.Alarms = append(s.Alarms, entry.Name+": "+alarm.Message)
					}
				}
			}
		}
		s.Segmentations = append(s.Segmentations, entry)
	}
}

func (v *View) positions(ctx context.Context, routed map[string]state.Position, shards []*state.Progress) (map[broker.Partition]Position, error) {
	g := v.Generation
	topics, err := v.kafka.Topics(ctx, slices.Collect(maps.Keys(g.Topics))...)
	if err != nil {
		return nil, err
	}
	var partitions []broker.Partition
	for _, topic := range topics {
		partitions = append(partitions, topic.All()...)
	}
	spans, err := v.kafka.Spans(ctx, partitions)
	positions := map[broker.Partition]Position{}
	for partition, span := range spans {
		if partition.Topic != ShardTopic(v.name, g.Name) {
			positions[partition] = Position{sourceOffset(g, routed, partition), span.Stable}
		} else if partition.Index < len(shards) {
			positions[partition] = Position{shardOffset(g.Topics[partition.Topic], partition.Index, shards[partition.Index]), span.End}
		}
	}
	return positions, err
}
