package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"shoal/internal/generate"
	"shoal/internal/send"
)

type generateFlags struct {
	specs   specFlags
	kafka   producerFlags
	options generate.Options
	drift   []string
	days    int
	rate    float64
	live    bool
	out     string
}

var driftKinds = map[string]generate.Drift{
	"switch": generate.Switch,
	"move":   generate.Move,
	"split":  generate.Split,
	"merge":  generate.Merge,
	"all":    generate.AllDrift,
}

func generateCommand() *cobra.Command {
	var f generateFlags
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Make seeded synthetic events for a preset",
		Long: "Make seeded synthetic events for a preset, or for a spec adapted from one. They go to standard output as\n" +
			"JSON Lines, to a folder with --out, or to Kafka with --brokers. " +
			"Without --live, the same flags give the same events.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.specs.register(cmd)
	f.kafka.register(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&f.options.Seed, "seed", 1, "random seed")
	flags.IntVar(&f.options.Users, "users", 0, "number of users (default: the preset's)")
	flags.Int64Var(&f.options.Events, "events", 0, "number of events (default: what suits the users)")
	flags.IntVar(&f.days, "days", 0, "days of event time that they cover (default: the preset's)")
	flags.StringSliceVar(&f.drift, "drift", nil,
		"let behaviour change over time; --drift=`KIND`,… picks from switch, move, split and merge")
	flags.Lookup("drift").NoOptDefVal = "all"
	flags.Float64Var(&f.rate, "rate", 0, "events a second (default: as fast as possible)")
	flags.BoolVar(&f.live, "live", false,
		"as in the demo: a short history that ends now, then events in real time until interrupted")
	flags.StringVar(&f.out, "out", "", "write TOPIC.jsonl for each topic to `DIR`; - is standard output")
	for _, history := range []string{"users", "events", "days", "drift", "rate"} {
		cmd.MarkFlagsMutuallyExclusive("live", history)
	}
	return cmd
}

func (f *generateFlags) run(cmd *cobra.Command) error {
	events, err := f.events()
	if err != nil {
		return err
	}
	toKafka := len(f.kafka.kafkaSettings.Brokers) > 0
	switch {
	case toKafka && f.out == "":
		return f.kafka.produce(cmd, func(p *send.Producer) error {
			for _, topic := range events.Topics {
				if err := p.Open(cmd.Context(), topic); err != nil {
					return err
				}
			}
			return f.play(cmd, events, p, true)
		})
	case toKafka && os.Getenv("SHOAL_BROKERS") == "":
		return usagef("give --out or --brokers, not both")
	case f.out == "" || f.out == "-":
		if len(events.Topics) > 1 {
			cmd.PrintErrf("Printing only %s; --out DIR writes every topic.\n", events.Topics[0])
		}
		lines := send.Lines{}
		lines.To(events.Topics[0], cmd.OutOrStdout())
		return f.play(cmd, events, lines, false)
	}
	return f.toFolder(cmd, events)
}

func (f *generateFlags) events() (*send.Synthetic, error) {
	s, err := f.specs.load()
	if err != nil {
		return nil, err
	}
	for _, kind := range f.drift {
		if driftKinds[kind] == 0 {
			return nil, usagef("--drift takes switch, move, split, merge or all, not %q", kind)
		}
		f.options.Drift |= driftKinds[kind]
	}
	if !(f.rate >= 0) || f.days < 0 || f.days > 36_500 {
		return nil, usagef("--rate cannot be negative, and --days must be from 1 to 36500")
	}
	f.options.Span = time.Duration(f.days) * 24 * time.Hour
	events, err := send.NewSynthetic(s, func(preset string) (*generate.Generator, error) {
		if f.live {
			return generate.NewDemo(preset, f.options.Seed, time.Now())
		}
		return generate.New(preset, f.options)
	})
	if err != nil {
		return nil, usageError{err}
	}
	return events, nil
}

func (f *generateFlags) toFolder(cmd *cobra.Command, events *send.Synthetic) (err error) {
	if err := os.MkdirAll(f.out, 0o777); err != nil {
		return err
	}
	lines := send.Lines{}
	for _, topic := range events.Topics {
		file, createErr := os.Create(filepath.Join(f.out, topic+".jsonl"))
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		lines.To(topic, file)
	}
	return f.play(cmd, events, lines, true)
}

func (f *generateFlags) play(cmd *cobra.Command, events *send.Synthetic, sink send.Sink, report bool) error {
	ctx := cmd.Context()
	count, err := events.History(ctx, sink, f.rate)
	switch {
	case err != nil || !report:
	case wantsJSON(cmd):
		err = printJSON(cmd, map[string]any{"events": count, "topics": events.Topics})
	default:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Generated %d events.\n", count)
	}
	if err == nil && f.live {
		err = events.Live(ctx, sink)
	}
	if f.live && errors.Is(err, context.Canceled) {
		return nil // an interrupt is how it ends
	}
	return err
}
