package method

import (
	"math"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/cluster"
)

const (
	// maxAutoK is the most segments that `k: auto` considers. Nor does it go past the root of the number of users.
	maxAutoK = 20
	// Each refit adds to the doubt the certainty by which the best k beats the present one, less doubtSlack.
	// k changes when that sum reaches doubtLimit: Page's CUSUM test (Biometrika 41, 1954).
	doubtSlack = 0.15
	doubtLimit = 0.4
)

type kChoice struct {
	k      int
	curves *cluster.Choice
	// users is the size of the sample that chose k.
	users int
	doubt float64
}

// chooseK keeps the present k until the users clearly form another number of groups. That another number would be
// handier is no reason to reshuffle them.
func (j *Job) chooseK(x *matrix.Matrix, o cluster.Options) kChoice {
	least, most := j.K.Least, j.K.Most
	switch {
	case j.K == spec.AutoK:
		least, most = 2, max(2, min(maxAutoK, int(math.Sqrt(float64(x.Rows)))))
	case least == most:
		return kChoice{k: least}
	}
	curves := cluster.ChooseK(x, least, most, o)
	best := kChoice{k: max(curves.K, 1), curves: &curves, users: len(j.Users)}
	if j.Old == nil || j.Old.Part.Choice == nil || len(j.Users) >= Growth*j.Old.Part.ChoiceUsers {
		return best
	}
	old := &j.Old.Part
	present := len(old.IDs)
	if best.k == present {
		best.users = max(best.users, old.ChoiceUsers)
		return best
	}
	// The users have too few distinct values for the present k, or had too few for the least that is allowed.
	if present < least || len(curves.Curve) == 0 {
		return best
	}
	lead := 0.0
	if !curves.Usual {
		lead = certaintyOf(curves.Evidence(best.k)) - certaintyOf(curves.Evidence(present))
	}
	doubt := max(0, old.Doubt+lead-doubtSlack)
	if doubt >= doubtLimit {
		return best
	}
	return kChoice{k: present, curves: old.Choice, users: old.ChoiceUsers, doubt: doubt}
}

// certaintyOf spreads a chance from 0 to 1 by its log odds. Groups within groups give two numbers a chance near
// 1, and only the odds tell those apart.
func certaintyOf(chance float64) float64 {
	const widestLogOdds = 6
	logOdds := num.Clamp(math.Log(chance/(1-chance)), -widestLogOdds, widestLogOdds)
	return 0.5 + logOdds/widestLogOdds/2
}
