package batch

import (
	"context"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/survey"
)

// members draws the sample that the live trainer would.
func (s *store) members(limit int, offer func(*fold.Sample, *subshard)) []fold.Member {
	sample := fold.NewSample(limit, s.shards)
	for i := range s.subshards {
		if i%s.perShard == 0 && sample.Full() {
			break
		}
		offer(sample, &s.subshards[i])
	}
	return sample.Members()
}

// Sample implements survey.Population.
func (s *store) Sample(ctx context.Context) (survey.Sample, error) {
	members := s.members(fold.SampleUsers, func(sample *fold.Sample, p *subshard) {
		for user, row := range p.latestRows {
			sample.Offer(user, row)
		}
	})
	sample := survey.Sample{
		Users:    make([]feature.User, 0, len(members)),
		Segments: make([][]assign.ID, 0, len(members)),
		Rows:     len(members),
	}
	err := inPieces(ctx, piecesFor(len(members)), func() (worker, error) {
		folder := s.newFolder()
		var piece survey.Sample
		read := func(i int) (err error) {
			from, to := usersOf(i, len(members))
			piece.Users, piece.Segments, err = folder.Users(members[from:to])
			return err
		}
		gather := func() error {
			sample.Users = append(sample.Users, piece.Users...)
			sample.Segments = append(sample.Segments, piece.Segments...)
			return nil
		}
		return worker{work: read, deliver: gather}, nil
	})
	return sample, err
}
