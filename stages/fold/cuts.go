package fold

import "shoal/stages/sharding"

// Cuts say which records were sent before their users were forgotten, whatever their dates. The zero Cuts is empty.
type Cuts struct {
	routes map[uint32]bool
	// ends holds, by a user's digest, the offset at which each stream ended when the user was last forgotten.
	ends map[string]map[string]int64
	// highest is the greatest of those in each stream.
	highest map[string]int64
}

// Add includes an erasure, with the offset at which each stream then ended. It keeps ends.
func (c *Cuts) Add(e Erasure, ends map[string]int64) {
	if len(ends) == 0 {
		return
	}
	if c.ends == nil {
		*c = Cuts{routes: map[uint32]bool{}, ends: map[string]map[string]int64{}, highest: map[string]int64{}}
	}
	c.routes[e.Route] = true
	c.ends[e.Digest] = ends
	for stream, end := range ends {
		c.highest[stream] = max(c.highest[stream], end)
	}
}

// Highest is the offset from which no record of a stream is covered, so that most need not be looked up.
func (c *Cuts) Highest(stream []byte) int64 { return c.highest[string(stream)] }

// Covers reports whether a user's record was sent before they were forgotten.
func (c *Cuts) Covers(user, stream []byte, offset int64) bool {
	return c.routes[sharding.Hash(user)] && offset < c.ends[digest(user)][string(stream)]
}
