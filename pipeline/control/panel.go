package control

import (
	"context"

	"shoal/stages/fold"
	"shoal/stages/panel"
	"shoal/state"
)

// SampleLabelled returns the standard sample of labelled users, as Folder.Examples takes them.
func (g *Generation) SampleLabelled(ctx context.Context) (members, stored []fold.Member, err error) {
	stored, err = g.sample(ctx, state.Examples, fold.SampleExamples, 1)
	if err != nil {
		return nil, nil, err
	}
	members, err = g.withLogs(ctx, stored)
	return members, stored, err
}

// SamplePanel returns the members of the panel that predictions learn from, with their logs.
func (g *Generation) SamplePanel(ctx context.Context) ([]fold.Member, error) {
	shards, err := g.Keys.Progress(ctx)
	if err != nil {
		return nil, err
	}
	var volume int64
	for _, shard := range shards {
		volume = max(volume, shard.Timeline.Volume)
	}
	members, err := g.sample(ctx, state.Rows, fold.SamplePanel, panel.New(g.Plan).Share(volume))
	if err != nil {
		return nil, err
	}
	return g.withLogs(ctx, members)
}

func (g *Generation) withLogs(ctx context.Context, members []fold.Member) ([]fold.Member, error) {
	users := make([]string, len(members))
	for i, m := range members {
		users[i] = string(m.User)
	}
	read, err := g.rows(ctx, users, (*fold.Folder).NeedsToLookBack)
	for i := range read {
		read[i].User = members[i].User
	}
	return read, err
}
