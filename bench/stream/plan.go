package main

import "strings"

// trial is one workload, and the runs on it in order.
// Systems take turns, so that a slow spell of the machine hits them all.
type trial struct {
	workload
	runs []string
	// rate, unless 0, measures latency at that many events a second, and not throughput.
	rate int
	heap int
}

func thrice(runs string) string { return strings.Repeat(runs+" ", 3) }

func wholePlan() []trial {
	const million = 1_000_000
	// Flink is faster with the longer checkpoints, so those get the three runs.
	rivals := thrice("shoal flink-10s")
	of := func(job string, users, events int, runs string) trial {
		w := workload{job: job, users: users, events: events}
		return trial{workload: w, runs: strings.Fields(runs), heap: defaultHeap}
	}
	large := of("usage", 10*million, 20*million, rivals)
	large.heap = 8192
	steady := of("usage", million, 3*million, thrice("shoal"))
	steady.rate = 100_000
	return []trial{
		of("usage", million, 20*million, rivals+"flink-1s "+thrice("shoal-killed")),
		large,
		of("telecom", million, 8*million, rivals),
		of("video", 200_000, 10*million, rivals),
		of("video", 20_000, 10*million, rivals),
		of("hotel", 500_000, 8*million, rivals),
		of("usage-avro", million, 12*million, "shoal flink-10s"),
		steady,
		of("usage", 100_000, 12*million, thrice("shoal")),
		of("usage-prediction", million, 12*million, thrice("shoal")),
		of("telecom", 25_000, 8*million, thrice("shoal")),
		of("video", 5000, 10*million, thrice("shoal")),
		of("hotel", 12_500, 8*million, thrice("shoal")),
	}
}
