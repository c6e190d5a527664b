package main

import "strings"

// trial is one workload, and the runs on it in order. Systems take turns, so that a slow spell of the machine hits them all.
type trial struct {
	workload
	runs []string
	// rate, unless 0, measures latency at that many events a second, and not throughput.
	rate int
	heap string
}

func wholePlan() []trial {
	const million, rivals = 1_000_000, "shoal flink-hashmap "
	of := func(job string, users, events int, runs string) trial {
		return trial{workload: workload{job: job, users: users, events: events}, runs: strings.Fields(runs), heap: defaultHeap}
	}
	zipf, large := of("usage", million, 12*million, rivals), of("usage", 10*million, 20*million, rivals)
	steady := of("usage", million, 4*million, "shoal flink-hashmap shoal streams-memory shoal shoal-replay")
	zipf.zipf, large.heap, steady.rate = true, "8g", 100_000
	return []trial{
		of("usage", million, 12*million, strings.Repeat(rivals, 3)+"streams-memory shoal-learning shoal-replay"),
		of("telecom", 100_000, 10*million, rivals+rivals+"streams-memory"),
		steady,
		of("usage", 10_000, 12*million, rivals),
		of("usage", 100_000, 12*million, "shoal"),
		of("usage-summaries", million, 12*million, "shoal"),
		zipf,
		large,
		of("telecom", million, 8*million, rivals),
		of("video", 100_000, 5*million, rivals),
		of("usage", million, 2*million, "shoal flink-rocksdb streams-rocksdb increments quix"),
		of("usage", million, 4*million, "shoal-commands"),
		of("telecom", 25_000, 5*million, "shoal-learning"),
		of("hotel", 200_000, 3*million, "shoal-learning"),
		of("ott", 20_000, 3*million, "shoal-learning"),
		of("ads", 2000, 3*million, "shoal-learning"),
	}
}
