// Package ops owns what operators watch: metrics, probes and profiles. docs/operations.md is its manual.
package ops

import (
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"shoal/internal/web"
	"shoal/pipeline"
)

// probeTime is less than a prober is likely to wait, so that it hears the reason for a failure.
const probeTime = 3 * time.Second

// Options are the choices of one process.
type Options struct {
	// ClientID is the process's name in Kafka, which tells one deployment's metrics from another's.
	ClientID  string
	Profiling bool
}

// Mount adds the metrics and probes to a server, and the profiles if they are wanted.
func Mount(config web.Config, o Options) web.Config {
	config.Open = map[string]http.Handler{
		"/metrics": metrics(config, o.ClientID),
		"/healthz": probe(func(context.Context) error { return alive(config.Pipelines) }),
		"/readyz":  probe(func(ctx context.Context) error { return pipeline.Ready(ctx, config.Pipelines) }),
	}
	if o.Profiling {
		config.Private = map[string]http.Handler{ // not cmdline, which may hold secrets
			"/debug/pprof/":        http.HandlerFunc(pprof.Index),
			"/debug/pprof/profile": http.HandlerFunc(pprof.Profile),
			"/debug/pprof/trace":   http.HandlerFunc(pprof.Trace),
		}
	}
	return config
}

func metrics(config web.Config, clientID string) http.Handler {
	info := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "shoal_info",
		Help:        "Always 1. Its label tells one deployment's processes from another's.",
		ConstLabels: prometheus.Labels{"client_id": clientID},
	})
	info.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(info, collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gatherers := prometheus.Gatherers{registry}
	for _, p := range config.Pipelines {
		labelled := prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": p.Name()}, registry)
		labelled.MustRegister(&collector{pipeline: p, log: config.Log})
		gatherers = append(gatherers, p.Metrics())
	}
	return promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{})
}

func alive(pipelines []*pipeline.Pipeline) error {
	for _, p := range pipelines {
		if err := p.Alive(); err != nil {
			return fmt.Errorf("pipeline %s: %w", p.Name(), err)
		}
	}
	return nil
}

func probe(check func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTime)
		defer cancel()
		if err := check(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok") // the prober has gone if this fails
	})
}
