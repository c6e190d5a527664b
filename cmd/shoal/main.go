// Command shoal keeps every user in the right segment while their events stream in.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // a spec's timezone must mean the same on a machine with no zone files

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"shoal/internal/remedy"
)

func main() { os.Exit(execute()) }

// usageError marks a mistake in the command line, which exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parsed := false
	root := &cobra.Command{
		Use:           "shoal",
		Short:         "Keep every user in the right segment, live",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(flagsFromEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			parsed = err == nil
			return err
		},
	}
	root.PersistentFlags().Bool("json", false, "print machine-readable output")
	addCommands(root)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "shoal:", remedy.Add(err))
	if !parsed || errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

// flagsFromEnvironment gives each flag that was not typed the value of its SHOAL_* variable.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "SHOAL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = fmt.Errorf("%s: %w", variable, setErr)
			}
		}
	})
	return err
}
