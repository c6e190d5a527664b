package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/draft"
	"shoal/internal/spec"
)

type initFlags struct {
	preset, file, topic string
	columns             map[string]string
	sampling            samplingFlags
}

func initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:       "init PRESET | init --from FILE | init --topic TOPIC",
		Short:     "Print a spec to start from: a preset, or a draft for a file or a topic",
		Example:   "  shoal init hotel > hotel.yaml\n  shoal init --from orders.csv > orders.yaml",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: spec.PresetNames(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				f.preset = args[0]
			}
			drafted, err := f.startingSpec(cmd.Context())
			if noRole, ok := errors.AsType[*draft.NoRoleError](err); ok {
				return fmt.Errorf("%w; name it with --map %s=COLUMN. A table with one row for each user needs no spec: "+
					"give it to `shoal segment`", err, noRole.Role)
			} else if err != nil {
				return err
			}
			return printDraft(cmd, drafted)
		},
	}
	cmd.Flags().StringVar(&f.preset, "preset", "", "the preset's `NAME`, if it is not the argument")
	cmd.Flags().StringVar(&f.file, "from", "", "draft the spec from this sample `FILE`")
	cmd.Flags().StringVar(&f.topic, "topic", "", "draft the spec from the latest records of this `TOPIC`")
	f.sampling.register(cmd)
	cmd.Flags().StringToStringVar(&f.columns, "map", nil, "in a draft, the column of the user or the time: `user=COLUMN`")
	return cmd
}

func printDraft(cmd *cobra.Command, drafted draft.Draft) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, drafted)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), drafted.YAML)
	for _, question := range drafted.Questions { // the spec itself usually goes to a file
		fmt.Fprintln(cmd.ErrOrStderr(), "Check:", question)
	}
	return err
}

func (f *initFlags) startingSpec(ctx context.Context) (draft.Draft, error) {
	given := slices.DeleteFunc([]string{f.preset, f.file, f.topic}, func(s string) bool { return s == "" })
	if len(given) != 1 {
		presets := strings.Join(spec.PresetNames(), ", ")
		return draft.Draft{}, usagef("give either a preset (%s) or --from FILE or --topic TOPIC", presets)
	}
	for role := range f.columns {
		if f.preset != "" || role != "user" && role != "time" {
			return draft.Draft{}, usagef("init takes only --map user=COLUMN and --map time=COLUMN, and only for a draft")
		}
	}
	options := draft.Options{User: f.columns["user"], Time: f.columns["time"], Topic: f.topic}
	switch {
	case f.file != "":
		return draft.FromFile(f.file, options)
	case f.topic != "":
		return f.draftFromTopic(ctx, options)
	}
	text, err := spec.PresetText(f.preset)
	if err != nil {
		return draft.Draft{}, usageError{err}
	}
	return draft.Draft{YAML: string(text), Questions: []string{}}, nil
}

func (f *initFlags) draftFromTopic(ctx context.Context, options draft.Options) (draft.Draft, error) {
	samples, registry, err := f.sampling.sample(ctx, f.topic)
	if err != nil {
		return draft.Draft{}, err
	}
	table, format, err := samples[0].Table(registry)
	if err != nil {
		return draft.Draft{}, err
	}
	options.Format = format
	return draft.FromTopic(table, options)
}
