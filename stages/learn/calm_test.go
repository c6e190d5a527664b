package learn_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
)

var shopUsers = flag.Int("shop-users", 1440, "the number of users in each simulated shop")

var shops = map[string]shop{
	"30 days":  {spec.Window{Periods: 30, Unit: spec.Days}, 30 * day, day, 4.5, 30, 15, 200},
	"48 hours": {spec.Window{Periods: 48, Unit: spec.Hours}, 2 * day, time.Hour, 6, 50, 2, 40},
	"13 weeks": {spec.Window{Periods: 13, Unit: spec.Weeks}, 91 * day, 7 * day, 5, 26, 60, 900},
}

// Run it with -v, and with -shop-users, for the figures.
func TestSteadyUsersStayAndOthersAreFollowed(t *testing.T) {
	for name, s := range shops {
		for mode, live := range map[string]bool{"live": true, "walk": false} {
			t.Run(name+" "+mode, func(t *testing.T) {
				if !live && name != "30 days" && !testing.Verbose() {
					t.Skip("-v walks through the other shops too")
				}
				r := s.newRun(t, "k: 4", *shopUsers)
				r.play(live)
				moves := r.movesOfSteadyUsers()
				share, delays := r.followed()
				all, rising := median(delays[:]...), median(delays[0])
				t.Logf("settle %v: %.2f moves a steady user; %.1f%% followed, after %.2f windows (%.2f if they buy more)",
					r.set.Models[0].Settle, moves, 100*share, all, rising)
				if moves > 0.3 || share < 0.95 {
					t.Error("want at most 0.3 moves, and 95% followed")
				}
				// A fall shows only as orders leave the window, so it takes most of one.
				if all > 2.0/3 || rising > 0.55 {
					t.Error("want a median of at most two thirds of a window, and about half for users who buy more")
				}
			})
		}
	}
}

func TestAHugePurchaseDoesNotWait(t *testing.T) {
	s := shops["30 days"]
	for _, segmentation := range []string{"k: 4", "method: bands, bins: 5, reverse: [recency]"} {
		for _, amount := range []float64{100 * s.small, 100 * s.large} {
			r := s.newRun(t, segmentation, *shopUsers)
			r.learn(s.start())
			var moved num.Moments
			for _, u := range r.users {
				r.score(u, s.start())
				if u.first != 0 || u.segment[0] == 0 {
					continue
				}
				known := slices.DeleteFunc(u.orders, func(o order) bool { return o.at > s.start() })
				u.orders = append(known, order{s.start() + time.Second, amount})
				r.score(u, s.start()+time.Second)
				moved.Add(float64(u.moves))
				if u.pending[0].Waiting() {
					t.Errorf("%s: %s must wait after spending %v", segmentation, u.id, amount)
				}
			}
			// The others are already with the centroid that is now nearest.
			if moved.Mean < 0.9 {
				t.Errorf("%s: only %.2f of the small buyers moved after spending %v", segmentation, moved.Mean, amount)
			}
		}
	}
}

func TestScoresOfSteadyUsersAreCalmAndNearlyRight(t *testing.T) {
	for _, name := range []string{"30 days", "48 hours"} {
		r := shops[name].newRun(t, "method: bands, bins: 5, reverse: [recency]", *shopUsers)
		r.play(true)
		m, near := r.set.Models[0], 0
		for _, u := range r.users {
			var exact [1]assign.ID
			values := r.values(u, r.end())
			r.assigner.Assign(nil, &values, exact[:], exact[:])
			held, right := m.Segment(u.segment[0]).Scores, m.Segment(exact[0]).Scores
			if max(held[0]-right[0], right[0]-held[0], held[1]-right[1], right[1]-held[1]) <= 1 {
				near++
			}
		}
		moves, share := r.movesOfSteadyUsers(), float64(near)/float64(len(r.users))
		t.Logf("%s, settle %v: %.2f moves a steady user; %.1f%% within one score in orders and spend",
			name, m.Settle, moves, 100*share)
		if moves >= 0.5 || share < 0.8 {
			t.Error("want under 0.5 moves, and 80% within one score")
		}
	}
}
