package control

import (
	"testing"
	"time"

	"shoal/internal/testenv"
)

func TestRoutersGiveWayToQueueingCommitsButNotForEver(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		var congestion Congestion
		wantWait := func(want time.Duration) {
			t.Helper()
			began := time.Now()
			congestion.GiveWay(t.Context())
			if waited := time.Since(began); waited < want || waited > want+congestionPoll {
				t.Errorf("a router waited %v, want %v", waited, want)
			}
		}
		congestion.Queue()
		congestion.Queue()
		wantWait(0)
		leave := congestion.Queue()
		wantWait(longestGivingWay)
		time.AfterFunc(100*time.Millisecond, leave)
		wantWait(100 * time.Millisecond)
	})
}
