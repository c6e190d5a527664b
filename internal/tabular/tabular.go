// Package tabular tells what a table's numeric column holds when no spec says: amounts, codes or ids.
package tabular

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"shoal/internal/files"
)

// Kind is what a column's numbers stand for.
type Kind int

const (
	// Amount is a quantity, of which more means more.
	Amount Kind = iota
	// Code is a category that is written as a number, such as a status, a flag or an outcome.
	Code
	// ID tells rows or users apart, and says nothing about them.
	ID
)

// maxCodes is the most values that a column of codes may have.
const maxCodes = 32

// These match a column's name once it is in lower case, with a space between words.
var (
	idName = regexp.MustCompile(`(^| )(id|uuid|guid|msisdn|imsi|imei)$` +
		`|(^| )(ip|ipv4|addr|address)( (numeric|num|number|int|integer|long))?$` +
		`|^(index|key|row|user|zip|zip ?code|postcode|phone|phone ?number|unnamed \d+)$` +
		`|^(user|customer|client|account|member|guest) ?(id|no|number)$`)
	codeName = regexp.MustCompile(`(^| )(status|state|type|kind|code|category|group|plan|tariff|region|country|city` +
		`|channel|gender|sex|class|cluster|segment|label|target|outcome)$`)

	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	notAWord  = regexp.MustCompile(`[^\pL\pN]+`)
)

func words(name string) string {
	spaced := notAWord.ReplaceAllString(camelHump.ReplaceAllString(name, "$1 $2"), " ")
	return strings.ToLower(strings.TrimSpace(spaced))
}

// KindOf judges a column by its name and its numbers, which are NaN where missing, or nil if some are unreadable.
func KindOf(column *files.Column, numbers []float64) Kind {
	name := words(column.Name)
	if idName.MatchString(name) || numbers != nil && numbersRows(column, numbers) {
		return ID
	}
	values := map[float64]bool{}
	for _, x := range numbers {
		if math.IsNaN(x) {
			continue
		}
		values[x] = true
		if x != math.Trunc(x) || len(values) > maxCodes {
			return Amount
		}
	}
	isFlag := len(values) == 2 && values[1] && (values[0] || values[2] || values[-1])
	if isFlag || len(values) > 1 && codeName.MatchString(name) {
		return Code
	}
	return Amount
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
