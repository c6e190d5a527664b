// Package pipeline runs a spec against Kafka and Redis. It owns only the wiring: Open builds what the roles share,
// and Serve keeps each generation's routers, workers and trainer running. docs/architecture.md describes the roles.
package pipeline

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/query"
	"shoal/stages/decode"
	"shoal/state"
)

// Pipeline is a handle on one named pipeline.
type Pipeline struct {
	// Admin changes the pipeline, and Query answers questions about it.
	Admin *admin.Admin
	Query *query.Reader
	// Registry resolves the schemas of framed records. It may be nil.
	Registry decode.Registry

	store     *state.Store
	cluster   control.Cluster
	retry     control.Retrier
	log       *zap.Logger
	metrics   *control.Metrics
	readiness control.Readiness
	watchdog  *control.Watchdog
}

// Open returns a handle. cluster may be nil for the calls that only read Redis.
func Open(name string, cluster control.Cluster, client redis.UniversalClient, log *zap.Logger) *Pipeline {
	log = log.With(zap.String("pipeline", name))
	p := &Pipeline{
		store:    state.Open(client, name),
		cluster:  cluster,
		log:      log,
		metrics:  control.NewMetrics(name),
		watchdog: control.NewWatchdog(log),
	}
	p.retry = control.Retrier{Log: log, OnRetry: p.noteRetry}
	retried := control.Kafka{Client: cluster, Retry: p.retry}
	p.Query = &query.Reader{Pipeline: name, Store: p.store, Kafka: retried}
	p.Admin = &admin.Admin{
		Pipeline: name,
		Store:    p.store,
		Catalog:  control.Catalog{Store: p.store, Retry: p.retry},
		Kafka:    retried,
		Retry:    p.retry,
		Log:      log,
	}
	return p
}

func (p *Pipeline) noteRetry(doing string) {
	p.metrics.Retries.Inc()
	p.readiness.NoteFailure(doing)
}

// Name is the pipeline's name.
func (p *Pipeline) Name() string { return p.store.Pipeline() }

// Metrics gives this process's Prometheus metrics for the pipeline.
func (p *Pipeline) Metrics() prometheus.Gatherer { return p.metrics.Registry }

// Ready says why this process is not doing its share of the live generation, or nil.
func (p *Pipeline) Ready() error { return p.readiness.Err() }

// Alive says why this process should be restarted, or nil. A server's outage is no reason.
func (p *Pipeline) Alive() error { return p.watchdog.Err() }
