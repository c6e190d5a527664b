package cluster

import (
	"sync"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// worthSharing is the work, in multiply-adds, that repays waking another core: some tens of microseconds.
const worthSharing = 2 << 20

// parallel runs do for each task, on as many cores as the work in all is worth.
func parallel(tasks, work int, do func(task int)) { num.ParallelOn(work/worthSharing+1, tasks, do) }

// passWork estimates the work of measuring every row of x against k points.
func passWork(x *matrix.Matrix, k int) int {
	const rowOverhead, sparsePenalty = 8, 6
	work := (len(x.Values) + rowOverhead*x.Rows) * (k + lanes)
	if x.Sparse() {
		return work * sparsePenalty
	}
	return work
}

const (
	lanes     = simd.Lanes
	blockRows = simd.BlockRows
)

// block is one task's share of a pass over the rows, with its scratch space.
type block struct {
	ranks            simd.Ranks
	rows             [blockRows + lanes]int32
	number, from, to int
	scratch          []float32
}

var blockPool = sync.Pool{New: func() any { return new(block) }}

func blocksFor(rows int) int { return (rows + blockRows - 1) / blockRows }

// forBlocks cuts the rows into blocks and visits them in parallel.
func forBlocks(rows, work int, visit func(b *block)) {
	parallel(blocksFor(rows), work, func(number int) {
		b, _ := blockPool.Get().(*block)
		b.number = number
		b.from = number * blockRows
		b.to = min(rows, (number+1)*blockRows)
		visit(b)
		blockPool.Put(b)
	})
}

// all lists the block's rows.
func (b *block) all() []int32 {
	rows := b.rows[:b.to-b.from]
	for i := range rows {
		rows[i] = int32(b.from + i)
	}
	return rows
}

// floats returns scratch space that lasts until the next call.
func (b *block) floats(n int) []float32 {
	if len(b.scratch) < n {
		b.scratch = make([]float32, (n+lanes-1)/lanes*lanes)
	}
	return b.scratch[:n]
}
