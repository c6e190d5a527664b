package fold_test

import (
	"math/rand/v2"
	"testing"

	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

func TestTheClockNeverGoesBackPastAnEarlierHorizon(t *testing.T) {
	wentBack := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var times fold.Timeline
		horizon, latest := aggregate.NoTime, aggregate.NoTime
		for range 12 {
			start, length := random.Int64N(300*aggregate.Day), 1+random.Int64N(20*aggregate.Day)
			for range 1 << random.IntN(10) {
				times.Observe(start + random.Int64N(length))
			}
			if times.Latest() < latest {
				wentBack++
			}
			latest, horizon = times.Latest(), max(horizon, times.Horizon())
			if latest < horizon {
				t.Fatalf("seed %d: the clock is %d, after a horizon of %d", seed, latest, horizon)
			}
		}
	}
	if wentBack == 0 {
		t.Error("the clock never went back")
	}
}

func TestTheHorizonKeepsUpWithASteadyStream(t *testing.T) {
	var times fold.Timeline
	for hour := range int64(200) {
		times.Observe(hour * aggregate.Day / 24)
	}
	if times.Horizon() != times.Latest() {
		t.Errorf("the horizon is %d, and the clock %d", times.Horizon(), times.Latest())
	}
}
