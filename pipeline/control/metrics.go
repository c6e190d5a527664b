package control

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count what this process does. What is true of the whole pipeline comes from its status instead.
type Metrics struct {
	Registry *prometheus.Registry

	CommitSeconds prometheus.Histogram
	ChangeLatency prometheus.Histogram
	Changes       *prometheus.CounterVec
	CacheHits     prometheus.Counter
	CacheMisses   prometheus.Counter
	Retries       prometheus.Counter
	Fenced        prometheus.Counter
	GapRepairs    prometheus.Counter
}

// NewMetrics registers a pipeline's metrics in a registry of their own.
func NewMetrics(pipeline string) *Metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": pipeline}, registry))
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		Registry: registry,
		CommitSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "shoal_commit_seconds",
			Help:    "Time that Redis took over a commit.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 11),
		}),
		ChangeLatency: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "shoal_change_latency_seconds",
			Help: "For each commit of events that moved a user, " +
				"time from its oldest record's Kafka timestamp until the changes were acknowledged.",
			Buckets: []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600},
		}),
		Changes: factory.NewCounterVec(
			prometheus.CounterOpts{Name: "shoal_changes_total", Help: "Segment changes committed."},
			[]string{"segmentation", "cause"}),
		CacheHits:   counter("shoal_cache_hits_total", "Users in a commit whose rows did not have to be read."),
		CacheMisses: counter("shoal_cache_misses_total", "Users in a commit whose rows were read from Redis."),
		Retries: counter("shoal_retries_total",
			"Calls to Kafka, Redis or the schema registry that failed and were repeated."),
		Fenced: counter("shoal_fenced_total", "Times that this process found that it had lost a shard."),
		GapRepairs: counter("shoal_gap_repairs_total",
			"Times that a shard checked unexpected records in the changes topic against its rows."),
	}
}
