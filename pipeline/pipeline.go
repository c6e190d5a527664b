// Package pipeline runs a spec against Kafka and Redis. It owns only the wiring: Open builds what the roles share,
// and Serve keeps each generation's routers, workers and trainer running. docs/architecture.md describes the roles.
package pipeline

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/migrate"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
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
	health    health
	watchdog  *control.Watchdog
	migration migrate.Migration
}

// Open returns a handle on the pipeline with an id, which is its name unless topology.ID has given it a prefix.
// cluster may be nil for the calls that only read Redis.
func Open(id string, cluster control.Cluster, client redis.UniversalClient, log *zap.Logger) *Pipeline {
	name := topology.Name(id)
	log = log.With(zap.String("pipeline", name))
	p := &Pipeline{
		store:    state.Open(client, id),
		cluster:  cluster,
		log:      log,
		metrics:  control.NewMetrics(name),
		watchdog: control.NewWatchdog(log),
	}
	p.retry = control.Retrier{Log: log, OnRetry: p.metrics.Retries.Inc}
	p.migration = migrate.Migration{Redis: client, Store: p.store, Retry: p.retry, Log: log}
	retried := control.Kafka{Client: cluster, Retry: p.retry}
	p.Query = &query.Reader{Pipeline: id, Store: p.store, Kafka: retried}
	p.Admin = &admin.Admin{
		Pipeline: id,
		Store:    p.store,
		Catalog:  control.Catalog{Store: p.store, Retry: p.retry},
		Kafka:    retried,
		Retry:    p.retry,
		Registry: func() decode.Registry { return p.Registry },
		Log:      log,

		CheckUpgraded: p.migration.CheckDone,
	}
	return p
}

// Name is the pipeline's name.
func (p *Pipeline) Name() string { return topology.Name(p.store.Pipeline()) }

// Metrics gives this process's Prometheus metrics for the pipeline.
func (p *Pipeline) Metrics() prometheus.Gatherer { return p.metrics.Registry }
