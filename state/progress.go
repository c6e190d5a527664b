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
//
// Rows are written behind the commit. The stored ones hold every event before Offset, and some hold later ones. All
// else here, and every stored row's segments, are as of Folded. A new owner redoes the records between the two.
type Progress struct {
	// Offset and Folded are offsets of the shard topic, in that incarnation of it.
	Folded      int64 `json:"folded,omitempty"`
	Offset      int64 `json:"offset"`
	Incarnation int   `json:"incarnation,omitempty"`
	// LeaderEpoch is that of the record before Folded, plus one, or 0 if it is not known.
	LeaderEpoch int32 `json:"leader_epoch,omitempty"`
	// Base plus an offset is a position in the shard's log, which goes on rising when the offsets start over.
	Base int64 `json:"base,omitempty"`
	// Marks hold, for each source partition or archive and each source, the offset after the last event before Offset.
	Marks map[string][]int64 `json:"marks"`
	// Erased is the next record of the erasures topic.
	Erased int64 `json:"erased,omitempty"`

	// Rows counts the stored rows. Redis keeps that count.
	Rows int64 `json:"-"`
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

	// Cut is set once the rows of an earlier generation have been copied in.
	Cut *Cut `json:"cut,omitempty"`

	// Recovery, unless nil, says that Redis has lost commits whose changes were published.
	Recovery *Recovery `json:"recovery,omitempty"`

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

// Recovery lasts until the shard has caught up and swept.
type Recovery struct {
	// Adopting says that the rows have yet to take on all the changes after Version, the last that Redis remembered.
	Adopting bool  `json:"adopting,omitempty"`
	Version  int64 `json:"version"`
}

// Sweep is a sweep under way. The zero Sweep is none.
type Sweep struct {
	Epoch int64 `json:"epoch"`
	// Stripe is the next of the rows' stripes.
	Stripe int `json:"stripe"`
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
		sizes[from]--
		if sizes[from] == 0 {
			delete(sizes, from)
		}
	}
}

func readProgress(stored string, rows any) (*Progress, error) {
	p := &Progress{Marks: map[string][]int64{}, Rows: number(rows)}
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
			stored[index] = pipe.HMGet(ctx, k.key(index, "shard"), "progress", "published", "rows")
			outboxes[index] = pipe.HExists(ctx, k.key(index, "shard"), "outbox")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	all := make([]*Progress, k.shards)
	for index := range all {
		fields := stored[index].Val()
		all[index], err = readProgress(text(fields[0]), fields[2])
		if err != nil {
			return nil, err
		}
		all[index].Published = number(fields[1])
		all[index].Unpublished = outboxes[index].Val()
	}
	return all, nil
}
