package batch

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/predict"
)

// leastParts is enough for a part of a few million users' events to stay in the processor's cache.
const leastParts = 256

// store stands in for Redis and the shard topic. Each shard is cut into several parts.
type store struct {
	plan             *aggregate.Plan
	slots            []string
	shards, perShard int
	parts            []part
	clock            int64
	order            []listed
	// volumes are by shard, and decide who is in the panel.
	volumes     []int64
	predictions []*predict.Model
}

type part struct {
	waiting journal
	// drafts holds the rows that the waiting events change, as they will then be but not yet assigned.
	rows, drafts, examples fold.Table
	version                int64
	// packed takes the place of rows once the users are arranged.
	packed fold.Entries
}

func newStore(plan *aggregate.Plan, slots []string) *store {
	shards := plan.Spec().Shards
	perShard := (leastParts + shards - 1) / shards
	return &store{
		plan: plan, slots: slots, shards: shards, perShard: perShard,
		parts: make([]part, shards*perShard), volumes: make([]int64, shards),
	}
}

func (s *store) indexOf(user []byte) int {
	return fold.ShardOf(user, s.shards)*s.perShard + int(xxhash.Sum64(user)&0xffff)*s.perShard>>16
}

func (s *store) partOf(user []byte) *part { return &s.parts[s.indexOf(user)] }

func (s *store) newFolder() *fold.Folder {
	f := fold.New(s.plan, s.slots)
	f.Clock, f.InOrder, f.Timeline.Volume = s.clock, true, slices.Max(s.volumes)
	_ = f.UsePredictions(s.predictions) // they were fitted to this plan, or have been bound to it
	return f
}

// group fills the batch with the part's waiting events.
func (p *part) group(batch *fold.Batch) {
	batch.Reset()
	for user, event := range p.waiting.all {
		batch.Add(user, event)
	}
}

// latest returns the user's draft, or else their row.
func (p *part) latest(user []byte) []byte {
	row, drafted := p.drafts.Get(user)
	if !drafted {
		row, _ = p.rows.Get(user)
	}
	return row
}

// latestRows yields the latest of each user who has a draft or a row.
func (p *part) latestRows(yield func(user, row []byte) bool) {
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

// draft folds the waiting events into drafts, and keeps the examples that labels make.
func (s *store) draft(ctx context.Context) error {
	s.weighWaiting()
	return inPieces(ctx, len(s.parts), func() (worker, error) {
		folder := s.newFolder()
		var batch fold.Batch
		return worker{work: func(i int) error {
			p := &s.parts[i]
			p.group(&batch)
			p.waiting = nil
			for user, events := range batch.All() {
				row, _ := p.rows.Get(user)
				result, err := folder.Apply(user, row, events)
				if err != nil {
					return err
				}
				if p.drafts.Put(user, result.Row); len(result.Example) > 0 {
					p.examples.Put(user, result.Example)
				}
			}
			return nil
		}}, nil
	})
}

// keepDrafts makes the first drafts the rows, and adds an empty one for each subject who has none.
func (s *store) keepDrafts(subjects []string) {
	for i := range s.parts {
		s.parts[i].rows, s.parts[i].drafts = s.parts[i].drafts, fold.Table{}
	}
	for _, subject := range subjects {
		user := []byte(subject)
		if p := s.partOf(user); p.latest(user) == nil {
			p.rows.Put(user, nil)
		}
	}
}

// members draws the sample that the live trainer would.
func (s *store) members(limit int, offer func(*fold.Sample, *part)) []fold.Member {
	sample := fold.NewSample(limit, s.shards)
	for i := range s.parts {
		if i%s.perShard == 0 && sample.Full() {
			break
		}
		offer(sample, &s.parts[i])
	}
	return sample.Members()
}

// sample returns the sampled users who are active, and the segments that they hold.
func (s *store) sample(ctx context.Context) (users []feature.User, held [][]assign.ID, err error) {
	members := s.members(fold.SampleUsers, func(sample *fold.Sample, p *part) {
		for user, row := range p.latestRows {
			sample.Offer(user, row)
		}
	})
	users, held = make([]feature.User, 0, len(members)), make([][]assign.ID, 0, len(members))
	err = inPieces(ctx, piecesFor(len(members)), func() (worker, error) {
		folder := s.newFolder()
		var some []feature.User
		var theirs [][]assign.ID
		return worker{func(piece int) (err error) {
			from, to := usersOf(piece, len(members))
			some, theirs, err = folder.Users(members[from:to])
			return err
		}, func() error {
			users, held = append(users, some...), append(held, theirs...)
			return nil
		}}, nil
	})
	return users, held, err
}
