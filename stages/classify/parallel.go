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
