package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// Status is a generation at a glance.
type Status struct {
	Pipeline   string `json:"pipeline"`
	Generation string `json:"generation"`
	Live       bool   `json:"live"`
	// Generations says what each generation is: live, candidate, loading, promoting or dropping.
	Generations map[string]string            `json:"generations"`
	Members     []Process                    `json:"members"`
	Lag         Lag                          `json:"lag"`
	Positions   map[kafka.Partition]Position `json:"-"`
	Clock       time.Time                    `json:"clock,omitzero"`
	Users       int64                        `json:"users"`
	Events      int64                        `json:"events"`
	Records     state.Tally                  `json:"records"`
	// CompleteFrom gives, for each feature that lacks earlier events, the time from which it has them all.
	CompleteFrom map[string]time.Time `json:"complete_from,omitempty"`
	// Models are those kept, the current one first.
	Models        []state.ModelRef `json:"models"`
	Pinned        bool             `json:"pinned"`
	RefittedAt    time.Time        `json:"refitted_at,omitzero"`
	Segmentations []Segmentation   `json:"segmentations"`
	// Alarms need attention. Notes only explain.
	Alarms []string `json:"alarms"`
	Notes  []string `json:"notes"`
	// Hints say what is valid in the latest source records but probably not meant. Only a Hinter gives them.
	Hints []string `json:"hints,omitempty"`
	// Losses are those that operators have accepted, oldest first.
	Losses []state.Loss `json:"losses"`
}

// Process is one `shoal run`, as a member of the workers' group.
type Process struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Shards []int  `json:"shards"`
}

// Position is how far a partition of a source topic or of the shard topic has been read.
type Position struct {
	Offset, End int64
	// Held counts the records that cannot be read until an open transaction ends.
	Held int64
}

// Lag is the work waiting.
type Lag struct {
	// Records are in the source topics and not yet routed. Batches are in the shard topic and not yet committed.
	Records int64 `json:"records"`
	Batches int64 `json:"batches"`
}

func timeOf(micros int64) time.Time {
	if micros == aggregate.NoTime {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Status gathers the status of the named generation, or of the live one.
func (r *Reader) Status(ctx context.Context, generation string) (*Status, error) {
	view, err := r.View(ctx, generation)
	if err != nil {
		return nil, err
	}
	return view.Status(ctx)
}

// Served reports whether any process is running the pipeline.
func (r *Reader) Served(ctx context.Context) bool {
	status, err := r.Status(ctx, "")
	return err == nil && len(status.Members) > 0
}

// WaitingFor says in a line what a wait for the generation is waiting for.
func (r *Reader) WaitingFor(ctx context.Context, generation string) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status, err := r.Status(ctx, generation)
	switch {
	case err != nil:
		return err.Error()
	case len(status.Members) == 0:
		unserved := "no `shoal run` process is serving pipeline " + r.Pipeline
		return strings.Join(append([]string{unserved}, status.Alarms...), "; ")
	case status.Lag != Lag{}:
		lag := fmt.Sprintf("%d records are yet to be routed and %d batches to be folded",
			status.Lag.Records, status.Lag.Batches)
		return strings.Join(append([]string{lag}, openTransactions(status.Positions)...), "; ")
	}
	return "the models are being fitted, or the users rescored"
}

// Status gathers the generation's status from Redis and Kafka.
func (v *View) Status(ctx context.Context) (*Status, error) {
	keys, decided := v.generation.Keys, v.snapshot.Control
	s := &Status{
		Pipeline:     v.generation.Pipeline,
		Generation:   v.Generation.Name,
		Live:         v.generation.Live,
		Generations:  roles(v.Catalog),
		Clock:        timeOf(v.snapshot.Clock()),
		Models:       append([]state.ModelRef{}, decided.Models...),
		CompleteFrom: v.Generation.CompleteFrom,
		Pinned:       decided.Pinned,
		RefittedAt:   decided.Refit.At.UTC(),
		Alarms:       slices.AppendSeq([]string{}, maps.Values(decided.Alarms)),
		Notes:        append([]string{}, decided.Notes...),
		Losses:       append([]state.Loss{}, v.Catalog.Losses...),
	}
	shards, err := keys.Progress(ctx)
	if err != nil {
		return nil, err
	}
	census := state.Count(shards)
	s.Users = census.Rows
	s.Events = census.Events
	v.describeSegments(s, state.Sizes(shards, v.Generation.Slots))

	positions, err := keys.Positions(ctx)
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		s.Records.Add(position.Tally)
	}
	failure, err := keys.Failure(ctx)
	if err != nil {
		return nil, err
	}
	if failure != "" {
		s.Alarms = append(s.Alarms, "stopped: "+failure)
	}
	slices.Sort(s.Alarms)

	s.Members, err = v.processes(ctx)
	if err != nil {
		return nil, err
	}
	s.Positions, err = v.positions(ctx, positions, shards)
	s.Lag = v.lag(s.Positions)
	s.Notes = append(s.Notes, openTransactions(s.Positions)...)
	return s, err
}

func openTransactions(positions map[kafka.Partition]Position) (notes []string) {
	for partition, position := range positions {
		if position.Held > 0 {
			notes = append(notes, fmt.Sprintf("an open transaction holds back %d records of %v, and the clock waits for them",
				position.Held, partition))
		}
	}
	slices.Sort(notes)
	return notes
}

// RejectingTopics is the number of source topics on which nearly every record is being rejected.
func (v *View) RejectingTopics() int { return len(v.snapshot.Control.Alarms) }

func (v *View) processes(ctx context.Context) ([]Process, error) {
	members, err := v.kafka.Members(ctx, topology.WorkerGroup(v.generation.Pipeline, v.Generation.Name))
	processes := make([]Process, len(members))
	for i, member := range members {
		processes[i] = Process{ID: member.ID, Host: member.Host, Shards: []int{}}
		for _, partition := range member.Partitions {
			processes[i].Shards = append(processes[i].Shards, partition.Index)
		}
	}
	return processes, err
}

func (v *View) lag(positions map[kafka.Partition]Position) Lag {
	var lag Lag
	for partition, position := range positions {
		behind := max(0, position.End-position.Offset)
		if partition.Topic == v.generation.ShardTopic() {
			lag.Batches += behind
		} else {
			lag.Records += behind
		}
	}
	return lag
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

func (v *View) positions(
	ctx context.Context, routed map[string]state.Position, shards []*state.Progress,
) (map[kafka.Partition]Position, error) {
	g := v.Generation
	topics, err := v.kafka.Topics(ctx, slices.Collect(maps.Keys(g.Topics))...)
	if err != nil {
		return nil, err
	}
	var partitions []kafka.Partition
	for _, topic := range topics {
		partitions = append(partitions, topic.All()...)
	}
	spans, err := v.kafka.Spans(ctx, partitions)
	positions := map[kafka.Partition]Position{}
	for partition, span := range spans {
		if partition.Topic != v.generation.ShardTopic() {
			offset := topology.SourceOffset(g, routed, partition)
			positions[partition] = Position{Offset: offset, End: span.End, Held: span.End - span.Stable}
		} else if partition.Index < len(shards) {
			offset := v.generation.ShardOffset(partition.Index, shards[partition.Index])
			positions[partition] = Position{Offset: offset, End: span.End}
		}
	}
	return positions, err
}
