package cluster

import (
	"math"

	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// hartigan is the descent for sparse rows. A sparse row has columns that few others share, so it pulls its own
// centroid towards itself and Lloyd's iteration stalls at once. Hartigan's rule moves a row whenever that lowers
// the cost after both centroids have followed (Slonim, Aharoni and Crammer, IJCAI 2013). It works on the clusters'
// sums, so a move costs only the row's own entries, however many columns there are.
//
// All cores look for rows that should move; one then makes the moves in row order, checking each afresh.
// Rows far from any boundary are left alone until the gains of other rows' moves show that the boundaries may have
// come that far.
type hartigan struct {
	*problem
	labels []int32
	// sums holds the clusters' sums as panels, and norms their squared lengths.
	sums          []float32
	norms, masses []float64
	sizes         []int
	prices        []price
}

// price screens a cluster: joining it costs about base + perDot·(row·sum) + perNorm·|row|² for each unit of weight.
type price struct{ base, perDot, perNorm float32 }

// hartigan returns the centroids that start leads to, once a sweep gains less than tolerance of the cost.
func (p *problem) hartigan(start *matrix.Matrix, tolerance float64) *matrix.Matrix {
	labels, distances := NewFinder(start).Assign(p.x)
	h := p.newHartigan(labels, start.Rows)
	enough := tolerance * total(p.weigh(distances, 0))
	restless := make([][]int32, blocksFor(p.x.Rows))
	dots := make([]float32, simd.PanelsFor(start.Rows)*lanes)
	due := make([]float32, p.x.Rows)
	travelled := float32(0)
	for range maxSteps {
		forBlocks(p.x.Rows, passWork(p.x, start.Rows)/2, func(b *block) {
			rows, dots := restless[b.number][:0], b.floats(len(dots))
			for i := b.from; i < b.to; i++ {
				if due[i] > travelled {
					continue
				}
				o := h.bestOffer(i, dots)
				due[i] = travelled + o.lead
				if o.lead < 0 {
					rows = append(rows, int32(i))
				}
			}
			restless[b.number] = rows
		})
		gain, moved := 0.0, 0
		for _, rows := range restless {
			for _, i := range rows {
				if g := h.tryMove(int(i), dots); g > 0 {
					gain, moved = gain+g, moved+1
				}
			}
		}
		if !(gain > enough) {
			break
		}
		travelled += float32(1.5 * gain / float64(moved))
	}
	centroids := start.Clone()
	p.tally(labels, start.Rows).meansInto(centroids)
	return centroids
}

func (p *problem) newHartigan(labels []int32, k int) *hartigan {
	h := &hartigan{
		problem: p, labels: labels, sums: make([]float32, simd.PanelsFor(k)*lanes*p.x.Cols),
		norms: make([]float64, k), prices: make([]price, k),
	}
	h.sizes, h.masses = p.count(labels, k)
	for i, c := range labels {
		h.add(c, p.x.Row(i), p.weight(i))
	}
	for at := 0; at < k; at += lanes {
		norms := h.norms[at:min(k, at+lanes)]
		for col := range p.x.Cols {
			for lane, sum := range h.sums[at*p.x.Cols+col*lanes:][:len(norms)] {
				norms[lane] += float64(sum) * float64(sum)
			}
		}
	}
	for c := range int32(k) {
		h.reprice(c)
	}
	return h
}

func (h *hartigan) add(c int32, row matrix.Row, weight float64) {
	panel := h.sums[int(c/lanes)*lanes*h.x.Cols:]
	for i, col := range row.Index {
		panel[int(col)*lanes+int(c%lanes)] += float32(weight) * row.Value[i]
	}
}

// reprice linearises joinCost for a row of weight one. Off the sphere nothing is lost by that.
func (h *hartigan) reprice(c int32) {
	switch mass := h.masses[c]; {
	case h.sizes[c] == 0:
		h.prices[c] = price{}
	case h.spherical:
		h.prices[c] = price{
			base:   float32(h.joinCost(h.norms[c], mass, 0, 1, 1)),
			perDot: float32(-2 / math.Sqrt(h.norms[c]+1)),
		}
	default:
		share := max(mass, 1) / (max(mass, 1) + 1)
		h.prices[c] = price{float32(share * h.norms[c] / (mass * mass)), float32(-2 * share / mass), float32(share)}
	}
}

// joinCost is the rise in cost, for each unit of a row's weight, when it joins a cluster of the given mass.
// It takes the squared lengths of the cluster's sum and of the row, and their dot product.
func (h *hartigan) joinCost(sumNorm, mass, dot, rowNorm, weight float64) float64 {
	if h.spherical {
		return 2 - 2*(math.Sqrt(max(0, sumNorm+weight*(2*dot+weight*rowNorm)))-math.Sqrt(max(0, sumNorm)))/weight
	}
	return (mass*rowNorm - 2*dot + sumNorm/mass) / (mass + weight)
}

// offer is the cheapest other cluster for a row.
type offer struct {
	to int32
	// lead is about how much dearer it is than staying.
	lead          float32
	stay, rowNorm float64
}

// bestOffer leaves row i's dot products with the clusters' sums in dots. A row alone in its cluster stays.
func (h *hartigan) bestOffer(i int, dots []float32) offer {
	row := h.x.Row(i)
	own := h.labels[i]
	weight := h.weight(i)
	if h.sizes[own] == 1 || len(h.sizes) == 1 {
		return offer{to: own}
	}
	var norm float32
	for at := 0; at < len(dots); at += lanes {
		norm = simd.SparseDots((*[lanes]float32)(dots[at:]), h.sums[at*h.x.Cols:], row.Index, row.Value)
	}
	// As in firstLeast, comparing bits avoids a branch that would be hard to predict.
	least := int64(math.MaxInt64)
	dots = dots[:len(h.prices)]
	for c, p := range h.prices {
		if c != int(own) {
			least = min(least, int64(math.Float32bits(p.base+p.perDot*dots[c]+p.perNorm*norm))<<32|int64(c))
		}
	}
	rowNorm, dot := float64(norm), float64(dots[own])
	// To stay costs what it would to join the cluster as it is without the row.
	normWithout := h.norms[own] - weight*(2*dot-weight*rowNorm)
	stay := h.joinCost(normWithout, h.masses[own]-weight, dot-weight*rowNorm, rowNorm, weight)
	return offer{int32(least), math.Float32frombits(uint32(least>>32)) - float32(stay), stay, rowNorm}
}

// tryMove moves row i if that gains more than rounding could, and returns the gain.
func (h *hartigan) tryMove(i int, dots []float32) (gain float64) {
	const rounding = 1e-5
	o := h.bestOffer(i, dots)
	from := h.labels[i]
	weight := h.weight(i)
	gain = o.stay
	if h.sizes[o.to] > 0 {
		gain -= h.joinCost(h.norms[o.to], h.masses[o.to], float64(dots[o.to]), o.rowNorm, weight)
	}
	if o.to == from || !(gain > rounding*o.rowNorm) {
		return 0
	}
	change := func(c int32, rows int) {
		w := weight * float64(rows)
		h.add(c, h.x.Row(i), w)
		h.sizes[c] += rows
		h.masses[c] += w
		h.norms[c] += w * (2*float64(dots[c]) + w*o.rowNorm)
		h.reprice(c)
	}
	change(from, -1)
	change(o.to, 1)
	h.labels[i] = o.to
	return gain * weight
}
