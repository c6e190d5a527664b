package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"shoal/internal/demo"
	"shoal/internal/spec"
)

func demoCommand() *cobra.Command {
	var (
		specs    specFlags
		logs     logFlags
		http     listenFlags
		seed     uint64
		duration time.Duration
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch generated users move between segments, with no servers to set up",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !specs.given() {
				specs.presets = spec.PresetNames()
				slices.Reverse(specs.presets) // the dashboard opens on the first, and ads has no segments of users to show
			}
			config := demo.Config{Seed: seed, Out: cmd.OutOrStdout(), JSON: wantsJSON(cmd)}
			if config.Specs, err = specs.loadAll(); err != nil {
				return err
			}
			if config.Log, err = logs.open(); err != nil {
				return err
			}
			if config.Web, err = http.listen(cmd, config.Log); err != nil {
				return err
			}
			defer config.Web.Close()
			ctx, cancel := withTimeout(cmd.Context(), duration)
			defer cancel()
			fmt.Fprintln(cmd.ErrOrStderr(), "Starting a sandbox with generated events. Ctrl-C stops it; nothing is kept.")
			if config.Web != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "The dashboard is at", config.Web.URL())
			}
			return demo.Run(ctx, config)
		},
	}
	specs.register(cmd)
	logs.register(cmd, "warn")
	http.register(cmd)
	cmd.Flags().Uint64Var(&seed, "seed", 1, "random seed")
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long (default: when interrupted)")
	return cmd
}
