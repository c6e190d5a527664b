package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
)

type logFlags struct{ level string }

func (f *logFlags) register(cmd *cobra.Command, level string) {
	cmd.Flags().StringVar(&f.level, "log-level", level, "least `LEVEL` to log: debug, info, warn or error")
}

// open logs to standard error: for people on a terminal, and otherwise as JSON.
func (f *logFlags) open() (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(f.level)
	if err != nil {
		return nil, usagef("--log-level takes debug, info, warn or error, not %q", f.level)
	}
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.RFC3339NanoTimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		config.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)), nil
}

// pipelineFlags are the flags of the commands that work on a running pipeline.
type pipelineFlags struct {
	specs      specFlags
	servers    serverFlags
	logs       logFlags
	generation string
	timeout    time.Duration
	// onOutage, unless nil, is told that no broker answered, and the command then goes on.
	onOutage func(error)
}

func (f *pipelineFlags) register(cmd *cobra.Command, logLevel string) {
	f.specs.register(cmd)
	f.servers.register(cmd)
	f.logs.register(cmd, logLevel)
}

func (f *pipelineFlags) connect(
	cmd *cobra.Command,
	specs []*spec.Spec,
	needsKafka bool,
	use func([]*pipeline.Pipeline) error,
) (err error) {
	if f.servers.log, err = f.logs.open(); err != nil {
		return err
	}
	var cluster *kafka.Client
	if needsKafka {
		cluster, err = f.kafka(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
	}
	redis, err := f.servers.redis(cmd.Context())
	if err != nil {
		return err
	}
	defer redis.Close()
	pipelines := make([]*pipeline.Pipeline, len(specs))
	for i, s := range specs {
		id, err := f.servers.pipelineID(s)
		if err != nil {
			return err
		}
		pipelines[i] = pipeline.Open(id, cluster, redis, f.servers.log)
	}
	return use(pipelines)
}

func (f *pipelineFlags) kafka(ctx context.Context) (*kafka.Client, error) {
	if f.onOutage == nil {
		return f.servers.kafka(ctx)
	}
	cluster, err := f.servers.kafkaSettings.OpenDespiteOutage(ctx, f.servers.log)
	if cluster.Outage != nil {
		f.onOutage(cluster.Outage)
	}
	return cluster.Client, settingAsUsage(err)
}

func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d > 0 {
		return context.WithTimeout(ctx, d)
	}
	return context.WithCancel(ctx)
}

// call is one run of a command on one pipeline.
type call struct {
	Admin      *admin.Admin
	Query      *query.Reader
	ctx        context.Context
	cmd        *cobra.Command
	args       []string
	spec       *spec.Spec
	generation string
}

func (c call) view() (*query.View, error) { return c.Query.View(c.ctx, c.generation) }

// print writes value as JSON if that was asked for, and otherwise calls plain.
func (c call) print(value any, plain func() error) error {
	if wantsJSON(c.cmd) {
		return printJSON(c.cmd, value)
	}
	return plain()
}

func (c call) done(value any, format string, args ...any) error {
	return c.print(value, func() error {
		_, err := fmt.Fprintf(c.cmd.OutOrStdout(), format+"\n", args...)
		return err
	})
}

// needs lists what a command takes besides a spec and Redis.
type needs int

const (
	needsKafka needs = 1 << iota
	// takesGeneration defaults to the live one; needsGeneration has no default.
	takesGeneration
	needsGeneration
	takesTimeout
)

// pipelineCommand completes cmd with the flags and the connection that all such commands share.
func pipelineCommand(cmd *cobra.Command, has needs, run func(call) error) *cobra.Command {
	f := &pipelineFlags{}
	f.register(cmd, "warn")
	if has&takesGeneration != 0 {
		cmd.Flags().StringVar(&f.generation, "generation", "", "the generation's `NAME` (default: the live one)")
	}
	if has&needsGeneration != 0 {
		cmd.Flags().StringVar(&f.generation, "generation", "", "the generation's `NAME`")
	}
	if has&takesTimeout != 0 {
		cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "fail after this long (default: never)")
	}
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if has&needsGeneration != 0 && f.generation == "" {
			return usagef("give --generation NAME")
		}
		s, err := f.specs.load()
		if err != nil {
			return err
		}
		return f.connect(cmd, []*spec.Spec{s}, has&needsKafka != 0, func(pipelines []*pipeline.Pipeline) error {
			ctx, cancel := withTimeout(cmd.Context(), f.timeout)
			defer cancel()
			c := call{pipelines[0].Admin, pipelines[0].Query, ctx, cmd, args, s, f.generation}
			if has&takesTimeout != 0 {
				defer time.AfterFunc(15*time.Second, func() { hintIfUnserved(c) }).Stop()
			}
			err := run(c)
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("not done after %v: %s", f.timeout, c.Query.WaitingFor(cmd.Context(), c.generation))
			}
			return err
		})
	}
	return cmd
}

func hintIfUnserved(c call) {
	if !c.Query.Served(c.ctx) && c.ctx.Err() == nil {
		c.cmd.PrintErrln("Still waiting:", c.Query.WaitingFor(c.ctx, ""))
	}
}
