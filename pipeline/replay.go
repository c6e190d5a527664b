package pipeline

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/pipeline/broker"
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
	Offsets map[broker.Partition]int64
	// Archives hold the events before Since.
	Archives []files.Input
	// Rate limits the records read from the topics in a second; 0 does not.
	Rate int
	// AcceptGap agrees to a history that retention has cut short.
	AcceptGap bool
}

var generationName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// Check finds what is wrong with the request itself.
func (r *Replay) Check() error {
	switch {
	case !generationName.MatchString(r.Generation):
		return fmt.Errorf("a generation's name has up to 40 lower-case letters, digits and hyphens, unlike %q", r.Generation)
	case len(r.Archives) > 0 && r.Since.IsZero():
		return errors.New("archive files need --cutover, the time from which the topics take over")
	case !r.Until.IsZero() && r.Until.Before(r.Since):
		return errors.New("--until is before the start")
	case r.Rate < 0:
		return errors.New("--rate cannot be negative")
	}
	return nil
}

// StartReplay enters the candidate in the catalog, from where the running processes take it up, and
// reads its archives. Called again with the same request, it resumes. Wait returns once it has caught up.
func (p *Pipeline) StartReplay(ctx context.Context, r Replay, rejected func(files.Rejected)) error {
	plan, err := compile(r.Spec)
	if err != nil {
		return err
	}
	archives, err := describeArchives(r.Archives)
	if err != nil {
		return err
	}
	catalog, err := p.editCatalog(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			return nil
		}
		if err := checkShards(c.Generations[c.Live], r.Spec); err != nil {
			return err
		}
		g := c.Generations[r.Generation]
		switch {
		case r.Generation == c.Live:
			return fmt.Errorf("generation %s is live; give the replay another name", c.Live)
		case g == nil:
			if g, err = p.newCandidate(ctx, r, plan); err != nil {
				return err
			}
			g.Archives, g.Loading, c.Generations[g.Name] = archives, len(archives) > 0, g
		case g.Dropping || !sameJSON(g.Spec, r.Spec) || !g.Since.Equal(r.Since) || !g.Until.Equal(r.Until) || !slices.Equal(g.Archives, archives):
			return fmt.Errorf("generation %s exists with another spec, range or files; drop it, or use another name", g.Name)
		}
		g.Rate = r.Rate
		return nil
	})
	if err != nil {
		return err
	}
	g := catalog.Generations[r.Generation]
	if err := p.store.Build(g).SetFailure(ctx, ""); err != nil {
		return err
	}
	if err := p.createTopics(ctx, g); err != nil || !g.Loading {
		return err
	}
	return p.loadArchives(ctx, g, plan, r.Archives, rejected)
}

func (p *Pipeline) newCandidate(ctx context.Context, r Replay, plan *aggregate.Plan) (*state.Generation, error) {
	g, err := p.newGeneration(ctx, r.Generation, plan)
	if err != nil {
		return nil, err
	}
	g.Since, g.Until = r.Since, r.Until
	if topics, err := p.topics(ctx, ShardTopic(p.name, g.Name)); err != nil {
		return nil, err
	} else if len(topics) > 0 {
		return nil, fmt.Errorf("topic %s is left from an earlier build; delete it, or use another name", ShardTopic(p.name, g.Name))
	}
	partitions, err := p.sourcePartitions(ctx, g)
	if err != nil {
		return nil, err
	}
	for partition := range r.Offsets {
		if !slices.Contains(partitions, partition) {
			return nil, fmt.Errorf("--offset: the spec reads no partition %v", partition)
		}
	}
	spans, err := p.spans(ctx, partitions...)
	if err != nil {
		return nil, err
	}
	var firsts map[broker.Partition]int64
	// A record with an id may amend an archived event, whenever it came.
	if !r.Since.IsZero() && !slices.ContainsFunc(r.Spec.Sources, func(s *spec.Source) bool { return s.ID != "" }) {
		// An event is never over a day ahead of its record, so nothing before this is wanted.
		if firsts, err = p.kafka.OffsetsAt(ctx, partitions, r.Since.Add(-24*time.Hour)); err != nil {
			return nil, err
		}
	}
	for _, partition := range partitions {
		span := spans[partition]
		offset, given := r.Offsets[partition]
		if offset > span.End {
			return nil, fmt.Errorf("--offset: %v ends at %d", partition, span.End)
		}
		if span.Start > offset && !r.AcceptGap {
			if err := p.checkHistory(ctx, partition, span, r.Since, given); err != nil {
				return nil, err
			}
		}
		if floor := max(offset, span.Start, firsts[partition]); floor > 0 {
			g.Topics[partition.Topic].Floor[partition.Index] = floor
		}
	}
	return g, nil
}

var errEnough = errors.New("enough has been read")

// checkHistory refuses a partition that has lost its start, unless what is left reaches back to since.
func (p *Pipeline) checkHistory(ctx context.Context, partition broker.Partition, span broker.Span, since time.Time, byOffset bool) error {
	var oldest time.Time
	err := p.kafka.ReadRange(ctx, partition, span.Start, span.Stable, func(record *kgo.Record) error {
		oldest = record.Timestamp
		return errEnough
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	left, wanted := "holds no records", "its start"
	if !oldest.IsZero() {
		left = "begins at " + oldest.UTC().Format(time.RFC3339)
	}
	if byOffset {
		wanted = "an earlier offset"
	} else if !since.IsZero() {
		if !oldest.IsZero() && !oldest.After(since) {
			return nil
		}
		wanted = since.UTC().Format(time.RFC3339)
	}
	return fmt.Errorf("retention has cut short %v: it now %s (offset %d), and the replay needs it from %s; give archive files and --cutover, or --accept-gap to build from what is left",
		partition, left, span.Start, wanted)
}
