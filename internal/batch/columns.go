package batch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"shoal/internal/files"
	"shoal/internal/tabular"
	"shoal/stages/feature"
)

// LeftOut is a column that is not a feature.
type LeftOut struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
}

const looksLikeID = "looks like an id; --keep uses it"

// chooseColumns takes every numeric column that is not an id or ignored.
func (t *table) chooseColumns(file *files.Table, user *files.Column, job TableJob, tally *Tally) error {
	ignored, err := columnsNamed(file, job.Ignore)
	if err != nil {
		return err
	}
	if model := job.Model.Model(tableSegmentation); model != nil && model.Parts[0].Space != nil {
		for _, field := range model.Parts[0].Space.Fields {
			if field.Kind == feature.Number {
				job.Keep = append(slices.Clip(job.Keep), field.Feature)
			}
		}
	}
	kept, err := columnsNamed(file, job.Keep)
	if err != nil {
		return err
	}
	for _, column := range file.Columns {
		if column == user {
			continue
		}
		numbers, reason, err := readColumn(column, ignored[column], kept[column])
		if err != nil {
			return err
		}
		switch {
		case reason != "":
			tally.LeftOut = append(tally.LeftOut, LeftOut{column.Name, reason})
		case !kept[column] && tabular.KindOf(column, numbers) == tabular.Code:
			t.codes = append(t.codes, codeTexts(numbers))
			tally.Categories = append(tally.Categories, column.Name)
		default:
			t.columns = append(t.columns, numbers)
			tally.Columns = append(tally.Columns, column.Name)
		}
	}
	if len(t.columns)+len(t.codes) == 0 {
		return fmt.Errorf("%s has no numeric column to cluster on, having left out %.300s; "+
			"for events give --spec or --preset",
			file.Name, tally.leftOut())
	}
	return nil
}

// codeTexts writes each code in one way, so that 1 and 1.0 are the same category.
func codeTexts(numbers []float64) []string {
	texts := make([]string, len(numbers))
	for row, x := range numbers {
		if !math.IsNaN(x) {
			texts[row] = strconv.FormatInt(int64(x), 10)
		}
	}
	return texts
}

func columnsNamed(file *files.Table, names []string) (map[*files.Column]bool, error) {
	columns := map[*files.Column]bool{}
	for _, name := range names {
		column, err := file.Column(name)
		if err != nil {
			return nil, err
		}
		columns[column] = true
	}
	return columns, nil
}

// readColumn returns a column's numbers, or the reason to leave it out.
func readColumn(column *files.Column, ignored, kept bool) (numbers []float64, reason string, err error) {
	switch {
	case ignored:
		return nil, "ignored", nil
	case column.Name == "" || column.Name == "user":
		return nil, "an index or id; rename it to use it", nil
	}
	numbers, err = column.Numbers()
	switch {
	case kept:
		return numbers, "", err
	case errors.Is(err, files.ErrNotNumeric):
		return nil, "not numeric", nil
	case tabular.KindOf(column, numbers) == tabular.ID:
		return nil, looksLikeID, nil
	}
	return numbers, "", err
}
