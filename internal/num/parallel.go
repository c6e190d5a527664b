package num

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Parallel runs tasks 0 to n-1 on all cores. A task must write only its own results, so that which core
// ran it never shows.
func Parallel(n int, do func(task int)) { ParallelOn(n, n, do) }

// ParallelOn is Parallel on at most that many cores, for work that may be too small to repay waking another.
func ParallelOn(cores, n int, do func(task int)) {
	cores = min(cores, n, runtime.GOMAXPROCS(0))
	if cores <= 1 {
		for task := range n {
			do(task)
		}
		return
	}
	// Waiting for tasks rather than for goroutines means that a core which wakes late delays nothing.
	var pending sync.WaitGroup
	pending.Add(n)
	var taken atomic.Int64
	work := func() {
		for {
			task := int(taken.Add(1)) - 1
			if task >= n {
				return
			}
			do(task)
			pending.Done()
		}
	}
	for range cores - 1 {
		go work()
	}
	work()
	pending.Wait()
}

// ParallelRanges is Parallel for many small tasks. Each call of do gets a range of them, and can share
// scratch space within it.
func ParallelRanges(n int, do func(from, to int)) {
	const size = 512
	Parallel((n+size-1)/size, func(i int) { do(i*size, min(n, (i+1)*size)) })
}
