package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"shoal/internal/batch"
	"shoal/internal/files"
	"shoal/internal/results"
	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/stages/assign"
	"shoal/stages/describe"
)

type segmentFlags struct {
	specFlags
	out, model        string
	format            results.Format
	k                 string
	seed              uint64
	asOf, every, from string
	scale             string
	ignore, keep      []string
}

func segmentCommand() *cobra.Command {
	var f segmentFlags
	cmd := &cobra.Command{
		Use:   "segment [SOURCE=]FILE... --out DIR",
		Short: "Segment the users in files, with no servers",
		Long: "Segment the users in files, with no servers.\n\n" +
			"With --spec or --preset the files hold events. With neither, the file has one row for each user,\n" +
			"and every numeric column that is not an id is a feature.",
		Example: "  shoal segment bookings.csv --preset hotel --out results\n" +
			"  shoal segment customers.csv --map user=email --k 5 --out results",
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write the results to `DIR`")
	flags.Var(&f.format, "format", "write tables as csv, jsonl or parquet")
	flags.StringVar(&f.k, "k", "",
		"the number of segments for K-means: `N`, a range such as 4..8, or auto (default: the spec's)")
	flags.Uint64Var(&f.seed, "seed", 1, "seed the fits with `N`, in place of the spec's seed")
	flags.StringVar(&f.model, "model", "", "apply an earlier run's model.json `FILE` and fit nothing")
	flags.StringVar(&f.asOf, "as-of", "", "segment as at this `TIME`, ignoring later events (default: the last event)")
	flags.StringVar(&f.every, "every", "",
		"walk through history in steps of this `DURATION`, such as 7d, and write changes.jsonl")
	flags.StringVar(&f.from, "from", "", "the `TIME` of a walk's first step (default: one step after the first event)")
	flags.StringVar(&f.scale, "scale", "", "with no spec, the `SCALE` of the columns: "+strings.Join(spec.Scales, ", "))
	flags.StringSliceVar(&f.ignore, "ignore", nil, "with no spec, leave out a `COLUMN`")
	flags.StringSliceVar(&f.keep, "keep", nil, "with no spec, use a `COLUMN` although it looks like an id")
	_ = cmd.MarkFlagRequired("out") // the flag exists
	return cmd
}

// starter reads the input and fits the models.
type starter func(context.Context, *assign.Set, *results.Directory) (*batch.Run, error)

func (f *segmentFlags) run(cmd *cobra.Command, args []string) error {
	prepare := f.forTable
	if f.given() {
		prepare = f.forEvents
	}
	start, inputs, err := prepare(cmd, args)
	if err != nil {
		return err
	}
	var model *assign.Set
	if f.model != "" {
		if err := refuseFlags(cmd, "--model, which fits nothing", "k", "scale"); err != nil {
			return err
		}
		if model, err = results.ReadModel(f.model); err != nil {
			return err
		}
	}
	out, err := results.Create(f.out, f.format)
	if err != nil {
		return err
	}
	defer out.Discard()
	run, err := start(cmd.Context(), model, out)
	if err != nil {
		return err
	}
	report, err := run.Write(cmd.Context(), out)
	if err != nil {
		return err
	}
	written, err := out.Commit(inputs...)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, struct {
			*describe.Report
			Files []string `json:"files"`
		}{report, written})
	}
	return printSegments(cmd.OutOrStdout(), run.Tally, report, written)
}

func (f *segmentFlags) forEvents(cmd *cobra.Command, args []string) (starter, []string, error) {
	err := refuseFlags(cmd, "a spec, whose segmentations say what to use and how", "scale", "ignore", "keep")
	if err != nil {
		return nil, nil, err
	}
	s, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	if err := f.override(cmd, s); err != nil {
		return nil, nil, err
	}
	job := batch.Job{Job: files.Job{Spec: s, Progress: true}}
	if job.Inputs, err = files.Resolve(s, args); err != nil {
		return nil, nil, usageError{err}
	}
	if err := f.readTimes(&job); err != nil {
		return nil, nil, err
	}
	var paths []string
	for _, input := range job.Inputs {
		paths = append(paths, input.Path)
	}
	return func(ctx context.Context, model *assign.Set, out *results.Directory) (*batch.Run, error) {
		job.Model, job.Out = model, out
		return batch.Events(ctx, job)
	}, paths, nil
}

// override applies --seed and --k to the spec.
func (f *segmentFlags) override(cmd *cobra.Command, s *spec.Spec) error {
	if cmd.Flags().Changed("seed") {
		s.Seed = f.seed
	}
	k, err := f.readK()
	if err != nil || f.k == "" {
		return err
	}
	applied := false
	for _, g := range s.Segmentations {
		if g.Method == spec.MethodKMeans || g.Method == spec.MethodSpherical {
			g.K, applied = k, true
		}
	}
	if !applied {
		return usagef("--k needs a kmeans or spherical segmentation, and %s has none", s.Name)
	}
	return nil
}

func (f *segmentFlags) readK() (k spec.K, err error) {
	if f.k != "" {
		if err := k.UnmarshalText([]byte(f.k)); err != nil {
			return k, usagef("--%w", err)
		}
	}
	return k, nil
}

func (f *segmentFlags) readTimes(job *batch.Job) (err error) {
	if f.every != "" {
		if job.Every, err = spec.ParseDuration(f.every); err != nil || job.Every <= 0 {
			return usagef("--every takes a length of time such as 7d or 12h, not %q", f.every)
		}
	} else if f.from != "" {
		return usagef("--from starts a walk; give --every too")
	}
	if job.AsOf, err = flagTime("as-of", f.asOf, job.Spec.Location()); err != nil {
		return err
	}
	job.From, err = flagTime("from", f.from, job.Spec.Location())
	return err
}

func flagTime(name, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	micros, ok := scalar.Time([]byte(text), zone)
	if !ok {
		return time.Time{}, usagef("--%s takes a time such as 2026-03-01 or 2026-03-01T10:00:00Z, not %q", name, text)
	}
	return time.UnixMicro(micros).In(zone), nil
}

func (f *segmentFlags) forTable(cmd *cobra.Command, args []string) (starter, []string, error) {
	err := refuseFlags(cmd, "a table, which has no times; for events give --spec or --preset", "as-of", "every", "from")
	if err != nil {
		return nil, nil, err
	}
	if len(args) > 1 {
		return nil, nil, usagef("with no --spec or --preset, give one file, with one row for each user")
	}
	if f.scale != "" && !slices.Contains(spec.Scales, f.scale) {
		return nil, nil, usagef("unknown --scale %q%s", f.scale, spec.Hint(f.scale, spec.Scales))
	}
	k, err := f.readK()
	job := batch.TableJob{Path: args[0], Ignore: f.ignore, Keep: f.keep, K: k, Scale: f.scale, Seed: f.seed}
	for _, pair := range f.maps {
		var ok bool
		job.User, ok = strings.CutPrefix(pair, "user=")
		if !ok || job.User == "" {
			return nil, nil, usagef("with no --spec or --preset, --map takes only user=COLUMN, not %q", pair)
		}
	}
	return func(ctx context.Context, model *assign.Set, out *results.Directory) (*batch.Run, error) {
		job.Model, job.Out = model, out
		return batch.Table(ctx, job)
	}, args, err
}

func refuseFlags(cmd *cobra.Command, with string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return usagef("--%s does not go with %s", names[i], with)
	}
	return nil
}

func printSegments(w io.Writer, tally batch.Tally, report *describe.Report, written []string) error {
	for _, line := range tally.Lines() {
		fmt.Fprintln(w, summary.Text(line))
	}
	fmt.Fprintln(w)
	if err := summary.Write(w, report); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nWrote %s\n", summary.Text(strings.Join(written, ", ")))
	return err
}
