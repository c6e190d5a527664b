package classify

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
)

// treesPerBag is the number of extremely randomised trees (Geurts, Ernst and Wehenkel, Machine Learning 63, 2006)
// that each bag averages. They are grown until their leaves are pure, so they follow fine detail that boosting smooths.
const treesPerBag = 6

func fitExtraTrees(d *dataset) forest {
	f, data := make(forest, len(d.bags)*treesPerBag), d.fineBins()
	num.Parallel(len(f), func(tree int) {
		bag := tree / treesPerBag
		c := &randomCuts{
			gainRatio:  newGainRatio(d, data, d.bags[bag]),
			random:     rand.New(rand.NewPCG(d.seed, uint64(tree))),
			candidates: num.Sequence[int](len(d.Columns)),
			tries:      int(math.Ceil(1.5 * math.Sqrt(float64(len(d.Columns))))),
		}
		g := grower{binned: data, best: c.best}
		g.grow(d.drawn(bag), maxTreeDepth)
		f[tree] = newDecider(c.gainRatio, &g)
	})
	return f
}

// randomCuts tries one random cut in each of a few random columns, and keeps that which leaves the least entropy.
type randomCuts struct {
	gainRatio  *gainRatio
	random     *rand.Rand
	candidates []int
	tries      int
}

func (c *randomCuts) best(rows []int32) (best split, found bool) {
	counts, total := c.gainRatio.count(rows)
	if slices.Max(counts) == total {
		return best, false
	}
	fewest := math.Inf(1)
	for i, tried := 0, 0; i < len(c.candidates) && tried < c.tries; i++ {
		other := i + c.random.IntN(len(c.candidates)-i)
		c.candidates[i], c.candidates[other] = c.candidates[other], c.candidates[i]
		s, varies := c.draw(rows, c.candidates[i])
		if !varies {
			continue
		}
		tried++
		bits := c.bitsLeft(rows, s, total)
		if bits < fewest {
			best, fewest, found = s, bits, true
		}
	}
	return best, found
}

func (c *randomCuts) draw(rows []int32, j int) (s split, varies bool) {
	column := c.gainRatio.columns[j]
	low, high := maxBins, 0
	for _, row := range rows {
		low, high = min(low, int(column[row])), max(high, int(column[row]))
	}
	if low == high {
		return s, false
	}
	last := uint8(low + c.random.IntN(high-low))
	return split{column: j, low: last, high: last + 1}, true
}

// bitsLeft returns the bits needed to name every draw's class, once its side of the split is known.
func (c *randomCuts) bitsLeft(rows []int32, s split, total int32) float64 {
	g := c.gainRatio
	column, lows := g.columns[s.column], int32(0)
	clear(g.low)
	for _, row := range rows {
		draws := int32(g.draws[row]) * int32(num.OneIf(column[row] <= s.low))
		g.low[g.classOf[row]] += draws
		lows += draws
	}
	bits := g.xLogX[lows] + g.xLogX[total-lows]
	for class, count := range g.counts {
		bits -= g.xLogX[g.low[class]] + g.xLogX[count-g.low[class]]
	}
	return bits
}
