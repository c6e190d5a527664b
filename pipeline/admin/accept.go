package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// Accept lists the losses that an operator has agreed to. Each names one loss, so it can stay in a deployment
// without covering a later one.
type Accept struct {
	// Gaps holds the names that an error gave, or FirstGap.
	Gaps []string
	// Topics says of each recreated topic whether it is NewTopic or MirrorTopic. From the second time that a topic
	// is recreated, that must be followed by the RecreationSuffix which the error gave.
	Topics map[string]string
}

// FirstGap names whatever records have been lost, in a pipeline that has never accepted such a loss.
// It is spelled as a switch that is on, which is how an environment variable gives it.
const FirstGap = "true"

// What a recreated topic may be.
const (
	NewTopic    = "new"
	MirrorTopic = "mirror"
)

// RecreationSuffix tells one recreation of a topic from another, by the topic's new id.
func RecreationSuffix(id [16]byte) string { return fmt.Sprintf("@%x", id[:4]) }

// covers reports whether any loss but a recreation is accepted, given the losses that already have been.
func (accept Accept) covers(loss state.Loss, earlier []state.Loss) bool {
	first := !slices.ContainsFunc(earlier, func(l state.Loss) bool { return l.Kind != state.Recreation })
	return slices.Contains(accept.Gaps, loss.Name) || first && slices.Contains(accept.Gaps, FirstGap)
}

// recreatedAs returns NewTopic or MirrorTopic if this recreation of the topic is accepted, and otherwise "".
func (accept Accept) recreatedAs(topic kafka.Topic, earlier []state.Loss) string {
	as, named := strings.CutSuffix(accept.Topics[topic.Name], RecreationSuffix(topic.ID))
	again := slices.ContainsFunc(earlier, func(l state.Loss) bool {
		return l.Kind == state.Recreation && l.Topic == topic.Name
	})
	if again && !named || as != NewTopic && as != MirrorTopic {
		return ""
	}
	return as
}

func (a *Admin) accepted(loss state.Loss) state.Loss {
	a.Log.Warn("accepting a loss: "+loss.String(), zap.String("generation", loss.Generation))
	loss.AcceptedAt = time.Now().UTC()
	return loss
}

// requireAccepted records a loss in the catalog if it is accepted, and otherwise returns the refusal.
func (a *Admin) requireAccepted(
	c *state.Catalog, accept Accept, loss state.Loss, refusal error, remedy control.Remedy,
) error {
	if !accept.covers(loss, c.Losses) {
		return &control.RemediableError{Err: refusal, Remedy: remedy, Losses: []string{loss.Name}}
	}
	c.Losses = append(c.Losses, a.accepted(loss))
	return nil
}

// acceptLosses gets every generation past the losses that are accepted, and records them in the catalog.
func (a *Admin) acceptLosses(ctx context.Context, c *state.Catalog, accept Accept) error {
	if len(accept.Gaps) == 0 && len(accept.Topics) == 0 {
		return nil
	}
	earlier := c.Losses
	for _, name := range slices.Sorted(maps.Keys(c.Generations)) {
		g := c.Generations[name]
		recreations, err := a.acceptRecreations(ctx, g, accept, earlier)
		if err != nil {
			return err
		}
		gaps, err := a.acceptGaps(ctx, g, accept, earlier)
		if err != nil {
			return err
		}
		c.Losses = slices.Concat(c.Losses, recreations, gaps)
	}
	return nil
}

func (a *Admin) acceptRecreations(
	ctx context.Context, g *state.Generation, accept Accept, earlier []state.Loss,
) (losses []state.Loss, err error) {
	topics, err := a.Kafka.Topics(ctx, slices.Collect(maps.Keys(g.Topics))...)
	for name, topic := range topics {
		known, as := g.Topics[name], accept.recreatedAs(topic, earlier)
		if known.Is(topic.ID) || as == "" {
			continue
		}
		known.Mirror(topic.ID)
		if as == NewTopic {
			*known = state.Topic{ID: topic.ID, Incarnation: known.Incarnation}
			known.StartOver(time.Now())
		}
		loss := state.Loss{Kind: state.Recreation, Name: name + RecreationSuffix(topic.ID), Generation: g.Name, Topic: name}
		again := slices.ContainsFunc(earlier, func(l state.Loss) bool { return l.Name == loss.Name })
		if again && as == NewTopic && name == topology.ShardTopic(a.Pipeline, g.Name) {
			// Redis has gone back since, so the topic's records start from later than the routers now will.
			if err := a.skipToEnd(ctx, known, topic); err != nil {
				return nil, err
			}
		}
		losses = append(losses, a.accepted(loss))
	}
	return losses, err
}

func (a *Admin) skipToEnd(ctx context.Context, known *state.Topic, topic kafka.Topic) error {
	spans, err := a.Kafka.Spans(ctx, topic.All()...)
	known.Floor = map[int]int64{}
	for partition, span := range spans {
		known.Floor[partition.Index] = span.End
	}
	return err
}

// acceptGaps moves the positions in a topic past its gaps, if all of them are accepted.
func (a *Admin) acceptGaps(
	ctx context.Context, g *state.Generation, accept Accept, earlier []state.Loss,
) (losses []state.Loss, err error) {
	found, err := a.findGaps(ctx, g)
	for _, topic := range found {
		if slices.ContainsFunc(topic.gaps, func(gap state.Loss) bool { return !accept.covers(gap, earlier) }) {
			continue
		}
		known := g.Topics[topic.name]
		known.Floor = topic.resumeAt
		known.Read = append(known.Read, topic.read...)
		if slices.ContainsFunc(topic.gaps, func(gap state.Loss) bool { return gap.To < gap.From }) {
			known.StartOver(time.Now())
		}
		for _, gap := range topic.gaps {
			losses = append(losses, a.accepted(gap))
		}
	}
	return losses, err
}

// NameLosses adds, to an error that stopped a generation for lost records, the names by which to accept them all.
func (a *Admin) NameLosses(ctx context.Context, g *state.Generation, stopped error) error {
	if !errors.As(stopped, new(*kafka.OutOfRangeError)) {
		return stopped
	}
	found, _ := a.findGaps(ctx, g) // the error that there is says more than this one could
	named := &control.RemediableError{Err: stopped, Remedy: control.SkipLostRecords}
	for _, topic := range found {
		for _, gap := range topic.gaps {
			named.Losses = append(named.Losses, gap.Name)
		}
	}
	if len(named.Losses) == 0 {
		return stopped
	}
	return named
}
