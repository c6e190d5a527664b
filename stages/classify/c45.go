package classify

import (
	"math"
	"slices"
)

// Quinlan's defaults (C4.5: Programs for Machine Learning, 1993).
const (
	pruneConfidence = 0.25
	pruneDeviate    = 0.6744897501960817 // the normal deviate that leaves pruneConfidence above it
	minBranch       = 2
)

// maxTreeDepth keeps the time linear on data where gain ratio peels off a few rows at a time.
const maxTreeDepth = 48

func fitTrees(d *dataset) forest {
	return fitForest(d, func(_ *gainRatio, g *grower, rows []int32) { g.grow(rows, maxTreeDepth) })
}

// gainRatio is C4.5's criterion, with release 8's charge for choosing a threshold (Quinlan, JAIR 4, 1996).
type gainRatio struct {
	*binned
	classOf []uint8
	draws   []uint8
	xLogX   []float64
	minRows int32

	counts, low []int32
	histogram   []int32 // by bin, then class
	used        binSet
	bins        [maxBins]uint8
	members     []drawnRow
	options     []option
}

// drawnRow is a row of the node at hand, laid out for the histogram's loop.
type drawnRow struct {
	row          int32
	class, draws uint8
}

// option is a column's best split.
type option struct {
	split
	gain, ratio float64
}

func newGainRatio(d *dataset, data *binned, draws []uint8) *gainRatio {
	return &gainRatio{
		binned: data, classOf: d.classOf, draws: draws, xLogX: d.xLogX(), minRows: minBranch,
		counts: make([]int32, d.classes), low: make([]int32, d.classes), histogram: make([]int32, maxBins*d.classes),
	}
}

// count returns the draws of each class among the rows. The next call overwrites them.
func (c *gainRatio) count(rows []int32) (counts []int32, total int32) {
	clear(c.counts)
	for _, row := range rows {
		c.counts[c.classOf[row]] += int32(c.draws[row])
		total += int32(c.draws[row])
	}
	return c.counts, total
}

// information returns the bits needed to name the class of every draw.
func (c *gainRatio) information(counts []int32, total int32) float64 {
	bits := c.xLogX[total]
	for _, count := range counts {
		bits -= c.xLogX[count]
	}
	return bits
}

// best returns the split with the highest gain ratio among those with at least the mean gain.
func (c *gainRatio) best(rows []int32) (split, bool) {
	counts, total := c.count(rows)
	if total < 2*c.minRows || slices.Max(counts) == total {
		return split{}, false
	}
	c.members = c.members[:0]
	for _, row := range rows {
		c.members = append(c.members, drawnRow{row, c.classOf[row], c.draws[row]})
	}
	c.options = c.options[:0]
	sum := 0.0
	for j := range c.columns {
		o := c.bestOf(j, total)
		if o.gain > 1e-9 {
			c.options = append(c.options, o)
			sum += o.gain
		}
	}
	var best option
	for _, o := range c.options {
		if o.gain*float64(len(c.options)) >= sum*(1-1e-9) && o.ratio > best.ratio {
			best = o
		}
	}
	return best.split, best.ratio > 0
}

func (c *gainRatio) bestOf(j int, total int32) option {
	column, histogram, classes := c.columns[j], c.histogram, len(c.counts)
	for _, m := range c.members {
		bin := column[m.row]
		histogram[int(bin)*classes+int(m.class)] += int32(m.draws)
		c.used[bin] = 1
	}
	least := max(c.minRows, min(total/int32(10*classes), 25))
	xLogX, counts, low := c.xLogX, c.counts, c.low[:classes]
	clear(low)
	best, fewest, thresholds := split{column: j}, math.Inf(1), 0
	var lows, bestLows int32
	bins := c.used.drain(c.bins[:0])
	for i, bin := range bins {
		bits := 0.0
		cell := histogram[int(bin)*classes:][:classes]
		for class, count := range counts {
			lows += cell[class]
			low[class] += cell[class]
			cell[class] = 0
			bits -= xLogX[low[class]] + xLogX[count-low[class]]
		}
		if lows >= least && total-lows >= least {
			thresholds++
			bits += xLogX[lows] + xLogX[total-lows]
			if bits < fewest {
				best.low, best.high, fewest, bestLows = bin, bins[i+1], bits, lows
			}
		}
	}
	if thresholds == 0 {
		return option{}
	}
	gain := c.information(counts, total) - fewest - xLogX[thresholds]/float64(thresholds)
	return option{best, gain, gain / (xLogX[total] - xLogX[bestLows] - xLogX[total-bestLows])}
}

// prunes is C4.5's subtree replacement.
func (c *gainRatio) prunes(rows []int32, leaves [][]int32) bool {
	subtree := 0.1
	for _, reached := range leaves {
		subtree += c.pessimisticErrors(reached)
	}
	return c.pessimisticErrors(rows) <= subtree
}

// pessimisticErrors returns the upper confidence limit on the errors of a leaf that holds the rows.
func (c *gainRatio) pessimisticErrors(rows []int32) float64 {
	counts, total := c.count(rows)
	n, wrong := float64(total), float64(total-slices.Max(counts))
	if wrong == 0 {
		return n * (1 - math.Pow(pruneConfidence, 1/n))
	}
	const z = pruneDeviate
	rate := (wrong + 0.5) / n
	return n * (rate + z*z/(2*n) + z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))) / (1 + z*z/n)
}
