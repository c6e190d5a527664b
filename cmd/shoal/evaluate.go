package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/console"
	"shoal/internal/evaluate"
	"shoal/internal/spec"
)

type evaluateFlags struct {
	specs         specFlags
	job           evaluate.Job
	costs, floors map[string]float64
}

func evaluateCommand() *cobra.Command {
	var f evaluateFlags
	cmd := &cobra.Command{
		Use:   "evaluate FILE --label COLUMN",
		Short: "Cross-validate a classifier on a table",
		Long: "Cross-validate a classifier on a table with one labelled row for each example.\n\n" +
			"Every column without a role is a feature. " +
			"With --spec or --preset, the settings start from its first classifier.",
		Example: "  shoal evaluate users.csv --label class --group user_id\n" +
			"  shoal evaluate users.csv --label class --learner tree --cost medium=10 --cost high=10\n" +
			"  shoal evaluate train.csv --label class --test new.csv --out results\n" +
			"  shoal evaluate history.csv --label class --days 10",
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.specs.register(cmd)
	f.registerLearner(cmd)
	f.registerProtocol(cmd)
	_ = cmd.MarkFlagRequired("label") // the flag exists
	cmd.MarkFlagsMutuallyExclusive("folds", "test", "days")
	return cmd
}

func (f *evaluateFlags) registerLearner(cmd *cobra.Command) {
	flags, p := cmd.Flags(), &f.job.Protocol
	defaults := spec.Classifier{}.WithDefaults()
	flags.StringVar(&p.Learner, "learner", defaults.Learner, "the learner's `NAME`: "+strings.Join(spec.Learners, ", "))
	flags.Var(byClass{&f.costs}, "cost",
		"the cost of missing a class, where the others cost 1 (default: searched for --goal)")
	flags.StringVar(&p.Goal, "goal", defaults.Goal, "the `SCORE` to search costs for: macro_f or macro_recall")
	flags.Var(byClass{&f.floors}, "recall-floor", "search costs that give a class at least this recall")
	flags.IntVar(&p.Bags, "bags", defaults.Bags, "average `N` models, each of a bootstrap sample")
	flags.IntVar(&p.Degree, "degree", defaults.Degree, "give the SVM a polynomial kernel of degree `N`")
	flags.DurationVar(&p.Budget, "budget", defaults.Budget, "the `TIME` that auto may take to classify one row")
}

func (f *evaluateFlags) registerProtocol(cmd *cobra.Command) {
	flags, job := cmd.Flags(), &f.job
	flags.StringVar(&job.Roles.Label, "label", "", "the `COLUMN` that holds the class")
	flags.StringVar(&job.Roles.Group, "group", "", "keep rows with the same value of this `COLUMN` in one fold")
	flags.StringSliceVar(&job.Roles.Ignore, "ignore", nil, "leave out a `COLUMN`")
	flags.Uint64Var(&job.Protocol.Seed, "seed", 1, "seed the folds and the fits with `N`")
	flags.IntVar(&job.Protocol.Folds, "folds", 10, "cross-validate over `N` folds")
	flags.Var(byClass{&job.Protocol.Thin}, "thin", "drop training rows until the classes are in these proportions")
	flags.Var(byClass{&job.Protocol.SMOTE}, "smote", "add synthetic training rows until a class has this many")
	flags.BoolVar(&job.SMOTEFirst, "smote-before-split", false,
		"apply --smote to the whole table, which leaks and flatters the scores")
	flags.StringVar(&job.Test, "test", "", "train on all of the first file, and classify the rows of this `FILE`")
	flags.StringVar(&job.Out, "out", "", "with --test, write predictions.csv to `DIR`")
	flags.IntVar(&job.Calendar.Days, "days", 0,
		"cut the table into `N` days, and compare a frozen model with one retrained each night")
	flags.Float64Var(&job.Calendar.Labelled, "labelled", 0.05,
		"with --days, the `SHARE` of rows after day 1 whose labels arrive")
	flags.Float64Var(&job.Calendar.Growth, "growth", 0, "with --days, grow every value by this `SHARE` a day")
	flags.BoolVar(&job.Calendar.Shuffle, "shuffle", false,
		"with --days, deal the rows out at random, not in the file's order")
}

var evaluateAdvice = map[evaluate.Remedy]string{
	evaluate.FewerFolds:      "lower --folds",
	evaluate.FewerDays:       "lower --days",
	evaluate.ShuffleRows:     "if the file is sorted by class, add --shuffle",
	evaluate.OtherSMOTESizes: "correct --smote",
	evaluate.OtherThinShares: "correct --thin",
}

func (f *evaluateFlags) run(cmd *cobra.Command, args []string) error {
	if err := cmp.Or(f.checkModes(cmd), f.applySpec(cmd)); err != nil {
		return err
	}
	f.job.Path = args[0]
	f.job.Say = func(line string) { cmd.PrintErrln(line) }
	f.job.Progress = console.Steps
	outcome, err := f.job.Run(cmd.Context())
	if remediable, ok := errors.AsType[*evaluate.RemediableError](err); ok {
		err = fmt.Errorf("%w; %s", err, evaluateAdvice[remediable.Remedy])
	}
	switch {
	case errors.As(err, new(evaluate.SettingsError)):
		return usageError{err}
	case errors.Is(err, evaluate.ErrNoLabels):
		return usagef("%v: add --out DIR for the predictions", err)
	case err != nil:
		return err
	case wantsJSON(cmd):
		return printJSON(cmd, outcome)
	}
	return outcome.WriteText(cmd.OutOrStdout())
}

func (f *evaluateFlags) checkModes(cmd *cobra.Command) error {
	c, p := f.job.Calendar, f.job.Protocol
	switch {
	case len(f.specs.maps) > 0:
		return usagef("evaluate reads the table's own columns: use --label, --group and --ignore, not --map")
	case p.Folds < 2:
		return usagef("--folds must be at least 2")
	case p.Bags == 0 || p.Degree == 0 || p.Budget == 0:
		return usagef("--bags, --degree and --budget cannot be 0")
	case f.job.Out != "" && f.job.Test == "":
		return usagef("--out holds the predictions for --test FILE: give both")
	case f.job.SMOTEFirst && p.SMOTE == nil:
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

// applySpec lays the flags that were given over the spec's classifier, if there is one.
func (f *evaluateFlags) applySpec(cmd *cobra.Command) error {
	c := &f.job.Protocol.Classifier
	if f.specs.given() {
		s, err := f.specs.load()
		if err != nil {
			return err
		}
		isClassifier := func(g *spec.Segmentation) bool { return g.Method == spec.MethodClassifier }
		i := slices.IndexFunc(s.Segmentations, isClassifier)
		if i < 0 {
			return usagef("%s has no classifier to take settings from: leave out the spec", s.Name)
		}
		typed := *c
		*c = s.Segmentations[i].Classifier
		c.Learner = flagOr(cmd, "learner", typed.Learner, c.Learner)
		c.Goal = flagOr(cmd, "goal", typed.Goal, c.Goal)
		c.Bags = flagOr(cmd, "bags", typed.Bags, c.Bags)
		c.Degree = flagOr(cmd, "degree", typed.Degree, c.Degree)
		c.Budget = flagOr(cmd, "budget", typed.Budget, c.Budget)
		f.job.Protocol.Seed = flagOr(cmd, "seed", f.job.Protocol.Seed, s.Seed)
	}
	c.Costs = flagOr(cmd, "cost", spec.Costs{Missed: f.costs}, c.Costs)
	c.RecallFloor = flagOr(cmd, "recall-floor", f.floors, c.RecallFloor)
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
