package cluster

import (
	"runtime"

	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// tally holds each cluster's number of rows, their weight and their weighted sum.
type tally struct {
	*problem
	sizes        []int
	masses, sums []float64
}

// tally adds up the rows by label. Each core takes whole clusters, so that every sum is in row order.
func (p *problem) tally(labels []int32, k int) *tally {
	x := p.x
	t := &tally{problem: p, sums: make([]float64, k*x.Cols)}
	t.sizes, t.masses = p.count(labels, k)
	work := passWork(x, 0)
	parts := min(runtime.GOMAXPROCS(0), k, work/worthSharing+1)
	parallel(parts, work, func(part int) {
		first := int32(part * k / parts)
		count := uint32((part+1)*k/parts - part*k/parts)
		var mine [blockRows + 1]int32
		for from := 0; from < len(labels); from += blockRows {
			n := 0
			for i, c := range labels[from:min(len(labels), from+blockRows)] {
				// Writing first and counting after avoids a branch that would be hard to predict.
				mine[n] = int32(from + i)
				if uint32(c-first) < count {
					n++
				}
			}
			for at, i := range mine[:n] {
				if at%lanes == 0 && !x.Sparse() {
					simd.Prefetch(x.Values, mine[min(n, at+lanes):min(n, at+2*lanes)], x.Cols)
				}
				t.add(labels[i], x.Row(int(i)), p.weight(int(i)))
			}
		}
	})
	return t
}

func (t *tally) sum(c int32) []float64 { return t.sums[int(c)*t.x.Cols:][:t.x.Cols] }

func (t *tally) add(c int32, row matrix.Row, weight float64) { row.AddTo(t.sum(c), weight) }

func (t *tally) move(i int, from, to int32) {
	row, weight := t.x.Row(i), t.weight(i)
	t.sizes[from]--
	t.sizes[to]++
	t.masses[from] -= weight
	t.masses[to] += weight
	t.add(from, row, -weight)
	t.add(to, row, weight)
}

// meansInto overwrites the centroid of each cluster that has rows.
func (t *tally) meansInto(centroids *matrix.Matrix) {
	for c, size := range t.sizes {
		if size == 0 {
			continue
		}
		centroid, scale := centroids.Row(c), 1/t.masses[c]
		for col, sum := range t.sum(int32(c)) {
			centroid.Value[col] = float32(sum * scale)
		}
		if t.spherical {
			centroid.Normalize()
		}
	}
}

// Means returns the dense mean of each of k clusters, and their sizes. An empty cluster's mean is zero.
func Means(x *matrix.Matrix, labels []int32, k int) (means *matrix.Matrix, sizes []int) {
	t := (&problem{x: x}).tally(labels, k)
	means = matrix.NewDense(k, x.Cols)
	t.meansInto(means)
	return means, t.sizes
}

func total(values []float32) float64 {
	var even, odd float64
	for ; len(values) >= 2; values = values[2:] {
		even += float64(values[0])
		odd += float64(values[1])
	}
	if len(values) == 1 {
		even += float64(values[0])
	}
	return even + odd
}
