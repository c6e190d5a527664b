package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/internal/wire"
	"shoal/pipeline/control"
	"shoal/stages/fold"
)

func (w *Worker) checkDue() (at time.Time, wanted bool) { return w.checkAt, true }

// check confirms the claim, and leaves the changes partition agreeing with the rows (promise 4).
func (w *Worker) check(ctx context.Context) error {
	if err := w.send(ctx); err != nil {
		return err
	}
	if w.generation.Live {
		if err := w.repair(ctx); err != nil {
			return err
		}
	}
	w.checkAt = control.NextTick(checkPace)
	return w.trim(ctx)
}

// repair closes every gap, whoever wrote it.
func (w *Worker) repair(ctx context.Context) error {
	for {
		span, err := w.kafka.Span(ctx, w.changesPartition())
		if err != nil {
			return err
		}
		rows := readiness{hasRows: w.progress.Rows > 0, current: w.progress.Swept != 0 && w.caughtUp()}
		g, found := w.publisher.inspect(span, rows)
		if !found {
			return nil
		}
		if err := w.repairGap(ctx, g); err != nil {
			return err
		}
	}
}

func (w *Worker) repairGap(ctx context.Context, g gap) error {
	remembered := w.progress.Version
	heard, err := w.readGap(ctx, g)
	if err != nil {
		return err
	}
	if len(heard) > 0 {
		w.metrics.GapRepairs.Inc()
		w.log.Info("checking the changes topic against the rows",
			zap.Int("users", len(heard)), zap.String("cause", string(g.cause)))
	}
	switch {
	case g.whole:
		err = w.addUnpublished(ctx, heard)
	case w.progress.Version > remembered:
		err = w.beginRecovery(ctx, remembered)
	}
	if err != nil {
		return err
	}

	w.publisher.beginRepair(g)
	for users := range slices.Chunk(slices.Sorted(maps.Keys(heard)), loadChunk) {
		if err := w.repairUsers(ctx, g, users, heard); err != nil {
			return err
		}
	}
	w.publisher.finishRepair()
	if w.adopting() {
		w.progress.Recovery.Adopting = false
	}
	return w.commit(ctx, 0, func(*commit) error { return nil })
}

// addUnpublished lists as gone each user who has a row and is not in a whole partition.
func (w *Worker) addUnpublished(ctx context.Context, heard map[string]fold.Heard) error {
	users, err := w.listUsers(ctx, func(user []byte) bool {
		_, published := heard[string(user)]
		return !published
	})
	for _, user := range users {
		heard[user] = fold.Heard{Tombstone: true}
	}
	return err
}

// repairUsers brings rows up to what lost commits published, and then the topic up to the rows.
func (w *Worker) repairUsers(ctx context.Context, g gap, users []string, heard map[string]fold.Heard) error {
	if w.adopting() && !g.whole {
		lost := func(user string) bool { return heard[user].Version > w.progress.Recovery.Version }
		ahead := slices.DeleteFunc(slices.Clone(users), func(user string) bool { return !lost(user) })
		err := w.commitUsers(ctx, ahead, func(c *commit, user, head []byte) (*fold.Result, error) {
			return c.adopt(user, head, heard[wire.String(user)])
		})
		if err != nil {
			return err
		}
		// An adopted tombstone needs no restating, whether or not the user has a row, unless it was overtaken.
		users = slices.DeleteFunc(users, func(user string) bool {
			return lost(user) && heard[user].Tombstone && !heard[user].Overtaken
		})
	}
	return w.commitUsers(ctx, users, func(c *commit, user, head []byte) (*fold.Result, error) {
		result, err := c.folder.Restate(user, head, heard[wire.String(user)], g.whole, g.cause)
		if err == nil {
			c.announce(result)
		}
		return result, err
	})
}
