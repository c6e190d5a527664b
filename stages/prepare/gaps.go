package prepare

import (
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/feature"
)

// A gap is a missing number that means nothing: the value is just unknown. Were all gaps given one value, they
// would pile up there and look like a group. So a model learns from users whose gaps are filled from others like
// them (Complete), and then places a user by the columns that the user has (SkipGaps).

const (
	// maxDonors is how many users lend their values, and nearDonors how many of those count as like a user.
	maxDonors  = 500
	nearDonors = 8
)

// Tame reports whether none of the user's numbers is wild. Models learn from tame users only.
func (e *Encoder) Tame(v *feature.Values) bool {
	for _, f := range e.numbers {
		x, clip := v.Numbers[f.source], f.Scales[0].Clip
		if clip != nil && clip.Wild && (x < clip.Low || x > clip.High) {
			return false
		}
	}
	return true
}

// HasGap reports whether the user has a gap that distances must skip.
func (e *Encoder) HasGap(v *feature.Values) bool {
	// A component or a direction mixes all the columns, so none can be skipped.
	separable := e.space.PCA == nil && !e.space.Unit
	return e.space.SkipsGaps && separable && e.lacksNumber(v)
}

func (e *Encoder) lacksNumber(v *feature.Values) bool {
	for _, f := range e.numbers {
		if f.isGap(v) {
			return true
		}
	}
	return false
}

func (f *boundField) isGap(v *feature.Values) bool {
	return !f.LongAgo && math.IsNaN(v.Numbers[f.source])
}

// SkipGaps corrects the squared distances of a user's Row from some points, so that the user's gaps count for
// nothing, and returns the nearest point. Call it only if HasGap. It does not allocate.
func (e *Encoder) SkipGaps(distances []float32, v *feature.Values, points *matrix.Matrix) (nearest int) {
	for _, f := range e.numbers {
		if !f.isGap(v) {
			continue
		}
		cell := f.Scales[0].Apply(f.Scales[0].Fill)
		for i := range points.Rows {
			difference := cell - points.Row(i).At(f.first)
			distances[i] = max(0, distances[i]-difference*difference)
		}
	}
	return slices.Index(distances, slices.Min(distances[:points.Rows]))
}

// CompleteMatrix is Matrix for learning from: the wanted users' gaps are completed first.
func (e *Encoder) CompleteMatrix(users []feature.User, wanted func(*feature.Values) bool) (*matrix.Matrix, []int) {
	unwanted := func(i int) bool { return !wanted(&users[i].Values) }
	places := slices.DeleteFunc(num.Sequence[int](len(users)), unwanted)
	x, kept := e.Matrix(e.Complete(num.Pick(users, places)), nil)
	return x, num.Pick(places, kept)
}

// Complete returns the users with each gap filled from the nearest donor who has the number: hot-deck imputation
// (Andridge and Little, 2010). A gap that all similar users share, as the mean order of those with no orders,
// stays. The users passed in are not changed.
func (e *Encoder) Complete(users []feature.User) []feature.User {
	var lacking []int
	for i := range users {
		if e.lacksNumber(&users[i].Values) {
			lacking = append(lacking, i)
		}
	}
	if lacking == nil || !e.space.SkipsGaps {
		return users
	}
	donors := e.chooseDonors(users)
	completed := slices.Clone(users)
	num.ParallelRanges(len(lacking), func(from, to int) {
		for _, i := range lacking[from:to] {
			completed[i].Numbers = e.borrow(&users[i], donors)
		}
	})
	return completed
}

type donor struct {
	user *feature.User
	hash uint64
	// cells are the scaled numbers, with NaN for a gap.
	cells []float32
}

// chooseDonors goes by a hash of the id, so that successive samples have much the same donors.
func (e *Encoder) chooseDonors(users []feature.User) []donor {
	var donors []donor
	for i := range users {
		if e.Tame(&users[i].Values) {
			donors = append(donors, donor{user: &users[i], hash: xxhash.Sum64String(users[i].ID)})
		}
	}
	slices.SortStableFunc(donors, func(a, b donor) int { return cmp.Compare(a.hash, b.hash) })
	donors = donors[:min(len(donors), maxDonors)]
	for i := range donors {
		donors[i].cells = e.cellsWithGaps(&donors[i].user.Values)
	}
	return donors
}

func (e *Encoder) cellsWithGaps(v *feature.Values) []float32 {
	cells := make([]float32, len(e.numbers))
	for j, f := range e.numbers {
		cells[j] = f.Scales[0].applyOrFill(v.Numbers[f.source])
		if f.isGap(v) {
			cells[j] = float32(math.NaN())
		}
	}
	return cells
}

// borrow returns a copy of the user's numbers, with gaps filled where a near donor can.
func (e *Encoder) borrow(user *feature.User, donors []donor) []float64 {
	type neighbour struct {
		user     *feature.User
		distance float32
	}
	cells := e.cellsWithGaps(&user.Values)
	near := make([]neighbour, 0, nearDonors+1)
	// Each user starts the search elsewhere, so that donors who are equally near all get a turn.
	start := int(xxhash.Sum64String(user.ID) >> 40)
	for i := range donors {
		d := &donors[(start+i)%len(donors)]
		distance := distanceWithGaps(cells, d.cells)
		at := len(near)
		for at > 0 && distance < near[at-1].distance {
			at--
		}
		if at < nearDonors {
			near = slices.Insert(near, at, neighbour{d.user, distance})
			near = near[:min(len(near), nearDonors)]
		}
	}
	numbers := slices.Clone(user.Numbers)
	for _, f := range e.numbers {
		for _, n := range near {
			if !f.LongAgo && math.IsNaN(numbers[f.source]) {
				numbers[f.source] = n.user.Numbers[f.source]
			}
		}
	}
	return numbers
}

// distanceWithGaps sums the squared differences over the cells that the user has. A donor who lacks one of those
// cannot be shown to be alike in it, and is charged as much as two random z-scores differ.
func distanceWithGaps(user, donor []float32) float32 {
	const unknown = 2
	var sum float32
	for j, x := range user {
		switch {
		case math.IsNaN(float64(x)):
		case math.IsNaN(float64(donor[j])):
			sum += unknown
		default:
			sum += (x - donor[j]) * (x - donor[j])
		}
	}
	return sum
}
