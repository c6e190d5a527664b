package cluster

import (
	"math"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// Silhouette returns the exact mean silhouette (Rousseeuw, 1987), from −1 to 1, in time quadratic in the rows.
// Rows in no cluster are left out. It is 0 with fewer than two clusters.
func Silhouette(x *matrix.Matrix, labels []int32) float64 {
	return silhouettes(x, [][]int32{labels})[0]
}

// SampledSilhouette returns the silhouette of a seeded sample of at most size rows.
func SampledSilhouette(x *matrix.Matrix, labels []int32, size int, seed uint64) float64 {
	rows := num.Sample(x.Rows, size, seed)
	return Silhouette(x.Select(rows), num.Pick(labels, rows))
}

// silhouettes scores several labellings of the same rows, measuring each pair of rows only once.
func silhouettes(x *matrix.Matrix, labellings [][]int32) []float64 {
	// reaches[l][c·rows + i] is the sum of the distances from row i to the rows in labelling l's cluster c.
	sizes := make([][]int, len(labellings))
	reaches := make([][]float64, len(labellings))
	for l, labels := range labellings {
		sizes[l] = countLabels(labels)
		reaches[l] = make([]float64, len(sizes[l])*x.Rows)
	}
	x = compact(x)
	rows := num.Sequence[int](x.Rows)
	const strip, together = 512, 16
	parallel((x.Rows+strip-1)/strip, passWork(x, x.Rows), func(task int) {
		finder := NewFinder(x.Select(rows[task*strip : min(x.Rows, (task+1)*strip)]))
		all := make([]float32, together*strip)
		for from := 0; from < x.Rows; from += together {
			to := min(x.Rows, from+together)
			stride := finder.measureRows(all, x, from, to)
			for j := from; j < to; j++ {
				distances := all[(j-from)*stride:][:finder.Len()]
				for i, d := range distances {
					distances[i] = simd.Sqrt(d)
				}
				for l, labels := range labellings {
					if c := int(labels[j]); c >= 0 {
						simd.Accumulate(reaches[l][c*x.Rows+task*strip:], distances, 1)
					}
				}
			}
		}
	})
	scores := make([]float64, len(labellings))
	for l, labels := range labellings {
		scores[l] = meanSilhouette(labels, sizes[l], reaches[l])
	}
	return scores
}

func meanSilhouette(labels []int32, sizes []int, reaches []float64) float64 {
	sum, counted := 0.0, 0
	for i, own := range labels {
		if own < 0 {
			continue
		}
		counted++
		between := math.Inf(1)
		for c, size := range sizes {
			if c != int(own) && size > 0 {
				between = min(between, reaches[c*len(labels)+i]/float64(size))
			}
		}
		// A row alone in its cluster scores 0, as does one with nothing to tell its cluster from.
		within := reaches[int(own)*len(labels)+i] / float64(sizes[own]-1)
		if score := (between - within) / max(between, within); sizes[own] > 1 && !math.IsNaN(score) {
			sum += score
		}
	}
	return sum / float64(max(counted, 1))
}

// DaviesBouldin returns the Davies-Bouldin index (1979); lower is better.
// Rows in no cluster are left out. It is 0 with fewer than two clusters.
func DaviesBouldin(x *matrix.Matrix, labels []int32) float64 {
	means, sizes := Means(x, labels, len(countLabels(labels)))
	if len(sizes) < 2 {
		return 0
	}
	finder := NewFinder(means)
	radii := make([]float32, x.Rows)
	spreads := make([]float64, len(sizes))
	worst := make([]float64, len(sizes))
	finder.forDistances(x, func(i int, distances []float32) { radii[i] = simd.Sqrt(distances[max(0, labels[i])]) })
	for i, c := range labels {
		if c >= 0 {
			spreads[c] += float64(radii[i]) / float64(sizes[c])
		}
	}
	finder.forDistances(means, func(a int, gaps []float32) {
		for b, gap := range gaps {
			if sizes[b] > 0 && gap > 0 {
				worst[a] = max(worst[a], (spreads[a]+spreads[b])/float64(simd.Sqrt(gap)))
			}
		}
	})
	sum, clusters := 0.0, 0
	for c, size := range sizes {
		if size > 0 {
			sum, clusters = sum+worst[c], clusters+1
		}
	}
	return sum / float64(clusters)
}

// countLabels returns the size of each cluster up to the highest label.
func countLabels(labels []int32) []int {
	var sizes []int
	for _, c := range labels {
		for int(c) >= len(sizes) {
			sizes = append(sizes, 0)
		}
		if c >= 0 {
			sizes[c]++
		}
	}
	return sizes
}
