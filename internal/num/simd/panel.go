package simd

import "math"

// Lanes is the number of points in a panel. A panel holds them transposed, one column after another, so that
// a column fills one cache line and each point has a SIMD lane to itself.
const Lanes = 16

// BlockRows is the number of rows that Ranks has room for.
const BlockRows = 1024

// Ranks holds, for each row of a block, its nearest point, the squared distance to it, and the lead:
// how much further (not squared) the second nearest is.
type Ranks struct {
	Nearest  [BlockRows]int32
	Distance [BlockRows]float32
	Lead     [BlockRows]float32
}

// PanelsFor returns how many panels hold that many points.
func PanelsFor(points int) int { return (points + Lanes - 1) / Lanes }

func packPlain(panel, values []float32, rows *[Lanes]int32, cols int) {
	for lane, row := range rows {
		for col, v := range values[int(row)*cols:][:cols] {
			panel[col*Lanes+lane] = v
		}
	}
}

// distancesPlain subtracts before squaring: |x|² − 2x·c + |c|² would cancel away the answer far from the origin.
func distancesPlain(dst []float32, stride int, panel, rows []float32, n, cols int) {
	for r := range n {
		row := rows[r*cols:][:cols]
		for lane := 0; lane < Lanes; lane += 4 {
			var s0, s1, s2, s3 float32
			for col, v := range row {
				p := (*[4]float32)(panel[col*Lanes+lane:])
				d0, d1, d2, d3 := p[0]-v, p[1]-v, p[2]-v, p[3]-v
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
			*(*[4]float32)(dst[r*stride+lane:]) = [4]float32{s0, s1, s2, s3}
		}
	}
}

func closestPlain(dst *[Lanes]float32, panel, row []float32) int {
	distancesPlain(dst[:], Lanes, panel, row, 1, len(row))
	return FirstLeast(dst[:])
}

// FirstLeast returns the position of the least distance. Distances are never negative, so their bits order
// as integers do, and the minimum needs no branch.
func FirstLeast(distances []float32) int {
	least := uint64(math.MaxUint64)
	for i, d := range distances {
		least = min(least, uint64(math.Float32bits(d))<<32|uint64(i))
	}
	return int(uint32(least))
}

func rankPlain(out *Ranks, at int, distances []float32, n int) {
	for lane := range Lanes {
		nearest := 0
		first := float32(math.MaxFloat32)
		second := float32(math.MaxFloat32)
		for r := range n {
			d := distances[r*Lanes+lane]
			if d < first {
				nearest, first, second = r, d, first
			} else if d < second {
				second = d
			}
		}
		out.Nearest[at+lane] = int32(nearest)
		out.Distance[at+lane] = first
		out.Lead[at+lane] = Sqrt(second) - Sqrt(first)
	}
}

func dotsPlain(dst *[Lanes]float32, panel []float32, index []int32, values []float32) (norm float32) {
	clear(dst[:])
	for i, col := range index {
		norm += values[i] * values[i]
		for lane, p := range panel[int(col)*Lanes:][:Lanes] {
			dst[lane] += p * values[i]
		}
	}
	return norm
}

func addPlain(sum []float64, row []float32, weight float64) {
	for col, v := range row {
		sum[col] += weight * float64(v)
	}
}

// Sqrt is the square root of a float32.
func Sqrt(v float32) float32 { return float32(math.Sqrt(float64(v))) }
