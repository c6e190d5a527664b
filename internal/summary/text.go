package summary

import (
	"strconv"
	"strings"
	"unicode"

	"shoal/internal/codec"
	"shoal/stages/describe"
)

// Text makes users' text safe for a terminal. Control and direction characters are written as Go escapes.
func Text(text string) string {
	var out strings.Builder
	for _, r := range text {
		// Persian and emoji need the joiners, which move nothing.
		if unicode.IsGraphic(r) || r == '\u200c' || r == '\u200d' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// short cuts a name that would swamp its line.
func short(name string) string {
	const longest = 100
	if runes := []rune(name); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return name
}

// list joins the first few elements and counts the rest.
func list(elements []string, most int) string {
	if len(elements) <= most {
		return strings.Join(elements, ", ")
	}
	return strings.Join(elements[:most], ", ") + " and " + codec.Count(len(elements)-most) + " more"
}

func plural[T int | int32 | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return codec.Count(n) + " " + noun
}

const unknown = "n/a"

type float interface{ ~float32 | ~float64 }

func amount[T float](x T) string {
	if !describe.Number(x).Defined() {
		return unknown
	}
	return codec.Amount(float64(x))
}

func fixed[T float](x T, decimals int, unit string) string {
	if !describe.Number(x).Defined() {
		return unknown
	}
	return strconv.FormatFloat(float64(x), 'f', decimals, 64) + unit
}

func score[T float](x T) string { return fixed(x, 2, "") }

func lift(x describe.Number) string { return fixed(x, 1, "×") }

// percent never rounds a part to none or to all.
func percent[T float](share T) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1:
		return ">99.9%"
	case share > 0 && share < 0.0995 || share > 0.99 && share < 1:
		return fixed(100*share, 1, "%")
	}
	return fixed(100*share, 0, "%")
}
