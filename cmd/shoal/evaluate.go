package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"shoal/internal/evaluate"
	"shoal/internal/files"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/stages/classify"
)

type evaluateFlags struct {
	specFlags
	roles         evaluate.Roles
	protocol      evaluate.Protocol
	calendar      evaluate.Calendar
	costs, floors map[string]float64
	smoteFirst    bool
	test, out     string
}

func evaluateCommands() []*cobra.Command {
	var f evaluateFlags
	cmd := &cobra.Command{
		Use:   "evaluate FILE --label COLUMN",
		Short: "Cross-validate a classifier on a table",
		Long: "Cross-validate a classifier on a table with one labelled row for each example.\n\n" +
			"Every column without a role is a feature. With --spec or --preset, the settings start from its first classifier.",
		Example: "  shoal evaluate users.csv --label class --group user_id\n" +
			"  shoal evaluate users.csv --label class --learner tree --cost medium=10 --cost high=10\n" +
			"  shoal evaluate train.csv --label class --test new.csv --out results\n" +
			"  shoal evaluate history.csv --label class --days 10",
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags, p, defaults := cmd.Flags(), &f.protocol, spec.Classifier{}.WithDefaults()
	flags.StringVar(&f.roles.Label, "label", "", "the `COLUMN` that holds the class")
	flags.StringVar(&f.roles.Group, "group", "", "keep rows with the same value of this `COLUMN` in one fold")
	flags.StringSliceVar(&f.roles.Ignore, "ignore", nil, "leave out a `COLUMN`")
	flags.StringVar(&p.Learner, "learner", defaults.Learner, "the learner's `NAME`: "+strings.Join(spec.Learners, ", "))
	flags.Var(byClass{&f.costs}, "cost", "the cost of missing a class, where the others cost 1 (default: searched for --goal)")
	flags.StringVar(&p.Goal, "goal", defaults.Goal, "the `SCORE` to search costs for: macro_f or macro_recall")
	flags.Var(byClass{&f.floors}, "recall-floor", "search costs that give a class at least this recall")
	flags.IntVar(&p.Bags, "bags", defaults.Bags, "average `N` models, each of a bootstrap sample")
	flags.IntVar(&p.Degree, "degree", defaults.Degree, "give the SVM a polynomial kernel of degree `N`")
	flags.DurationVar(&p.Budget, "budget", defaults.Budget, "the `TIME` that auto may take to classify one row")
	flags.Uint64Var(&p.Seed, "seed", 1, "seed the folds and the fits with `N`")
	flags.IntVar(&p.Folds, "folds", 10, "cross-validate over `N` folds")
	flags.Var(byClass{&p.Thin}, "thin", "drop training rows until the classes are in these proportions")
	flags.Var(byClass{&p.SMOTE}, "smote", "add synthetic training rows until a class has this many")
	flags.BoolVar(&f.smoteFirst, "smote-before-split", false, "apply --smote to the whole table, which leaks and flatters the scores")
	flags.StringVar(&f.test, "test", "", "train on all of the first file, and classify the rows of this `FILE`")
	flags.StringVar(&f.out, "out", "", "with --test, write predictions.csv to `DIR`")
	flags.IntVar(&f.calendar.Days, "days", 0, "cut the table into `N` days, and compare a frozen model with one retrained each night")
	flags.Float64Var(&f.calendar.Labelled, "labelled", 0.05, "with --days, the `SHARE` of rows after day 1 whose labels arrive")
	flags.Float64Var(&f.calendar.Growth, "growth", 0, "with --days, grow every value by this `SHARE` a day")
	flags.BoolVar(&f.calendar.Shuffle, "shuffle", false, "with --days, deal the rows out at random, not in the file's order")
	_ = cmd.MarkFlagRequired("label") // the flag exists
	cmd.MarkFlagsMutuallyExclusive("folds", "test", "days")
	return []*cobra.Command{cmd}
}

func (f *evaluateFlags) run(cmd *cobra.Command, args []string) error {
	if err := cmp.Or(f.checkModes(cmd), f.settle(cmd)); err != nil {
		return err
	}
	layout, examples, err := f.read(cmd, args[0])
	if err != nil {
		return err
	}
	p := f.protocol
	if f.smoteFirst {
		examples, p.SMOTE = evaluate.SMOTE(examples, p.SMOTE, p.Seed), nil
	}
	if f.test != "" {
		return f.predict(cmd, args[0], layout, examples, p)
	}
	var result textual
	if f.calendar.Days > 0 {
		p.Step = progressSteps("days", f.calendar.Days-1)
		result, err = evaluate.DayByDay(cmd.Context(), examples, p, f.calendar)
	} else {
		p.Step = progressSteps("folds", p.Folds)
		result, err = evaluate.CrossValidate(cmd.Context(), examples, p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return printScores(cmd, result)
}

func (f *evaluateFlags) checkModes(cmd *cobra.Command) error {
	c, p := f.calendar, f.protocol
	switch {
	case len(f.maps) > 0:
		return usagef("evaluate reads the table's own columns: use --label, --group and --ignore, not --map")
	case p.Folds < 2:
		return usagef("--folds must be at least 2")
	case p.Bags == 0 || p.Degree == 0 || p.Budget == 0:
		return usagef("--bags, --degree and --budget cannot be 0")
	case f.out != "" && f.test == "":
		return usagef("--out holds the predictions for --test FILE: give both")
	case f.smoteFirst && p.SMOTE == nil:
		return usagef("--smote-before-split needs --smote CLASS=N")
	case !cmd.Flags().Changed("days"):
		return refuseFlags(cmd, "a run without --days", "labelled", "growth", "shuffle")
	case c.Days < 2:
		return usagef("--days must be at least 2")
	case !(c.Labelled >= 0 && c.Labelled <= 1) || !(c.Growth > -1 && c.Growth <= 10):
		return usagef("--labelled is a share from 0 to 1, and --growth one above -1 and up to 10, such as 0.15")
	}
	return nil
}

// settle lays the flags that were given over the spec's classifier, if there is one.
func (f *evaluateFlags) settle(cmd *cobra.Command) error {
	c := &f.protocol.Classifier
	if f.given() {
		s, err := f.load()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(s.Segmentations, func(g *spec.Segmentation) bool { return g.Method == spec.MethodClassifier })
		if i < 0 {
			return usagef("%s has no classifier to take settings from: leave out the spec", s.Name)
		}
		typed := *c
		*c = s.Segmentations[i].Classifier
		c.Learner, c.Goal = flagOr(cmd, "learner", typed.Learner, c.Learner), flagOr(cmd, "goal", typed.Goal, c.Goal)
		c.Bags, c.Degree = flagOr(cmd, "bags", typed.Bags, c.Bags), flagOr(cmd, "degree", typed.Degree, c.Degree)
		c.Budget, f.protocol.Seed = flagOr(cmd, "budget", typed.Budget, c.Budget), flagOr(cmd, "seed", f.protocol.Seed, s.Seed)
	}
	c.Costs, c.RecallFloor = flagOr(cmd, "cost", spec.Costs{Missed: f.costs}, c.Costs), flagOr(cmd, "recall-floor", f.floors, c.RecallFloor)
	if _, err := c.WithDefaults().Check(); err != nil {
		return usageError{err}
	}
	return nil
}

func flagOr[T any](cmd *cobra.Command, name string, typed, otherwise T) T {
	if cmd.Flags().Changed(name) {
		return typed
	}
	return otherwise
}

func (f *evaluateFlags) read(cmd *cobra.Command, path string) (layout *evaluate.Layout, e classify.Examples, err error) {
	table, err := files.ReadTable(path)
	if err != nil {
		return nil, e, err
	}
	if layout, err = evaluate.NewLayout(table, f.roles); err != nil {
		return nil, e, err
	}
	if e, err = layout.Training(table); err != nil {
		return nil, e, err
	}
	notes, err := f.protocol.TakeClasses(e)
	if err != nil {
		return nil, e, fmt.Errorf("%s: %w", table.Name, err)
	}
	if err := f.protocol.Check(); err != nil {
		return nil, e, usageError{err}
	}
	if len(layout.LeftOut) > 0 {
		notes = append(notes, fmt.Sprintf("left out columns that are empty or like ids: %q", layout.LeftOut))
	}
	cmd.PrintErrf("%s: %d rows, %d features, %d classes\n", table.Name, e.Len(), layout.Features(), len(f.protocol.Classes))
	for _, note := range notes {
		cmd.PrintErrln(note)
	}
	return layout, e, nil
}

func (f *evaluateFlags) predict(cmd *cobra.Command, path string, layout *evaluate.Layout, examples classify.Examples, p evaluate.Protocol) error {
	table, err := files.ReadTable(f.test)
	if err != nil {
		return err
	}
	test, err := layout.Testing(table)
	if err != nil {
		return err
	}
	if test.Labels == nil && f.out == "" {
		return usagef("%s lacks labels to score: add --out DIR for the predictions", table.Name)
	}
	model, err := evaluate.Train(examples, p)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	labels, result := evaluate.Test(model, test, p)
	if f.out != "" {
		if err := f.writePredictions(cmd, path, labels); err != nil {
			return err
		}
	}
	return printScores(cmd, result)
}

func (f *evaluateFlags) writePredictions(cmd *cobra.Command, path string, labels []string) error {
	out, err := results.Create(f.out, results.CSV)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := out.Predictions(labels); err != nil {
		return err
	}
	written, err := out.Commit(path, f.test)
	if err == nil {
		cmd.PrintErrln("wrote", strings.Join(written, ", "))
	}
	return err
}

type textual interface{ WriteText(io.Writer) error }

func printScores(cmd *cobra.Command, result textual) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	return result.WriteText(cmd.OutOrStdout())
}

// progressSteps returns the function that advances a progress bar, or nil when there is no terminal to show one.
func progressSteps(name string, steps int) func() {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetDescription(name), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	return func() { _ = bar.Add(1) } // a bar that cannot be drawn is no reason to stop
}

// byClass is a flag of CLASS=N pairs, repeated or separated by commas. A class may itself hold commas and equals signs.
type byClass struct{ values *map[string]float64 }

func (b byClass) Set(text string) error {
	if *b.values == nil {
		*b.values = map[string]float64{}
	}
	pending := ""
	for piece := range strings.SplitSeq(text, ",") {
		pending += piece
		at := strings.LastIndex(pending, "=")
		if n, err := strconv.ParseFloat(pending[at+1:], 64); at > 0 && err == nil && !math.IsInf(n, 0) {
			(*b.values)[strings.TrimSpace(pending[:at])], pending = n, ""
		} else {
			pending += ","
		}
	}
	if pending != "" {
		return errors.New("write CLASS=N, such as high=10")
	}
	return nil
}

func (byClass) String() string { return "" }
func (byClass) Type() string   { return "CLASS=N" }
