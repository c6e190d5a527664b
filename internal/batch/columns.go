package batch

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"shoal/internal/files"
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
		job.Keep = slices.Concat(job.Keep, model.Parts[0].Space.Features())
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
		if reason != "" {
			tally.LeftOut = append(tally.LeftOut, LeftOut{column.Name, reason})
		} else {
			t.columns, tally.Columns = append(t.columns, numbers), append(tally.Columns, column.Name)
		}
	}
	if len(t.columns) == 0 {
		return fmt.Errorf("%s has no numeric column to cluster on, having left out %.300s; for events give --spec or --preset", file.Name, tally.leftOut())
	}
	return nil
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

var idName = regexp.MustCompile(`(?i:(^|[^\pL\pN])(id|uuid|guid|msisdn|imsi|imei)$|^(index|key|row|user|zip|zip.?code|postcode|phone|phone.?number|unnamed: \d+|(user|customer|client|account|member|guest).?(id|no|number))$)|\p{Ll}I[dD]$`)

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
	case idName.MatchString(column.Name), err == nil && numbersRows(column, numbers):
		return nil, looksLikeID, nil
	}
	return numbers, "", err
}

// numbersRows reports whether a column's values are all different and whole, and either have no gaps,
// or are long and of one length, as account and phone numbers are.
func numbersRows(column *files.Column, numbers []float64) bool {
	const leastRows, leastDigits = 10, 9
	width := len(column.Text(0))
	for row, x := range numbers {
		text := column.Text(row)
		if x != math.Trunc(x) || strings.Contains(text, ".") {
			return false
		}
		if len(text) != width {
			width = 0
		}
	}
	gapless := slices.Max(numbers)-slices.Min(numbers) == float64(len(numbers)-1)
	if len(numbers) < leastRows || !gapless && width < leastDigits {
		return false
	}
	seen := make(map[string]bool, len(numbers))
	for row := range numbers {
		if seen[column.Text(row)] {
			return false
		}
		seen[column.Text(row)] = true
	}
	return true
}
