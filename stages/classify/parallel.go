package classify

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel runs jobs 0 to n-1 on all cores. Each job writes only its own results, so they do not depend on scheduling.
func inParallel(n int, job func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				job(i)
			}
		})
	}
	workers.Wait()
}

// inBatches is inParallel for many small jobs that need scratch space.
func inBatches(n int, job func(from, to int)) {
	const size = 512
	inParallel((n+size-1)/size, func(batch int) { job(batch*size, min(n, (batch+1)*size)) })
}
