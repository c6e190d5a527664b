package evaluate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"shoal/internal/files"
	"shoal/internal/results"
	"shoal/stages/classify"
)

// Job evaluates a classifier on one table. It cross-validates, unless it has a Test table or a Calendar.
type Job struct {
	Path     string
	Roles    Roles
	Protocol Protocol
	Calendar Calendar
	// SMOTEFirst applies the protocol's SMOTE to the whole table, which leaks and flatters the scores.
	SMOTEFirst bool
	// Test is a table to classify after training on all of Path. Its predictions go to the directory Out, if any.
	Test, Out string
	// Say is given each line about the input and output, as it arises.
	Say func(line string)
	// Progress returns the function to call after each of a number of steps, or nil.
	Progress func(name string, steps int) func()
}

// Outcome is a Result or a History.
type Outcome interface{ WriteText(io.Writer) error }

// SettingsError says that a protocol's settings do not suit the table's classes.
type SettingsError struct{ error }

// Unwrap returns the cause.
func (e SettingsError) Unwrap() error { return e.error }

// ErrNoLabels says that a job would show nothing, as its test table cannot be scored and it has no Out.
var ErrNoLabels = errors.New("lacks labels to score")

// Run reads the tables, and fits and scores the models.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	layout, examples, err := j.read()
	if err != nil {
		return nil, err
	}
	if j.SMOTEFirst {
		examples = SMOTE(examples, j.Protocol.SMOTE, j.Protocol.Seed)
		j.Protocol.SMOTE = nil
	}
	var outcome Outcome
	switch {
	case j.Test != "":
		return j.predict(layout, examples)
	case j.Calendar.Days > 0:
		j.Protocol.Step = j.Progress("days", j.Calendar.Days-1)
		outcome, err = DayByDay(ctx, examples, j.Protocol, j.Calendar)
	default:
		j.Protocol.Step = j.Progress("folds", j.Protocol.Folds)
		outcome, err = CrossValidate(ctx, examples, j.Protocol)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Path, err)
	}
	return outcome, nil
}

// read also gives the protocol the table's classes.
func (j *Job) read() (layout *Layout, examples classify.Examples, err error) {
	table, err := files.ReadTable(j.Path)
	if err != nil {
		return nil, examples, err
	}
	layout, err = NewLayout(table, j.Roles)
	if err != nil {
		return nil, examples, err
	}
	examples, err = layout.Training(table)
	if err != nil {
		return nil, examples, err
	}
	notes, err := j.Protocol.TakeClasses(examples)
	if err != nil {
		return nil, examples, fmt.Errorf("%s: %w", table.Name, err)
	}
	if err := j.Protocol.Check(); err != nil {
		return nil, examples, SettingsError{err}
	}
	j.Say(fmt.Sprintf("%s: %d rows, %d features, %d classes",
		table.Name, examples.Len(), layout.Features(), len(j.Protocol.Classes)))
	for _, note := range notes {
		j.Say(note)
	}
	if len(layout.LeftOut) > 0 {
		j.Say(fmt.Sprintf("left out columns that are empty or like ids: %q", layout.LeftOut))
	}
	return layout, examples, nil
}

func (j *Job) predict(layout *Layout, examples classify.Examples) (Outcome, error) {
	table, err := files.ReadTable(j.Test)
	if err != nil {
		return nil, err
	}
	test, err := layout.Testing(table)
	if err != nil {
		return nil, err
	}
	if test.Labels == nil && j.Out == "" {
		return nil, fmt.Errorf("%s %w", table.Name, ErrNoLabels)
	}
	model, err := Train(examples, j.Protocol)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Path, err)
	}
	labels, result := Test(model, test, j.Protocol)
	if j.Out == "" {
		return result, nil
	}
	return result, j.writePredictions(labels, model.Classes, model.ProbabilitiesOf(test.Table))
}

func (j *Job) writePredictions(labels, classes []string, probabilities [][]float64) error {
	out, err := results.Create(j.Out, results.CSV)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := out.Predictions(labels, classes, probabilities); err != nil {
		return err
	}
	written, err := out.Commit(j.Path, j.Test)
	if err != nil {
		return err
	}
	j.Say("wrote " + strings.Join(written, ", "))
	return nil
}
