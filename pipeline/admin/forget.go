package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// Forget records that the users' records so far, and any event of theirs dated before now, must count in no
// generation and no replay. It returns once every generation has erased them, with those who had no row in the live
// one. They are erased all the same, as their events may be on the way.
func (a *Admin) Forget(ctx context.Context, users ...string) (unknown []string, err error) {
	unknown, err = a.withoutRows(ctx, users)
	if err != nil {
		return nil, err
	}
	cut, err := a.cutNow(ctx)
	if err != nil {
		return nil, err
	}
	messages := []kafka.Message{topology.Note{Cut: cut}.Message()}
	for _, user := range users {
		messages = append(messages, topology.ErasureMessage(fold.NewErasure([]byte(user), cut.At)))
	}
	end, err := a.Kafka.WriteLedger(ctx, a.Pipeline, messages...)
	if err != nil {
		return nil, err
	}
	erased := func() (bool, error) { return a.erasedEverywhere(ctx, end) }
	if err := a.Retry.Until(ctx, "wait for the erasure", erased); err != nil {
		return nil, err
	}
	return unknown, a.Wait(ctx, "")
}

func (a *Admin) withoutRows(ctx context.Context, users []string) (unknown []string, err error) {
	live, err := a.open(ctx, "")
	if err != nil {
		return nil, err
	}
	rows, err := live.Rows(ctx, users)
	for i, row := range rows {
		if len(row.Row) == 0 {
			unknown = append(unknown, users[i])
		}
	}
	return unknown, err
}

// cutNow notes where the source topics of every generation end.
func (a *Admin) cutNow(ctx context.Context) (*topology.Cut, error) {
	catalog, err := a.Catalog.Read(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, g := range catalog.Generations {
		names = append(names, topology.SourceTopics(g.Spec)...)
	}
	slices.Sort(names)
	topics, err := a.Kafka.Topics(ctx, slices.Compact(names)...)
	if err != nil {
		return nil, err
	}
	cut := &topology.Cut{At: time.Now().UnixMicro(), Topics: map[string]topology.TopicEnds{}}
	for name, topic := range topics {
		spans, err := a.Kafka.Spans(ctx, topic.All()...)
		if err != nil {
			return nil, err
		}
		ends := topology.TopicEnds{ID: topic.ID}
		for _, partition := range topic.All() {
			ends.Offsets = append(ends.Offsets, spans[partition].End)
		}
		cut.Topics[name] = ends
	}
	return cut, nil
}

// erasedEverywhere reports whether every shard that holds rows has read the erasures topic up to an offset.
func (a *Admin) erasedEverywhere(ctx context.Context, end int64) (bool, error) {
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return false, err
	}
	behind := func(shard *state.Progress) bool { return shard.Rows > 0 && shard.Erased < end }
	for _, name := range slices.Sorted(maps.Keys(catalog.Generations)) {
		g := catalog.Generations[name]
		if g.Dropping { // nothing serves it, and whoever began to drop it may have been killed
			return false, a.finishDrop(ctx, catalog, g)
		}
		shards, err := a.Store.Keyspace(g).Progress(ctx)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(shards, behind) {
			return false, a.whyNotErased(ctx, catalog, g)
		}
	}
	return true, nil
}

// whyNotErased is nil if the generation only needs more time.
func (a *Admin) whyNotErased(ctx context.Context, c *state.Catalog, g *state.Generation) error {
	const recorded = "the erasure is recorded, but %w; it is complete once that generation runs or is dropped"
	switch {
	case g.Name == c.Live: // its process is restarted when it fails
		return nil
	case g.Loading && g.Carry != nil:
		return control.Retriable(fmt.Errorf(recorded, fmt.Errorf("the replay of generation %s has not finished", g.Name)))
	}
	if err := a.candidateFailure(ctx, g); err != nil {
		return fmt.Errorf(recorded, err)
	}
	return nil
}
