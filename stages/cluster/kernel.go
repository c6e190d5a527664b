package cluster

import "math"

// The kernels work on panels. A panel holds 16 points transposed, one column after another, so that a
// column fills one cache line and each point has a SIMD lane to itself. Each kernel here is the plain
// twin of one in kernel_amd64.s, and the same tests run on both.
const lanes = 16

// ranks holds, for each row of a block, its nearest point, the squared distance to it, and the lead:
// how much further (not squared) the second nearest is.
type ranks struct {
	nearest  [blockRows]int32
	distance [blockRows]float32
	lead     [blockRows]float32
}

func panelsFor(points int) int { return (points + lanes - 1) / lanes }

// packPlain transposes the given rows of a dense matrix into panel.
func packPlain(panel, values []float32, rows *[lanes]int32, cols int) {
	for lane, row := range rows {
		for col, v := range values[int(row)*cols:][:cols] {
			panel[col*lanes+lane] = v
		}
	}
}

// distancesPlain writes the squared distance from row r of n dense rows to each lane at dst[r*stride:].
// It subtracts before squaring: |x|² − 2x·c + |c|² would cancel away the answer far from the origin.
func distancesPlain(dst []float32, stride int, panel, rows []float32, n, cols int) {
	for r := range n {
		row := rows[r*cols:][:cols]
		for lane := 0; lane < lanes; lane += 4 {
			var s0, s1, s2, s3 float32
			for col, v := range row {
				p := (*[4]float32)(panel[col*lanes+lane:])
				d0, d1, d2, d3 := p[0]-v, p[1]-v, p[2]-v, p[3]-v
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
			*(*[4]float32)(dst[r*stride+lane:]) = [4]float32{s0, s1, s2, s3}
		}
	}
}

// closestPlain writes one dense row's squared distance from each lane, and returns the first nearest lane.
func closestPlain(dst *[lanes]float32, panel, row []float32) int {
	distancesPlain(dst[:], lanes, panel, row, 1, len(row))
	return firstLeast(dst[:])
}

// firstLeast returns the position of the least distance. Distances are never negative, so their bits order
// as integers do, and the minimum needs no branch.
func firstLeast(distances []float32) int {
	least := uint64(math.MaxUint64)
	for i, d := range distances {
		least = min(least, uint64(math.Float32bits(d))<<32|uint64(i))
	}
	return int(uint32(least))
}

// rankPlain finds the two least in each lane of n rows of distances, and writes them from position at.
// The first wins among equals.
func rankPlain(out *ranks, at int, distances []float32, n int) {
	for lane := range lanes {
		nearest, first, second := 0, float32(math.MaxFloat32), float32(math.MaxFloat32)
		for r := range n {
			if d := distances[r*lanes+lane]; d < first {
				nearest, first, second = r, d, first
			} else if d < second {
				second = d
			}
		}
		out.nearest[at+lane], out.distance[at+lane], out.lead[at+lane] = int32(nearest), first, sqrt(second)-sqrt(first)
	}
}

// dotsPlain writes each lane's dot product with a sparse row, and returns the row's squared length.
func dotsPlain(dst *[lanes]float32, panel []float32, index []int32, values []float32) (norm float32) {
	clear(dst[:])
	for i, col := range index {
		norm += values[i] * values[i]
		for lane, p := range panel[int(col)*lanes:][:lanes] {
			dst[lane] += p * values[i]
		}
	}
	return norm
}

// addPlain adds weight times row to sum.
func addPlain(sum []float64, row []float32, weight float64) {
	for col, v := range row {
		sum[col] += weight * float64(v)
	}
}

func sqrt(v float32) float32 { return float32(math.Sqrt(float64(v))) }
