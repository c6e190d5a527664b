// Package codec writes single values as text: JSON strings, CSV cells and numbers, exactly for programs and
// rounded for people. Its Append functions do not allocate for plain ASCII.
package codec

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// AppendJSON appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSON(dst []byte, text string) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' || b >= utf8.RuneSelf {
			quoted, _ := json.Marshal(text) // a string always marshals
			return append(dst, quoted...)
		}
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

// AppendNumber appends the fewest digits that read back as x, which must be finite.
// As in JavaScript, only sizes under 1e-6 or from 1e21 get an exponent.
func AppendNumber(dst []byte, x float64) []byte {
	size := math.Abs(x)
	switch {
	case size < 1<<53 && x == math.Trunc(x):
		return strconv.AppendInt(dst, int64(x), 10)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

// AppendQuoted appends text between the quotes of RFC 4180.
func AppendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	dst = append(dst, strings.ReplaceAll(text, `"`, `""`)...)
	return append(dst, '"')
}

// AppendCSV appends a cell, behind an apostrophe if a spreadsheet would run it.
func AppendCSV(dst []byte, text string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	for i := range len(text) {
		if needsQuotes[text[i]] {
			return AppendQuoted(dst, text)
		}
	}
	return append(dst, text...)
}

// needsQuotes has semicolons and tabs too, since some spreadsheets start a new cell at them.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

func isFormula(text string) bool {
	text = strings.TrimLeft(text, " ")
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r', '\n':
		return true
	case '+', '-':
		_, err := strconv.ParseFloat(text, 64)
		return err != nil || strings.Trim(text, "+-.0123456789eE") != ""
	}
	return false
}
