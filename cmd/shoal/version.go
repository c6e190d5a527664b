package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by `make`. A plain `go install` reports the module's version instead.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			built := "devel"
			if info, ok := debug.ReadBuildInfo(); ok {
				built = info.Main.Version
			}
			built, platform := cmp.Or(version, built), runtime.GOOS+"/"+runtime.GOARCH
			if wantsJSON(cmd) {
				return printJSON(cmd, map[string]string{"version": built, "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "shoal", built, runtime.Version(), platform)
			return err
		},
	}
}
