package cluster

import (
	"math"

	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// maxSteps ends a descent that creeps on without converging.
const maxSteps = 300

// lloyd is Lloyd's iteration for dense rows, with two accelerations.
//
// Rows that cannot have changed cluster are skipped. A row's lead over its second nearest centroid shrinks
// by at most its own centroid's movement plus the largest other (Hamerly, "Making k-means even faster", 2010).
// Each cluster keeps a running total of that, so that skipping a row writes nothing.
//
// Centroids are also carried on in the direction in which their means are drifting (Nesterov's momentum, with
// the restart of O'Donoghue and Candès, 2015), which crosses the plateaus of overlapping clusters in far fewer steps.
type lloyd struct {
	*problem
	centroids *matrix.Matrix
	labels    []int32
	tally     *tally
	// travelled is each cluster's running total, and due the total at which a row must be measured again.
	travelled, due []float32
	moves          [][]move
	// slack is the share of a shift that is added to travelled. At 1 no row is ever skipped wrongly.
	slack float32
}

type move struct{ row, from int32 }

// lloyd returns the centroids that start leads to, once a step gains less than tolerance of the cost.
func (p *problem) lloyd(start *matrix.Matrix, tolerance float64) *matrix.Matrix {
	blocks := blocksFor(p.x.Rows)
	l := &lloyd{
		problem: p, centroids: start.Clone(), labels: make([]int32, p.x.Rows), travelled: make([]float32, start.Rows),
		due: make([]float32, p.x.Rows), moves: make([][]move, blocks),
	}
	l.slack = 1
	if tolerance > converged {
		// In d dimensions a shift changes most distances by about 1/√d of its length. That will do for a search.
		l.slack = min(1, 2/simd.Sqrt(float32(p.x.Cols)))
	}
	enough := tolerance * l.assignAll()
	means, previous := start.Clone(), start.Clone()
	streaks := make([]int, start.Rows)
	for step := range maxSteps {
		copy(previous.Values, means.Values)
		l.tally.meansInto(means)
		if gain := l.advance(means, previous, streaks, step); !(gain > enough) {
			break
		}
		l.reassign()
	}
	return means
}

// assignAll measures every row and returns the cost.
func (l *lloyd) assignAll() (cost float64) {
	costs := make([]float64, len(l.moves))
	forBlocks(l.x.Rows, passWork(l.x, l.centroids.Rows), func(b *block) {
		b.rank(l.x, b.all(), l.centroids.Values, l.centroids.Rows)
		copy(l.labels[b.from:], b.ranks.Nearest[:])
		copy(l.due[b.from:], b.ranks.Lead[:])
		costs[b.number] = total(l.weigh(b.ranks.Distance[:b.to-b.from], b.from))
	})
	l.tally = l.problem.tally(l.labels, l.centroids.Rows)
	for _, c := range costs {
		cost += c
	}
	return cost
}

// advance moves each centroid to its mean or beyond. It returns how unsettled the clusters are, in units of cost.
func (l *lloyd) advance(means, previous *matrix.Matrix, streaks []int, step int) (gain float64) {
	shifts := make([]float32, len(streaks))
	next := matrix.Row{Value: make([]float32, means.Cols)}
	var largest, runnerUp float32
	for c, mass := range l.tally.masses {
		centroid := l.centroids.Row(c)
		mean := means.Row(c).Value
		before := previous.Row(c).Value
		var pull, drift, along float64
		for col, m := range mean {
			toMean := float64(m - centroid.Value[col])
			drifted := float64(m - before[col])
			pull = pull + toMean*toMean
			drift = drift + drifted*drifted
			along = along + toMean*drifted
		}
		gain += mass * max(pull, drift)
		streaks[c]++
		if along <= 0 || step == 0 {
			streaks[c] = 0
		}
		momentum := float32(streaks[c]) / float32(streaks[c]+2)
		for col, m := range mean {
			next.Value[col] = m + momentum*(m-before[col])
		}
		if l.spherical {
			next.Normalize()
		}
		shifts[c] = float32(math.Sqrt(matrix.SquaredDistance(next, centroid)))
		copy(centroid.Value, next.Value)
		largest, runnerUp = max(largest, shifts[c]), max(runnerUp, min(largest, shifts[c]))
	}
	for c, shift := range shifts {
		if shift == largest {
			l.travelled[c] += (shift + runnerUp) * l.slack
		} else {
			l.travelled[c] += (shift + largest) * l.slack
		}
	}
	return gain
}

// reassign measures the rows that are due, and moves those that have a new nearest centroid.
func (l *lloyd) reassign() {
	forBlocks(l.x.Rows, passWork(l.x, l.centroids.Rows)/4, func(b *block) {
		labels := l.labels[b.from:b.to]
		due := l.due[b.from:b.to]
		travelled := l.travelled
		n := 0
		for i, c := range labels {
			b.rows[n] = int32(b.from + i)
			if due[i] <= travelled[c] {
				n++
			}
		}
		b.rank(l.x, b.rows[:n], l.centroids.Values, l.centroids.Rows)
		moves := l.moves[b.number][:0]
		for i, row := range b.rows[:n] {
			c := b.ranks.Nearest[i]
			l.due[row] = b.ranks.Lead[i] + travelled[c]
			if c != l.labels[row] {
				moves = append(moves, move{row, l.labels[row]})
				l.labels[row] = c
			}
		}
		l.moves[b.number] = moves
	})
	for _, moves := range l.moves {
		for _, m := range moves {
			l.tally.move(int(m.row), m.from, l.labels[m.row])
		}
	}
}
