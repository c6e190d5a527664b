package testenv

import (
	"sync"
	"testing"
	"time"
)

// With -race, this crashes within a second in a plain synctest bubble.
func TestTimersOfABubbleMayFireTogether(t *testing.T) {
	const sleepers, naps = 8, 3000
	for range 10 {
		Bubble(t, func(t *testing.T) {
			began := time.Now()
			var group sync.WaitGroup
			for range sleepers {
				group.Go(func() {
					for range naps {
						<-time.After(0)
					}
					time.Sleep(time.Hour)
				})
			}
			group.Wait()
			if took := time.Since(began); took != time.Hour {
				t.Errorf("the simulated clock moved by %v, want an hour", took)
			}
		})
	}
}
