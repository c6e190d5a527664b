package trainer

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"shoal/pipeline/control"
	"shoal/stages/aggregate"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/predict"
	"shoal/stages/survey"
)

// shardsInDraw is how many shards a mini-batch is drawn from. Users are spread by hash, so a few stand for all.
const shardsInDraw = 8

// storedUsers is the generation's users, as a survey.Population.
type storedUsers struct {
	trainer  *trainer
	labelled bool
}

func (u storedUsers) FitPredictions(ctx context.Context) ([]string, error) {
	return u.trainer.fitPredictions(ctx)
}

func (u storedUsers) Sample(ctx context.Context) (survey.Sample, error) {
	return u.trainer.sampleUsers(ctx)
}

func (u storedUsers) Examples(ctx context.Context) ([]feature.Example, error) {
	if !u.labelled {
		return nil, nil
	}
	return u.trainer.examples(ctx)
}

func (t *trainer) sampleUsers(ctx context.Context) (survey.Sample, error) {
	return t.readUsers(ctx, t.generation.SampleRows)
}

// readUsers derives the features of the rows that read gives. Deriving may read from Redis too.
func (t *trainer) readUsers(
	ctx context.Context, read func(context.Context) ([]fold.Member, error),
) (survey.Sample, error) {
	return control.Get(ctx, t.retry, "sample users", func(ctx context.Context) (survey.Sample, error) {
		members, err := read(ctx)
		if err != nil {
			return survey.Sample{}, err
		}
		users, segments, err := t.folder.Users(members)
		return survey.Sample{Users: users, Segments: segments, Rows: len(members)}, err
	})
}

// draw picks a mini-batch of users, not of events, so that heavy users do not own the centroids.
func (t *trainer) draw(ctx context.Context) ([]feature.User, error) {
	if err := t.folder.UsePredictions(t.set.Predictors()); err != nil {
		return nil, err
	}
	shards := t.generation.Spec.Shards
	batch, err := t.readUsers(ctx, func(ctx context.Context) ([]fold.Member, error) {
		var members []fold.Member
		for _, shard := range rand.Perm(shards) {
			if len(members) >= learn.BatchSize {
				break
			}
			drawn, err := t.generation.DrawRows(ctx, shard, learn.BatchSize/min(shards, shardsInDraw))
			if err != nil {
				return nil, err
			}
			members = append(members, drawn...)
		}
		// In order, a small population is learned from repeatably.
		slices.SortFunc(members, func(a, b fold.Member) int { return bytes.Compare(a.User, b.User) })
		return members, nil
	})
	return batch.Users, err
}

// examples returns the labelled users, each as they were when labelled.
func (t *trainer) examples(ctx context.Context) ([]feature.Example, error) {
	return control.Get(ctx, t.retry, "sample users", func(ctx context.Context) ([]feature.Example, error) {
		members, stored, err := t.generation.SampleLabelled(ctx)
		if err != nil {
			return nil, err
		}
		return t.folder.Examples(members, stored)
	})
}

// fitPredictions comes before the users are sampled, so that segmentations are fitted to the new predictions.
func (t *trainer) fitPredictions(ctx context.Context) (notes []string, err error) {
	models := t.set.Predictors()
	switch {
	case t.control.Pinned:
	case len(t.generation.Spec.Predictions) == 0 || t.folder.Clock == aggregate.NoTime:
		models = nil
	default:
		models, err = control.Get(ctx, t.retry, "read the panel", func(ctx context.Context) ([]*predict.Model, error) {
			members, err := t.generation.SamplePanel(ctx)
			var fitted []*predict.Model
			if err == nil {
				fitted, notes, err = t.folder.FitPredictions(ctx, members, t.set.Predictors())
			}
			return fitted, err
		})
	}
	t.learner.UsePredictions(models)
	return notes, cmp.Or(err, t.folder.UsePredictions(models))
}
