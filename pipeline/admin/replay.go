package admin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/lookups"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/state"
)

// Replay describes a candidate generation to build.
type Replay struct {
	Generation string
	Spec       *spec.Spec
	// Since and Until bound the event times taken from the topics. Either may be zero.
	Since, Until time.Time
	// Offsets are where to start in the partitions listed.
	Offsets map[kafka.Partition]int64
	// Archives hold the events before Since.
	Archives []files.Input
	// Rate limits the records read from the topics in a second; 0 does not.
	Rate int
	// AcceptGap agrees to a history that retention has cut short.
	AcceptGap bool
	// LatestLookups applies each lookup's present entries to the whole history, and not those that it had at the time.
	LatestLookups bool
	// Carry copies the aggregates that the edit leaves unchanged, and fills only the others from the topics.
	Carry bool
}

var generationName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// Check finds what is wrong with the request itself.
func (r *Replay) Check() error {
	switch {
	case !generationName.MatchString(r.Generation):
		return fmt.Errorf("a generation's name has up to 40 lower-case letters, digits and hyphens, unlike %q", r.Generation)
	case len(r.Archives) > 0 && r.Since.IsZero():
		return errors.New("archive files need a cut-over, the time from which the topics take over")
	case !r.Until.IsZero() && r.Until.Before(r.Since):
		return errors.New("the replay would end before its start")
	case r.Carry && (!r.Since.IsZero() || !r.Until.IsZero() || len(r.Offsets) > 0):
		return errors.New("a replay that carries aggregates over reads all that the topics hold, so it takes no range")
	case r.Rate < 0:
		return errors.New("the rate cannot be negative")
	}
	return nil
}

// resumes reports whether g is what the same request began.
func (r *Replay) resumes(g *state.Generation, archives []string) bool {
	sameRange := g.Since.Equal(r.Since) && g.Until.Equal(r.Until) && (g.Carry != nil) == r.Carry
	return !g.Dropping && sameSpec(g.Spec, r.Spec) && sameRange && slices.Equal(g.Archives, archives)
}

// checkReach refuses a candidate that would lack, unasked, history which the live generation has and the topics do not.
func (r *Replay) checkReach(live *topology.Memo, candidate *state.Generation) error {
	if r.Carry || r.AcceptGap {
		return nil
	}
	if len(candidate.Archives) > 0 {
		// A new file may be a correction of those that are missing.
		missing, added := without(live.Archives, candidate.Archives), without(candidate.Archives, live.Archives)
		if len(missing) > 0 && len(added) == 0 {
			return missingArchives(live, missing)
		}
		return nil
	}
	history, until := live.HistoryBeyond(candidate)
	if !r.Since.Before(until) {
		return nil
	}
	return control.SupplyArchives.Errorf("the topics cannot give all that generation %s has: %s", live.Generation, history)
}

// StartReplay enters the candidate in the catalog, from where the running processes take it up, and
// reads its archives. Called again with the same request, it resumes. Wait returns once it has caught up.
func (a *Admin) StartReplay(ctx context.Context, r Replay, rejected func(files.Rejected)) error {
	plan, err := Compile(r.Spec)
	if err != nil {
		return err
	}
	archives, err := describeArchives(r.Archives)
	if err != nil {
		return err
	}
	if err := a.rebuildByReplay(ctx, r, plan, archives); err != nil {
		return err
	}
	catalog, err := a.editGeneration(ctx, "", func(c *state.Catalog, live *state.Generation) error {
		if err := checkShards(live, r.Spec); err != nil {
			return err
		}
		g := c.Generations[r.Generation]
		switch {
		case g == live && (len(archives) == 0 || !r.resumes(g, archives)):
			return fmt.Errorf("generation %s is live; give the replay another name", c.Live)
		case g == nil:
			g, err = a.newCandidate(ctx, r, plan)
			if err != nil {
				return err
			}
			g.Archives = archives
			if err := r.checkReach(topology.MemoOf(c), g); err != nil {
				return err
			}
			if r.Spec.Succeeds != live.Spec.Succeeds {
				if err := a.checkPredecessor(ctx, r.Spec); err != nil {
					return err
				}
			}
			g.Follow(live.Topics)
			if !r.LatestLookups {
				lookups.Inherit(g, live)
			}
			g.Loading = len(archives) > 0
			if r.Carry {
				if err := a.planCarry(ctx, c, g, plan); err != nil {
					return err
				}
			}
			g.CompleteFrom, err = a.routers(&control.Generation{Entry: g, Plan: plan}).CompleteFrom(ctx, live)
			if err != nil {
				return err
			}
			c.Generations[g.Name] = g
		case !r.resumes(g, archives):
			return fmt.Errorf("generation %s exists with another spec, range or files; drop it, or use another name", g.Name)
		}
		g.Rate = r.Rate
		return nil
	})
	if err != nil {
		return err
	}
	g := catalog.Generations[r.Generation]
	if err := a.Store.Keyspace(g).SetFailure(ctx, ""); err != nil {
		return err
	}
	g, err = a.inherit(ctx, catalog, g)
	if err != nil {
		return err
	}
	if err := a.createTopics(ctx, g); err != nil || !g.Loading {
		return err
	}
	return a.loadArchives(ctx, g, plan, r.Archives, rejected)
}

func (a *Admin) newCandidate(ctx context.Context, r Replay, plan *aggregate.Plan) (*state.Generation, error) {
	g, err := a.newGeneration(ctx, r.Generation, plan)
	if err != nil {
		return nil, err
	}
	g.Since = r.Since
	g.Until = r.Until
	used, err := a.hasUsedShardTopic(ctx, g.Name)
	if err != nil {
		return nil, err
	}
	if used {
		return nil, fmt.Errorf("topic %s is left from an earlier build; delete it, or use another name",
			topology.ShardTopic(a.Pipeline, g.Name))
	}
	return g, a.chooseFloors(ctx, r, g)
}

// chooseFloors sets the offset from which the candidate reads each source partition.
func (a *Admin) chooseFloors(ctx context.Context, r Replay, g *state.Generation) error {
	partitions, err := a.Kafka.SourcePartitions(ctx, g)
	if err != nil {
		return err
	}
	for partition := range r.Offsets {
		if !slices.Contains(partitions, partition) {
			return fmt.Errorf("an offset is given for %v, and the spec reads no such partition", partition)
		}
	}
	spans, err := a.Kafka.Spans(ctx, partitions...)
	if err != nil {
		return err
	}
	// A record with an id may amend an archived event, whenever it came.
	hasIDs := slices.ContainsFunc(r.Spec.Sources, func(s *spec.Source) bool { return s.ID != "" })
	var firsts map[kafka.Partition]int64
	if !r.Since.IsZero() && !hasIDs {
		// An event is never over a day ahead of its record, so nothing before this is wanted.
		firsts, err = a.Kafka.Client.OffsetsAt(ctx, partitions, r.Since.Add(-24*time.Hour))
		if err != nil {
			return err
		}
	}
	for _, partition := range partitions {
		span := spans[partition]
		offset, given := r.Offsets[partition]
		if offset > span.End {
			return fmt.Errorf("offset %d is given for %v, which ends at %d", offset, partition, span.End)
		}
		if span.Start > offset && !r.AcceptGap && !r.Carry {
			if err := a.checkHistory(ctx, partition, span, r.Since, given); err != nil {
				return err
			}
		}
		if floor := max(offset, span.Start, firsts[partition]); floor > 0 {
			g.Topics[partition.Topic].Floor[partition.Index] = floor
		}
	}
	return nil
}

// checkHistory refuses a partition that has lost its start, unless what is left reaches back to since.
func (a *Admin) checkHistory(
	ctx context.Context, partition kafka.Partition, span kafka.Span, since time.Time, byOffset bool,
) error {
	oldest, err := a.oldestRecord(ctx, partition, span)
	if err != nil {
		return err
	}
	left := "holds no records"
	if !oldest.IsZero() {
		left = "begins at " + oldest.UTC().Format(time.RFC3339)
	}
	wanted := since.UTC().Format(time.RFC3339)
	switch {
	case byOffset:
		wanted = "an earlier offset"
	case since.IsZero():
		wanted = "its start"
	case !oldest.IsZero() && !oldest.After(since):
		return nil
	}
	return control.SupplyArchives.Errorf(
		"retention has cut short %v: it now %s (offset %d), and the replay needs it from %s",
		partition, left, span.Start, wanted)
}
