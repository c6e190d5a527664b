package fold

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/sharding"
)

// The most users and examples that a refit sees.
const (
	SampleUsers    = 100_000
	SampleExamples = 20_000
)

// Sample picks users uniformly, and the same ones every time: those of the first shards, and by hash
// within a shard. Refits are then repeatable, and a large population need not be read in full.
type Sample struct {
	limit   int
	shards  int
	members []Member
	worst   uint64 // once the sample has been full, no user ranked after this can enter
}

// Member is a sampled user and their row or example.
type Member struct {
	User, Row []byte
	// Shard holds the row's parts, unless the row holds them itself.
	Shard *Shard
	rank  uint64
}

// NewSample returns an empty sample of at most limit users, for a spec with that many shards.
func NewSample(limit, shards int) *Sample {
	return &Sample{limit: limit, shards: shards, worst: 1<<64 - 1}
}

// Offer copies the row if the user belongs in the sample. A user may be offered twice.
func (s *Sample) Offer(user, row []byte) { s.OfferFrom(nil, user, row) }

// OfferFrom is Offer for a head whose parts are in a shard.
func (s *Sample) OfferFrom(shard *Shard, user, row []byte) {
	rank := uint64(sharding.Of(user, s.shards))<<48 | xxhash.Sum64(user)>>16
	if rank > s.worst {
		return
	}
	both := slices.Concat(user, row)
	s.members = append(s.members, Member{both[:len(user):len(user)], both[len(user):], shard, rank})
	if len(s.members) >= 2*s.limit {
		s.trim()
	}
}

func (s *Sample) trim() {
	slices.SortFunc(s.members, func(a, b Member) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return bytes.Compare(a.User, b.User)
	})
	s.members = slices.CompactFunc(s.members, func(a, b Member) bool { return bytes.Equal(a.User, b.User) })
	if len(s.members) >= s.limit {
		s.members = s.members[:s.limit]
		s.worst = s.members[s.limit-1].rank
	}
}

// Full reports, when shards are offered in order, that the remaining ones can be skipped.
func (s *Sample) Full() bool {
	if len(s.members) >= s.limit {
		s.trim()
	}
	return len(s.members) >= s.limit
}

// Members returns the sample, sorted by user.
func (s *Sample) Members() []Member {
	s.trim()
	slices.SortFunc(s.members, func(a, b Member) int { return bytes.Compare(a.User, b.User) })
	return s.members
}

// Users derives the features of the active members, and returns their stored segments too.
func (f *Folder) Users(members []Member) (users []feature.User, segments [][]assign.ID, err error) {
	users, segments = make([]feature.User, 0, len(members)), make([][]assign.ID, 0, len(members))
	defer func(shard *Shard) { f.Shard = shard }(f.Shard)
	for _, m := range members {
		stored, values, err := f.ReadMember(m)
		if err != nil {
			return nil, nil, err
		}
		if values.Active {
			users = append(users, feature.User{ID: string(m.User), Values: values.Clone()})
			segments = append(segments, slices.Clone(stored.Segments))
		}
	}
	return users, segments, nil
}
