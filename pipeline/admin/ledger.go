package admin

import (
	"context"
	"fmt"
	"slices"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// checkLedger refuses an erasures topic that is shorter than the shards have read it to be. It has been deleted
// or replaced, so a replay would bring forgotten users back, and the shards would ignore the next erasures.
func (a *Admin) checkLedger(ctx context.Context, catalog *state.Catalog, accept Accept) error {
	var read int64
	for _, g := range catalog.Generations {
		shards, err := control.Get(ctx, a.Retry, "read the shards' progress", a.Store.Keyspace(g).Progress)
		if err != nil {
			return err
		}
		for _, shard := range shards {
			read = max(read, shard.Erased)
		}
	}
	partition := topology.ErasuresPartition(a.Pipeline)
	span, err := a.Kafka.Span(ctx, partition)
	if err != nil || span.End >= read {
		return err
	}
	loss := state.Loss{
		Kind:       state.Gap,
		Name:       fmt.Sprintf("%s:0@%d", partition.Topic, read),
		Generation: catalog.Live,
		Topic:      partition.Topic,
		From:       read,
		To:         span.End,
	}
	if !slices.Contains(accept.Gaps, loss.Name) {
		refusal := fmt.Errorf("topic %s has lost its records, so Shoal can no longer tell who must stay forgotten; "+
			"restore it, or forget those users again afterwards", partition.Topic)
		return &control.RemediableError{Err: refusal, Remedy: control.SkipLostRecords, Losses: []string{loss.Name}}
	}
	_, err = a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		c.Losses = append(c.Losses, a.accepted(loss))
		return nil
	})
	if err != nil {
		return err
	}
	// Empty notes take the topic back to where the shards expect the next erasure.
	filler := slices.Repeat([]kafka.Message{topology.Note{}.Message()}, int(read-span.End))
	_, err = a.Kafka.WriteLedger(ctx, a.Pipeline, filler...)
	return err
}
