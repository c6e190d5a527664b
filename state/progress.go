package state

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/redis/go-redis/v9"

	"shoal/stages/assign"
	"shoal/stages/fold"
)

// Progress is all that a shard commits besides its rows.
type Progress struct {
	// Offset is the next record of the shard topic, in that incarnation of it.
	Offset      int64 `json:"offset"`
	Incarnation int   `json:"incarnation,omitempty"`
	// Marks hold, for each source partition or archive and each source, the offset after the last event folded.
	Marks map[string][]int64 `json:"marks"`
	// Erased is the next record of the erasures topic.
	Erased int64 `json:"erased,omitempty"`

	Rows int64 `json:"rows"`
	// Events counts those folded, and Labels the training examples written.
	Events int64 `json:"events"`
	Labels int64 `json:"labels,omitempty"`
	// Sizes are the segments' sizes, by slot.
	Sizes    []map[assign.ID]int64 `json:"sizes"`
	Timeline fold.Timeline         `json:"timeline"`

	// Version is the last one given to a change.
	Version int64 `json:"version"`
	// Publication is the changes topic and term that the rows agree with. Until it is the
	// current one, the shard publishes nothing.
	Publication Publication `json:"audience,omitzero"`

	// Swept is the epoch at which the last complete sweep began.
	Swept int64 `json:"swept"`
	Sweep Sweep `json:"sweep,omitzero"`

	// Published is as in Claimed, and Unpublished says that the outbox holds changes. Only Keyspace.Progress sets them.
	Published   int64 `json:"-"`
	Unpublished bool  `json:"-"`
}

// Publication identifies one shard's run of publishing.
type Publication struct {
	Topic string `json:"topic"`
	Term  int64  `json:"term"`
}

// Sweep is a sweep under way. The zero Sweep is none.
type Sweep struct {
	Epoch  int64  `json:"epoch"`
	Cursor uint64 `json:"cursor"`
}

// Move counts a user's change of segment.
func (p *Progress) Move(slot int, from, to assign.ID) {
	for len(p.Sizes) <= slot {
		p.Sizes = append(p.Sizes, map[assign.ID]int64{})
	}
	sizes := p.Sizes[slot]
	if to != 0 {
		sizes[to]++
	}
	if from != 0 {
		if sizes[from]--; sizes[from] == 0 {
			delete(sizes, from)
		}
	}
}

func readProgress(stored string) (*Progress, error) {
	p := &Progress{Marks: map[string][]int64{}}
	if stored == "" {
		return p, nil
	}
	if err := json.Unmarshal([]byte(stored), p); err != nil {
		return nil, fmt.Errorf("a shard's progress in Redis is unreadable: %w", err)
	}
	return p, nil
}

// Progress reads every shard's last commit.
func (k *Keyspace) Progress(ctx context.Context) ([]*Progress, error) {
	stored, outboxes := make([]*redis.SliceCmd, k.shards), make([]*redis.BoolCmd, k.shards)
	_, err := k.store.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for index := range k.shards {
			// In this order, an empty outbox means that the commit just read has been published.
			stored[index] = pipe.HMGet(ctx, k.key(index, "shard"), "progress", "published")
			outboxes[index] = pipe.HExists(ctx, k.key(index, "shard"), "outbox")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	all := make([]*Progress, k.shards)
	for index := range all {
		if all[index], err = readProgress(text(stored[index].Val()[0])); err != nil {
			return nil, err
		}
		all[index].Published, all[index].Unpublished = number(stored[index].Val()[1]), outboxes[index].Val()
	}
	return all, nil
}
