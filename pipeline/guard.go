package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/internal/retry"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// guardPace is how often a running pipeline checks that its servers are still set to keep its data.
const guardPace = 30 * time.Second

// checkTopics refuses those of the pipeline's own topics that exist and would lose data. It logs lesser flaws.
func (p *Pipeline) checkTopics(ctx context.Context, wanted []kafka.TopicSpec) error {
	flaws, err := control.Get(ctx, p.retry, "read the topics' settings",
		func(ctx context.Context) ([]topology.Flaw, error) { return p.auditTopics(ctx, wanted) })
	if err != nil && ctx.Err() == nil {
		p.log.Warn("the topics' settings are unchecked; grant DescribeConfigs on them", zap.Error(err))
	}
	if err := refuseUnsafe(flaws); err != nil {
		return err
	}
	for _, flaw := range flaws {
		p.log.Warn(flaw.Problem, zap.String("fix", flaw.Fix))
	}
	return ctx.Err()
}

// guard fails when a topic or Redis has been set to lose data. An outage is no concern of its.
func (p *Pipeline) guard(ctx context.Context, wanted []kafka.TopicSpec) error {
	for {
		flaws, _ := p.auditTopics(ctx, wanted)
		if err := refuseUnsafe(flaws); err != nil {
			return err
		}
		if _, err := p.store.CheckServer(ctx); errors.Is(err, state.ErrEvicts) {
			return err
		}
		if retry.Sleep(ctx, guardPace) != nil {
			return nil
		}
	}
}

func (p *Pipeline) auditTopics(ctx context.Context, wanted []kafka.TopicSpec) ([]topology.Flaw, error) {
	var names []string
	for _, topic := range wanted {
		names = append(names, topic.Name)
	}
	settings, err := p.cluster.TopicSettings(ctx, names...)
	if err != nil {
		return nil, err
	}
	var flaws []topology.Flaw
	for _, topic := range wanted {
		flaws = append(flaws, topology.Audit(topic, settings[topic.Name])...)
	}
	if refuseUnsafe(flaws) == nil {
		return flaws, nil // wrong partition counts alone are refused with the catalog in hand
	}
	topics, _ := p.cluster.Topics(ctx, names...) // only to make the list of fixes whole
	for _, topic := range wanted {
		if actual, exists := topics[topic.Name]; exists {
			flaws = append(flaws, topology.AuditPartitions(topic, actual.Partitions)...)
		}
	}
	return flaws, nil
}

// refuseUnsafe lists every flaw with its fix, if any is unsafe.
func refuseUnsafe(flaws []topology.Flaw) error {
	if !slices.ContainsFunc(flaws, func(flaw topology.Flaw) bool { return flaw.Unsafe }) {
		return nil
	}
	var list string
	for _, flaw := range flaws {
		list += fmt.Sprintf("\n  %s:\n    %s", flaw.Problem, flaw.Fix)
	}
	return errors.New("the pipeline's topics are not set up to keep its data:" + list)
}
