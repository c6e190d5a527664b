// Package ops serves what operators watch: metrics, probes and profiles. docs/operations.md is its manual.
package ops

import (
	"fmt"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"shoal/internal/web"
	"shoal/pipeline"
)

// Mount adds the metrics and probes to a server, and the profiles if profiling is set.
func Mount(config web.Config, profiling bool) web.Config {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gatherers := prometheus.Gatherers{registry}
	for _, p := range config.Pipelines {
		prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": p.Name()}, registry).MustRegister(&collector{pipeline: p, log: config.Log})
		gatherers = append(gatherers, p.Metrics())
	}
	config.Open = map[string]http.Handler{
		"/metrics": promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}),
		"/healthz": probe(config.Pipelines, (*pipeline.Pipeline).Alive),
		"/readyz":  probe(config.Pipelines, (*pipeline.Pipeline).Ready),
	}
	if profiling {
		config.Private = map[string]http.Handler{ // not cmdline, which may hold secrets
			"/debug/pprof/": http.HandlerFunc(pprof.Index), "/debug/pprof/profile": http.HandlerFunc(pprof.Profile), "/debug/pprof/trace": http.HandlerFunc(pprof.Trace),
		}
	}
	return config
}

func probe(pipelines []*pipeline.Pipeline, check func(*pipeline.Pipeline) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, p := range pipelines {
			if err := check(p); err != nil {
				http.Error(w, fmt.Sprintf("pipeline %s: %v", p.Name(), err), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(w, "ok") // the prober has gone if this fails
	})
}
