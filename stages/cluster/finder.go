package cluster

import (
	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// Finder measures rows against a fixed set of points: centroids, or DBSCAN's core points.
// It is immutable, and safe to share between goroutines.
type Finder struct {
	count, cols int
	// norms holds the points' squared lengths, for sparse rows and points.
	norms []float32
	// Dense points are kept both as rows and as panels.
	rows, panels []float32
	// Sparse points are kept transposed: row j lists the points that use column j.
	byColumn *matrix.Matrix
}

// NewFinder copies points, which may be dense or sparse and must have at least one row.
func NewFinder(points *matrix.Matrix) *Finder {
	f := &Finder{count: points.Rows, cols: points.Cols, norms: make([]float32, points.Rows)}
	for i := range f.norms {
		f.norms[i] = float32(points.Row(i).SquaredNorm())
	}
	if points.Sparse() {
		f.byColumn = transposeSparse(points)
	} else {
		f.rows = append(f.rows, points.Values...)
		f.panels = packAll(points)
	}
	return f
}

// Len returns the number of points.
func (f *Finder) Len() int { return f.count }

// Distances writes row's squared distance from each point to dst[:f.Len()], and returns the nearest
// point, the first among equals. The row may be dense or sparse. It never allocates.
func (f *Finder) Distances(dst []float32, row matrix.Row) (nearest int) {
	dst = dst[:f.count]
	if f.byColumn != nil || row.Index != nil || len(row.Value) == 0 {
		f.measureSparse(dst, row)
		return simd.FirstLeast(dst)
	}
	for at := 0; at < len(dst); at += lanes {
		var lane int
		if panel := f.panels[at*f.cols:]; at+lanes <= len(dst) {
			lane = simd.Closest((*[lanes]float32)(dst[at:]), panel, row.Value)
		} else {
			// Spare lanes repeat the last point, so none of them is the first nearest.
			var last [lanes]float32
			lane = simd.Closest(&last, panel, row.Value)
			copy(dst[at:], last[:])
		}
		if at == 0 || dst[at+lane] < dst[nearest] {
			nearest = at + lane
		}
	}
	return nearest
}

// measureSparse serves when the row or the points are sparse.
func (f *Finder) measureSparse(dst []float32, row matrix.Row) {
	if f.byColumn == nil {
		var dots [lanes]float32
		var norm float32
		for at := 0; at < f.count; at += lanes {
			norm = simd.SparseDots(&dots, f.panels[at*f.cols:], row.Index, row.Value)
			copy(dst[at:], dots[:])
		}
		f.dotsToDistances(dst, norm)
		return
	}
	clear(dst)
	for i, v := range row.Value {
		users := f.byColumn.Row(row.Column(i))
		values := users.Value[:len(users.Index)]
		for j, point := range users.Index {
			dst[point] += v * values[j]
		}
	}
	f.dotsToDistances(dst, float32(row.SquaredNorm()))
}

// dotsToDistances applies |x − p|² = |x|² + |p|² − 2x·p. What is within rounding of zero becomes zero,
// so that equal rows are at no distance.
func (f *Finder) dotsToDistances(dots []float32, norm float32) {
	const rounding = 1e-6
	for i, pointNorm := range f.norms[:len(dots)] {
		norms := norm + pointNorm
		dots[i] = norms - 2*dots[i]
		if dots[i] < rounding*norms {
			dots[i] = 0
		}
	}
}

// Assign returns each row's nearest point and its squared distance from it, as Distances would.
func (f *Finder) Assign(x *matrix.Matrix) (labels []int32, distances []float32) {
	labels = make([]int32, x.Rows)
	distances = make([]float32, x.Rows)
	forBlocks(x.Rows, passWork(x, f.count), func(b *block) {
		if x.Sparse() || f.byColumn != nil {
			all := b.floats(f.count)
			for i := b.from; i < b.to; i++ {
				nearest := f.Distances(all, x.Row(i))
				labels[i], distances[i] = int32(nearest), all[nearest]
			}
			return
		}
		b.rank(x, b.all(), f.rows, f.count)
		copy(labels[b.from:], b.ranks.Nearest[:])
		copy(distances[b.from:], b.ranks.Distance[:])
	})
	return labels, distances
}

// rank fills b.ranks for some rows of a dense x, against k dense points. rows must be a prefix of b.rows.
// The rows take the lanes here, so none is wasted whatever k is, and the minimum needs no shuffles.
func (b *block) rank(x *matrix.Matrix, rows []int32, points []float32, k int) {
	scratch := b.floats((x.Cols + k) * lanes)
	panel := scratch[:x.Cols*lanes]
	distances := scratch[x.Cols*lanes:]
	clear(b.rows[len(rows):][:lanes])
	for p := range simd.PanelsFor(len(rows)) {
		simd.Pack(panel, x.Values, (*[lanes]int32)(b.rows[p*lanes:]), x.Cols)
		simd.Prefetch(x.Values, rows[min(len(rows), (p+1)*lanes):min(len(rows), (p+2)*lanes)], x.Cols)
		simd.Distances(distances, lanes, panel, points, k, x.Cols)
		simd.Rank(&b.ranks, p*lanes, distances, k)
	}
}

// measureRows writes the squared distances of rows from to to of x, one row after another, and returns
// how far apart the rows are in dst. dst needs room for whole panels.
func (f *Finder) measureRows(dst []float32, x *matrix.Matrix, from, to int) (stride int) {
	stride = simd.PanelsFor(f.count) * lanes
	if x.Sparse() || f.byColumn != nil {
		for i := from; i < to; i++ {
			f.measureSparse(dst[(i-from)*stride:][:f.count], x.Row(i))
		}
		return stride
	}
	for at := 0; at < f.count; at += lanes {
		simd.Distances(dst[at:], stride, f.panels[at*f.cols:], x.Values[from*f.cols:], to-from, f.cols)
	}
	return stride
}

// forDistances calls visit, in parallel, with each row of x and its squared distances from all points.
// visit may overwrite them, and must not keep them.
func (f *Finder) forDistances(x *matrix.Matrix, visit func(row int, distances []float32)) {
	const together = 8
	parallel((x.Rows+together-1)/together, passWork(x, f.count), func(task int) {
		b, _ := blockPool.Get().(*block)
		from, to := task*together, min(x.Rows, (task+1)*together)
		all := b.floats(together * simd.PanelsFor(f.count) * lanes)
		stride := f.measureRows(all, x, from, to)
		for i := from; i < to; i++ {
			visit(i, all[(i-from)*stride:][:f.count])
		}
		blockPool.Put(b)
	})
}

// packAll lays dense points out as panels. Spare lanes repeat the last point.
func packAll(points *matrix.Matrix) []float32 {
	panels := make([]float32, simd.PanelsFor(points.Rows)*lanes*points.Cols)
	for at := 0; at < points.Rows; at += lanes {
		var rows [lanes]int32
		for lane := range rows {
			rows[lane] = int32(min(at+lane, points.Rows-1))
		}
		simd.Pack(panels[at*points.Cols:], points.Values, &rows, points.Cols)
	}
	return panels
}

func transposeSparse(x *matrix.Matrix) *matrix.Matrix {
	t := &matrix.Matrix{
		Rows: x.Cols, Cols: x.Rows,
		Values: make([]float32, len(x.Values)), Index: make([]int32, len(x.Values)), Starts: make([]int, x.Cols+1),
	}
	for _, col := range x.Index {
		t.Starts[col]++
	}
	for col := range x.Cols {
		t.Starts[col+1] += t.Starts[col]
	}
	// Each start is now its row's end; filling backwards brings it home.
	for i := x.Rows - 1; i >= 0; i-- {
		row := x.Row(i)
		for j, col := range row.Index {
			t.Starts[col]--
			t.Index[t.Starts[col]] = int32(i)
			t.Values[t.Starts[col]] = row.Value[j]
		}
	}
	return t
}
