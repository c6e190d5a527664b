package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"shoal/internal/ops"
	"shoal/internal/remedy"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/web"
	"shoal/pipeline"
	"shoal/pipeline/admin"
)

// spareHeapPercent is well under Go's 100, as most of the heap is rows and buffers that the collector need not scan.
const spareHeapPercent = 30

// ballastBytes is never touched, so it takes no memory. It spaces out the collections of a small heap,
// which the buffers that each fetch allocates would otherwise make frequent.
const ballastBytes = 128 << 20

func runCommand() *cobra.Command {
	var (
		f         pipelineFlags
		registry  registryFlags
		http      listenFlags
		options   pipeline.Options
		cacheMiB  int
		model     string
		profiling bool
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the service",
		Long: "Run the service: read the source topics, keep each user's features in Redis, learn the segments and\n" +
			"publish every change. Start more processes with the same flags to scale out. SIGTERM drains.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			specs, err := f.specs.loadAll()
			if err != nil {
				return err
			}
			if err := checkRunFlags(specs, options, cacheMiB, model); err != nil {
				return err
			}
			if model != "" {
				if options.Model, err = results.ReadModel(model); err != nil {
					return err
				}
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(spareHeapPercent)
				defer runtime.KeepAlive(make([]byte, ballastBytes))
			}
			options.Explain = remedy.Add
			options.CacheBytes = cacheMiB << 20 / len(specs)
			schemas, err := registry.open(cmd.Context())
			if err != nil {
				return err
			}
			f.onOutage = func(outage error) { options.KafkaOutage = outage }
			return f.connect(cmd, specs, true, func(pipelines []*pipeline.Pipeline) error {
				server, err := http.listen(cmd, f.servers.log)
				if err != nil {
					return err
				}
				group, ctx := errgroup.WithContext(cmd.Context())
				for _, p := range pipelines {
					p.Registry = schemas
				}
				group.Go(func() error { return pipeline.ServeAll(ctx, pipelines, specs, options) })
				watched := ops.Options{ClientID: f.servers.kafkaSettings.ClientID, Profiling: profiling}
				group.Go(func() error {
					return server.Serve(ctx, ops.Mount(web.Config{Pipelines: pipelines, Log: f.servers.log}, watched))
				})
				return group.Wait()
			})
		},
	}
	f.register(cmd, "info")
	registry.register(cmd)
	http.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&cacheMiB, "cache", pipeline.DefaultCacheBytes>>20,
		"`MIB` of rows to keep in memory; less costs more reads from Redis")
	flags.BoolVar(&profiling, "pprof", false, "serve Go's profiles under /debug/pprof/, guarded like the API")
	flags.StringVar(&model, "model", "", "pin the models in this model.json `FILE` before reading anything")
	flags.StringSliceVar(&options.Accept.Gaps, "accept-gap", nil,
		"carry on without what an error named as `LOSSES`; alone, it accepts only a pipeline's first loss")
	flags.Lookup("accept-gap").NoOptDefVal = admin.FirstGap
	flags.StringToStringVar(&options.Accept.Topics, "accept-topic", nil,
		"say what a recreated topic is: `TOPIC=new` or TOPIC=mirror")
	return cmd
}

func checkRunFlags(specs []*spec.Spec, options pipeline.Options, cacheMiB int, model string) error {
	switch {
	case len(specs) == 0:
		return usagef("give at least one --spec FILE or --preset NAME")
	case cacheMiB < 1 || cacheMiB > 1<<20:
		return usagef("--cache must be from 1 to %d MiB", 1<<20)
	case model != "" && len(specs) > 1:
		return usagef("--model goes with one spec")
	}
	for topic, as := range options.Accept.Topics {
		as, _, _ = strings.Cut(as, "@")
		if as != admin.NewTopic && as != admin.MirrorTopic {
			return usagef("--accept-topic takes %s=new or %[1]s=mirror, not %q", topic, as)
		}
	}
	return nil
}
