package fold

import (
	"crypto/sha256"
	"encoding/hex"

	"shoal/stages/aggregate"
	"shoal/stages/sharding"
)

// Erasure asks that a user be forgotten, without naming them.
type Erasure struct {
	// Digest is the SHA-256 of the user's id, in hexadecimal.
	Digest string `json:"digest"`
	// Route is the hash that picks the user's shard. It spares most users the digest.
	Route uint32 `json:"route"`
	// Cutoff is the time of the latest event to forget.
	Cutoff int64 `json:"cutoff"`
	// BuiltFrom, unless 0, spares the rows of generations that were created before that time. They may mix the events
	// that are to go with later ones, which could not be read again.
	BuiltFrom int64 `json:"built_from,omitempty"`
	// Trial confines the erasure to the one generation that was created at BuiltFrom, which may never be promoted.
	Trial bool `json:"trial,omitempty"`
}

// NewErasure forgets the user's events up to and including cutoff.
func NewErasure(user []byte, cutoff int64) Erasure {
	return Erasure{Digest: digest(user), Route: sharding.Hash(user), Cutoff: cutoff}
}

// Shard is the shard that owns the user.
func (e Erasure) Shard(shards int) int { return int(e.Route % uint32(shards)) }

func digest(user []byte) string {
	sum := sha256.Sum256(user)
	return hex.EncodeToString(sum[:])
}

// Erasures is a set of erasures. A nil set is empty.
type Erasures struct {
	routes  map[uint32]bool
	cutoffs map[string]int64
}

// Add includes e, and returns the set.
func (s *Erasures) Add(e Erasure) *Erasures {
	if s == nil {
		s = &Erasures{routes: map[uint32]bool{}, cutoffs: map[string]int64{}}
	}
	s.routes[e.Route], s.cutoffs[e.Digest] = true, max(s.cutoffs[e.Digest], e.Cutoff)
	return s
}

// Has reports whether the set already forgets all that e does.
func (s *Erasures) Has(e Erasure) bool { return s != nil && s.cutoffs[e.Digest] >= e.Cutoff }

// Cutoff is the time up to which the user's events are forgotten, or aggregate.NoTime.
func (s *Erasures) Cutoff(user []byte) int64 {
	if s != nil && s.routes[sharding.Hash(user)] {
		if cutoff, ok := s.cutoffs[digest(user)]; ok {
			return cutoff
		}
	}
	return aggregate.NoTime
}

// LatestEvent is the time of the latest event of any kind that counts for the user of the last Read.
func (f *Folder) LatestEvent() int64 { return f.row.LatestEvent() }
