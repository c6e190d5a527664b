package batch

import (
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/predict"
	"shoal/stages/sharding"
	"shoal/stages/userdata"
)

// leastSubshards is enough for a subshard of a few million users' events to stay in the processor's cache.
const leastSubshards = 256

// store stands in for Redis and the shard topic. Each shard is cut into several subshards.
type store struct {
	plan             *aggregate.Plan
	slots            []string
	shards, perShard int
	subshards        []subshard
	clock            int64
	order            []listed
	spill            spill
	// volumes are by shard, and decide who is in the panel.
	volumes     []int64
	predictions []*predict.Model
	// pinned says that the models were given, so none is fitted.
	pinned bool
}

type subshard struct {
	waiting journal
	// drafts holds the rows that the waiting events change, as they will then be but not yet assigned.
	rows, drafts, examples userdata.Table
	version                int64
	// packed takes the place of rows once the users are arranged.
	packed userdata.Entries
}

func newStore(plan *aggregate.Plan, slots []string) *store {
	shards := plan.Spec().Shards
	perShard := (leastSubshards + shards - 1) / shards
	return &store{
		plan: plan, slots: slots, shards: shards, perShard: perShard,
		subshards: make([]subshard, shards*perShard), volumes: make([]int64, shards),
	}
}

func (s *store) indexOf(user []byte) int {
	// The remainder of this by the number of shards is the user's shard.
	spread := uint32(sharding.Of(user, len(s.subshards)))
	return int(spread%uint32(s.shards))*s.perShard + int(spread/uint32(s.shards))
}

func (s *store) subshardOf(user []byte) *subshard { return &s.subshards[s.indexOf(user)] }

func (s *store) newFolder() *fold.Folder {
	f := fold.New(s.plan, s.slots)
	f.Clock, f.InOrder, f.Timeline.Volume = s.clock, true, slices.Max(s.volumes)
	_ = f.UsePredictions(s.predictions) // they were fitted to this plan, or have been bound to it
	return f
}

// latest returns the user's draft, or else their row.
func (p *subshard) latest(user []byte) []byte {
	row, drafted := p.drafts.Get(user)
	if !drafted {
		row, _ = p.rows.Get(user)
	}
	return row
}

// latestRows yields the latest of each user who has a draft or a row.
func (p *subshard) latestRows(yield func(user, row []byte) bool) {
	for user, row := range p.drafts.All() {
		if len(row) > 0 && !yield(user, row) {
			return
		}
	}
	for user, row := range p.rows.All() {
		_, drafted := p.drafts.Get(user)
		if !drafted && len(row) > 0 && !yield(user, row) {
			return
		}
	}
}

// keepDrafts makes the first drafts the rows, and adds an empty one for each subject who has none.
func (s *store) keepDrafts(subjects []string) {
	for i := range s.subshards {
		s.subshards[i].rows, s.subshards[i].drafts = s.subshards[i].drafts, userdata.Table{}
	}
	for _, subject := range subjects {
		user := []byte(subject)
		if p := s.subshardOf(user); p.latest(user) == nil {
			p.rows.Put(user, nil)
		}
	}
}
