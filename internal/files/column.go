package files

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"shoal/internal/scalar"
)

// Column is one column of a Table.
type Column struct {
	Name  string
	table *Table
	text  []byte
	ends  []int
}

func (c *Column) start(row int) int {
	if row == 0 {
		return 0
	}
	return c.ends[row-1]
}

func (c *Column) cell(row int) []byte { return c.text[c.start(row):c.ends[row]] }

// Text returns a cell, without the spaces around it.
func (c *Column) Text(row int) string { return scalar.View(c.cell(row)) }

var missingCells = []string{"", "?", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "NULL", "null", `\N`}

// Missing reports whether a cell is empty or holds a usual word for no value, such as NA.
func (c *Column) Missing(row int) bool { return slices.Contains(missingCells, c.Text(row)) }

// ErrNotNumeric is wrapped by the error for a column that is mostly not numbers.
var ErrNotNumeric = errors.New("is not numeric")

// Numbers returns the column's numbers, with NaN where one is missing. A column of text fails with ErrNotNumeric.
// A stray text among numbers, or a second currency, fails with another error. Callers should report that,
// and not take it as a reason to leave the column out.
func (c *Column) Numbers() ([]float64, error) {
	numbers := make([]float64, len(c.ends))
	var good, bad, firstBad int
	var currency []byte
	for row := range numbers {
		amount := scalar.Amount{Digits: c.cell(row)}
		n, ok := scalar.Number(amount.Digits)
		if !ok || c.table.Decimal != 0 {
			amount = scalar.CutAmount(amount.Digits)
			n, ok = amount.Value(c.table.Decimal)
		}
		if ok && currency == nil {
			currency = amount.Currency
		}
		if ok && (amount.Currency == nil || bytes.Equal(amount.Currency, currency)) {
			numbers[row] = n
			good++
			continue
		}
		numbers[row] = math.NaN()
		if c.Missing(row) {
			continue
		}
		if bad == 0 {
			firstBad = row
		}
		bad++
		if _, withComma := amount.Value(','); ok || withComma { // a number, though not one that can be used
			good += 2
		}
	}
	switch {
	case good <= bad:
		return nil, fmt.Errorf("%s: column %q %w", c.table.Name, c.Name, ErrNotNumeric)
	case bad > 0:
		return nil, fmt.Errorf("%s:%d: column %q holds %.60q among its numbers; write it as a plain number such as "+
			"1234.5, in one currency, or ignore the column", c.table.Name, c.table.Lines[firstBad], c.Name, c.Text(firstBad))
	}
	return numbers, nil
}
