package pipeline

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"shoal/stages/fold"
)

// meters count what this process does. What is true of the whole pipeline comes from Status instead.
type meters struct {
	registry                 *prometheus.Registry
	commits, latency         prometheus.Histogram
	changes                  *prometheus.CounterVec
	cacheHits, cacheMisses   prometheus.Counter
	retries, fenced, repairs prometheus.Counter
}

func newMeters(pipeline string) *meters {
	m := &meters{registry: prometheus.NewRegistry()}
	with := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": pipeline}, m.registry))
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m.commits = with.NewHistogram(prometheus.HistogramOpts{
		Name: "shoal_commit_seconds", Help: "Time that Redis took over a commit.", Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 11),
	})
	m.latency = with.NewHistogram(prometheus.HistogramOpts{
		Name: "shoal_change_latency_seconds", Help: "For each commit of events that moved a user, time from its oldest record's Kafka timestamp until the changes were acknowledged.",
		Buckets: []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600},
	})
	m.changes = with.NewCounterVec(prometheus.CounterOpts{Name: "shoal_changes_total", Help: "Segment changes committed."}, []string{"segmentation", "cause"})
	m.cacheHits = counter("shoal_cache_hits_total", "Users in a commit whose rows did not have to be read.")
	m.cacheMisses = counter("shoal_cache_misses_total", "Users in a commit whose rows were read from Redis.")
	m.retries = counter("shoal_retries_total", "Calls to Kafka, Redis or the schema registry that failed and were repeated.")
	m.fenced = counter("shoal_fenced_total", "Times that this process found that it had lost a shard.")
	m.repairs = counter("shoal_gap_repairs_total", "Times that a shard checked unexpected records in the changes topic against its rows.")
	return m
}

// Meters gives this process's Prometheus metrics for the pipeline.
func (p *Pipeline) Meters() prometheus.Gatherer { return p.meters.registry }

type changeKind struct {
	segmentation string
	cause        fold.Cause
}

func (m *meters) committed(took time.Duration, changes map[changeKind]int) {
	m.commits.Observe(took.Seconds())
	for kind, n := range changes {
		m.changes.WithLabelValues(kind.segmentation, string(kind.cause)).Add(float64(n))
	}
}
