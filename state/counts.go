package state

import "shoal/stages/assign"

// Count adds up the shards' counts. The result has no clock.
func Count(shards []*Progress) Census {
	var census Census
	for _, shard := range shards {
		census.Rows += shard.Rows
		census.Events += shard.Events
		census.Labels += shard.Labels
	}
	return census
}

// Population estimates the active users from the share of a sample of rows that were active.
func (c Census) Population(sampled, active int) int64 {
	return c.Rows * int64(active) / int64(max(sampled, 1))
}

// Sizes adds up the size of each segment, by segmentation and id. slots names the segmentations in the rows' order.
func Sizes(shards []*Progress, slots []string) map[string]map[assign.ID]int64 {
	sizes := map[string]map[assign.ID]int64{}
	for _, name := range slots {
		sizes[name] = map[assign.ID]int64{}
	}
	for _, shard := range shards {
		for slot, counts := range shard.Sizes[:min(len(shard.Sizes), len(slots))] {
			for id, n := range counts {
				sizes[slots[slot]][id] += n
			}
		}
	}
	return sizes
}

// SweptAt reports whether the shard has swept at the epoch or a later one, and published all that it found.
func (p *Progress) SweptAt(epoch int64) bool { return p.Swept >= epoch && !p.Unpublished }
