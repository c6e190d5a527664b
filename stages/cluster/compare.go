package cluster

import (
	"math"
	"slices"
)

// AdjustedRand returns the adjusted Rand index (Hubert and Arabie, 1985) of two labellings of the same rows:
// 1 when they group alike, about 0 by chance. Any int32 is a label here, so noise is one more group.
func AdjustedRand(a, b []int32) float64 {
	a, countA := renumber(a)
	b, countB := renumber(b)
	inA := make([]int, countA)
	inB := make([]int, countB)
	for i := range a {
		inA[a[i]]++
		inB[b[i]]++
	}
	// With the rows ordered by a, one row of the contingency table at a time is enough.
	ends := make([]int, countA+1)
	ordered := make([]int32, len(a))
	for c, size := range inA[:max(0, countA-1)] {
		ends[c+2] = ends[c+1] + size
	}
	for i, c := range a {
		ordered[ends[c+1]] = b[i]
		ends[c+1]++
	}
	seen := make([]int, countB)
	together := 0
	for c := range countA {
		members := ordered[ends[c]:ends[c+1]]
		for _, other := range members {
			together += seen[other]
			seen[other]++
		}
		for _, other := range members {
			seen[other] = 0
		}
	}
	pairsA := pairsWithin(inA)
	pairsB := pairsWithin(inB)
	pairsBoth := float64(together)
	if pairsA == pairsBoth && pairsB == pairsBoth {
		return 1
	}
	expected := pairsA * pairsB / (float64(len(a)) * float64(len(a)-1) / 2)
	return (pairsBoth - expected) / ((pairsA+pairsB)/2 - expected)
}

// renumber numbers the distinct labels from 0, in the order in which they first appear.
func renumber(labels []int32) (numbers []int32, count int) {
	numbers = make([]int32, len(labels))
	known := map[int32]int32{}
	// Most labels are small, and a look in the map would take most of the time.
	var recent [256]struct{ label, numberAfter int32 }
	for i, label := range labels {
		slot := &recent[uint8(label)]
		if slot.numberAfter == 0 || slot.label != label {
			if known[label] == 0 {
				known[label] = int32(len(known)) + 1
			}
			slot.label, slot.numberAfter = label, known[label]
		}
		numbers[i] = slot.numberAfter - 1
	}
	return numbers, len(known)
}

func pairsWithin(sizes []int) float64 {
	pairs := 0
	for _, n := range sizes {
		pairs += n * (n - 1) / 2
	}
	return float64(pairs)
}

// Unmatched marks a cluster with no partner in a Matching.
const Unmatched = -1

// Matching pairs the clusters of two labellings one to one.
type Matching struct {
	// Overlap[o][n] counts the rows in old cluster o and new cluster n.
	Overlap [][]int
	// NewOf gives each old cluster's partner and OldOf each new one's, or Unmatched. Partners share at least one row.
	NewOf, OldOf []int
}

// Match pairs oldK old clusters with newK new ones so that as many rows as possible keep their cluster.
// Rows with a negative label on either side are left out.
func Match(oldLabels, newLabels []int32, oldK, newK int) Matching {
	overlap := make([][]int, oldK)
	for o := range overlap {
		overlap[o] = make([]int, newK)
	}
	for i, o := range oldLabels {
		if n := newLabels[i]; o >= 0 && n >= 0 {
			overlap[o][n]++
		}
	}
	return MatchOverlap(overlap, newK)
}

// MatchOverlap is Match for rows that have been counted already, by old cluster and then by new.
func MatchOverlap(overlap [][]int, newK int) Matching {
	oldK := len(overlap)
	m := Matching{
		Overlap: overlap,
		NewOf:   slices.Repeat([]int{Unmatched}, oldK),
		OldOf:   slices.Repeat([]int{Unmatched}, newK),
	}
	shared := func(o, n int) int {
		if o >= oldK || n >= newK {
			return 0
		}
		return m.Overlap[o][n]
	}
	for n, o := range bestAssignment(max(oldK, newK), shared) {
		if shared(o, n) > 0 {
			m.NewOf[o], m.OldOf[n] = n, o
		}
	}
	return m
}

// bestAssignment gives each column of a square table a row of its own, with the greatest total gain.
// It is the Hungarian method (Kuhn, 1955) by shortest augmenting paths, cubic in size.
func bestAssignment(size int, gain func(row, col int) int) (rowOf []int) {
	// The extra column holds the row that is being placed.
	rowOf = slices.Repeat([]int{Unmatched}, size+1)
	rowPrice := make([]int, size)
	colPrice := make([]int, size+1)
	cameFrom := make([]int, size)
	for row := range size {
		rowOf[size] = row
		slack := slices.Repeat([]int{math.MaxInt}, size+1)
		visited := make([]bool, size+1)
		at := size
		for rowOf[at] != Unmatched {
			visited[at] = true
			next := size
			for col := range size {
				if visited[col] {
					continue
				}
				if cost := -gain(rowOf[at], col) - rowPrice[rowOf[at]] - colPrice[col]; cost < slack[col] {
					slack[col], cameFrom[col] = cost, at
				}
				if slack[col] < slack[next] {
					next = col
				}
			}
			step := slack[next]
			for col, seen := range visited {
				if seen {
					rowPrice[rowOf[col]] += step
					colPrice[col] -= step
				} else {
					slack[col] -= step
				}
			}
			at = next
		}
		for ; at != size; at = cameFrom[at] {
			rowOf[at] = rowOf[cameFrom[at]]
		}
	}
	return rowOf[:size]
}
