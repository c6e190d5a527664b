package classify

import (
	"errors"
	"math"
	"math/rand/v2"

	"shoal/internal/num"
)

// ensemble is one learner fitted to every bag.
type ensemble interface {
	newVoter(shape) voter
	// nanoseconds estimates the time to classify one row, from the operations that it takes.
	nanoseconds(shape) float64
	// check makes sure that an ensemble read from JSON is safe to use.
	check(shape) error
}

// voter holds the scratch space for classifying one row at a time.
type voter interface {
	// read does the work that the bags share.
	read(row []float32)
	// vote writes one bag's class probabilities for the row last read.
	vote(bag int, probabilities []float64)
}

type shape struct{ columns, classes, bags int }

var errShape = errors.New("its parts do not match its columns, classes and bags")

// The cost of each kind of operation on a current server core.
const (
	testNanoseconds    = 3.0  // a comparison whose outcome is hard to predict
	stepNanoseconds    = 1.0  // a step down a tree that takes no branch
	productNanoseconds = 0.08 // one term of a vectorised sum
	logNanoseconds     = 10.0 // a logarithm or an exponential
	voteNanoseconds    = 12.0 // a call, and a short loop
)

// bagger averages a voter's probabilities over bags (Breiman, Machine Learning 24, 1996).
type bagger struct {
	voter
	votes []float64
}

func newBagger(e ensemble, s shape) bagger { return bagger{e.newVoter(s), make([]float64, s.classes)} }

// average writes the mean of the given bags' probabilities.
func (b bagger) average(mean []float64, row []float32, bags []int) {
	b.read(row)
	clear(mean)
	weight := 1 / float64(len(bags))
	for _, bag := range bags {
		b.vote(bag, b.votes)
		for class, p := range b.votes {
			mean[class] += weight * p
		}
	}
}

// drawBags returns how often each bag draws each row. The counts are Poisson with the row's weight
// as their mean (Oza and Russell, 2001), which is how a light example comes to matter less. A user's
// rows share their random numbers, so a bag that lacks a user lacks all their rows; and a user's
// numbers are stratified over the bags, so everyone is left out of about a third of them.
func drawBags(users []uint64, weights []float64, bags int, seed uint64) [][]uint8 {
	draws, source := grid[uint8](bags, len(users)), rand.NewPCG(0, 0)
	random, strata := rand.New(source), make([]int, bags)
	for i, user := range users {
		source.Seed(user, num.Mix(seed))
		for bag := range strata {
			other := random.IntN(bag + 1)
			strata[bag] = strata[other]
			strata[other] = bag
		}
		none := math.Exp(-weights[i])
		for bag, stratum := range strata {
			u := (float64(stratum) + random.Float64()) / float64(bags)
			for term := none; u >= term && draws[bag][i] < 12; term *= weights[i] / float64(draws[bag][i]) {
				u -= term
				draws[bag][i]++
			}
		}
	}
	return draws
}

// outOfBag returns each row's probabilities according to the bags that never saw its user.
func (d *dataset) outOfBag(e ensemble) [][]float64 {
	probabilities := grid[float64](d.Len(), d.classes)
	num.ParallelRanges(d.Len(), func(from, to int) {
		b := newBagger(e, d.shape())
		for i := from; i < to; i++ {
			b.average(probabilities[i], d.Row(i), d.lacking[i])
		}
	})
	return probabilities
}
