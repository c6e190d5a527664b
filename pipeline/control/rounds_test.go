package control

import (
	"testing"
	"time"

	"shoal/internal/testenv"
)

func TestRoundsAreShortOnlyWhileEachBringsAShardEnough(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		rounds := Rounds{Shards: 24}
		for _, c := range []struct {
			rate           int64
			router, worker int64
		}{
			{1000, 30, 8}, {100_000, 10, 3}, {50_000, 30, 8},
		} {
			for range 300 {
				time.Sleep(10 * time.Millisecond)
				rounds.Count(c.rate / 100)
			}
			start := time.Now().Truncate(longRound.length)
			answered := start.Add(time.Millisecond)
			router, worker := rounds.RouterDue(answered).Sub(start), rounds.WorkerDue(answered).Sub(start)
			if router.Milliseconds() != c.router || worker.Milliseconds() != c.worker {
				t.Errorf("at %d a second, a router reads at %v and a worker at %v", c.rate, router, worker)
			}
		}
	})
}
