package files

import (
	"math"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"shoal/internal/scalar"
)

// A workbook stores a date as a number, and only the cell's format tells them apart. The library's streaming reader
// gives a cell's shown text but not its format, so each format is replaced by one that shows what it means.
const (
	plainFormat   = "General"
	dateFormat    = `"date"`
	clockFormat   = `"clock"`
	elapsedFormat = `"elapsed"`
)

// Built-in formats have numbers in place of codes (ECMA-376, part 1, 18.8.30).
var (
	builtInDates = []int{14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 73,
		74, 77, 81}
	builtInClocks  = []int{18, 19, 20, 21, 32, 33, 45, 47, 55, 56, 75, 76, 78, 80}
	builtInElapsed = []int{46, 79}
)

// showMeanings replaces the formats of an open workbook, in memory only.
func showMeanings(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if book.Styles.NumFmts != nil {
		for _, custom := range book.Styles.NumFmts.NumFmt {
			codes[custom.NumFmtID] = custom.FormatCode
		}
	}
	ids := map[string]*int{plainFormat: nil}
	for i, style := range slices.Clone(book.Styles.CellXfs.Xf) {
		if style.NumFmtID == nil {
			continue
		}
		code := formatMeaning(*style.NumFmtID, codes[*style.NumFmtID])
		if _, exists := ids[code]; !exists {
			added, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			if err != nil {
				return err
			}
			ids[code] = book.Styles.CellXfs.Xf[added].NumFmtID
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = ids[code]
	}
	return nil
}

// formatMeaning keeps a format such as 00000, which gives an id its leading zeros.
func formatMeaning(id int, code string) string {
	switch {
	case len(code) > 1 && strings.Trim(code, "0") == "":
		return code
	case code != "":
		return codeMeaning(code)
	case slices.Contains(builtInDates, id):
		return dateFormat
	case slices.Contains(builtInClocks, id):
		return clockFormat
	case slices.Contains(builtInElapsed, id):
		return elapsedFormat
	}
	return plainFormat
}

func codeMeaning(code string) string {
	parser := nfp.NumberFormatParser()
	var letters string
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			switch token.TType {
			case nfp.TokenTypeElapsedDateTimes:
				return elapsedFormat
			case nfp.TokenTypeDateTimes:
				letters += strings.ToLower(token.TValue)
			}
		}
	}
	switch {
	case letters == "":
		return plainFormat
	case strings.ContainsAny(letters, "hs") && !strings.ContainsAny(letters, "yd"):
		return clockFormat
	}
	return dateFormat
}

// cellText keeps a number's full precision, and takes from how it is shown only what it means.
// epoch is the workbook's day 0, in days since 1970.
func cellText(stored, shown string, epoch int64) string {
	if stored == shown {
		return stored
	}
	const lastDay, longestClock = 3e6, 366
	days, isNumber := scalar.Number([]byte(stored))
	micros := int64(math.Round(days*86_400_000)) * 1000
	switch meaning := `"` + strings.TrimPrefix(shown, "-") + `"`; {
	case strings.TrimLeft(shown, "0") == stored, shown == "TRUE", shown == "FALSE":
		return shown
	case !isNumber || math.Abs(days) > lastDay:
	case meaning == elapsedFormat, meaning == clockFormat && days < longestClock:
		return string(scalar.AppendClock(nil, micros))
	case meaning == dateFormat, meaning == clockFormat:
		return string(scalar.AppendWall(nil, epoch*scalar.Day+micros))
	}
	return stored
}
