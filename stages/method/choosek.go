package method

import (
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/cluster"
	"shoal/stages/matrix"
)

const (
	// maxAutoK is the most segments that `k: auto` considers. Nor does it go past the root of the number of users.
	maxAutoK = 20
	// Each refit adds to the doubt the score by which the best k beats the present one, less doubtSlack.
	// k changes when that sum reaches doubtLimit: Page's CUSUM test (Biometrika 41, 1954).
	doubtSlack = 0.15
	doubtLimit = 0.3
)

type kChoice struct {
	k      int
	curves *cluster.Choice
	users  int
	doubt  float64
}

func (j *Job) chooseK(x *matrix.Matrix, o cluster.Options) kChoice {
	if j.K != spec.AutoK {
		return kChoice{k: int(j.K)}
	}
	curves := cluster.ChooseK(x, 2, max(2, min(maxAutoK, int(math.Sqrt(float64(x.Rows))))), o)
	best := kChoice{k: max(curves.K, 1), curves: &curves, users: len(j.Users)}
	if j.Old == nil || j.Old.Part.Choice == nil || len(j.Users) >= Growth*j.Old.Part.ChoiceUsers {
		return best
	}
	old := &j.Old.Part
	score := func(k int) float64 {
		if i := slices.IndexFunc(curves.Curve, func(c cluster.Candidate) bool { return c.K == k }); i >= 0 {
			return curves.Curve[i].Score
		}
		return 0
	}
	doubt := max(0, old.Doubt+score(best.k)-score(len(old.IDs))-doubtSlack)
	switch {
	case best.k == len(old.IDs):
		best.users = max(best.users, old.ChoiceUsers)
		return best
	case doubt >= doubtLimit:
		return best
	}
	return kChoice{k: len(old.IDs), curves: old.Choice, users: old.ChoiceUsers, doubt: doubt}
}
