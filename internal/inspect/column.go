package inspect

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/scalar"
)

// column is what a sample says of one column.
type column struct {
	path, name string // in the file, and as a field
	kind       string
	optional   bool
	distinct   int
	// layouts fit all of a time's values. There are none if it needs none, and several if the sample does not settle it.
	layouts []string
	isID    bool
}

var (
	timeLike     = regexp.MustCompile(`(^|_)(at|ts|on|when|day)$|time|date|created|updated`)
	wordBoundary = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`)
	notInName    = regexp.MustCompile(`[^\p{L}\p{N}]+`)
	dayLayouts   = []string{"DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "DD-MM-YYYY", "MM-DD-YYYY", "DD/MM/YY", "MM/DD/YY", "DD.MM.YY"}
	// reserved names mean something else in an expression or in YAML.
	reserved = strings.Fields("in not and or nil null true false let if else matches contains")
)

func fieldName(path string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(wordBoundary.ReplaceAllString(path, "${1}_$2")), "_"), "_")
	if name == "" || !unicode.IsLetter([]rune(name)[0]) || slices.Contains(reserved, name) {
		return "field_" + name
	}
	return name
}

func profile(source *files.Column, path string, rows int, decimal byte) *column {
	c := &column{path: path, name: fieldName(path), kind: spec.TypeText, distinct: distinct(source, rows), isID: idLike.MatchString(path)}
	var values [][]byte
	for row := range rows {
		if !source.Missing(row) {
			values = append(values, []byte(source.Text(row)))
		}
	}
	c.optional = len(values) < rows
	// A few bad values are for `check` to report, and do not change a column's type.
	most := func(fits func([]byte) bool) bool {
		misfits := len(slices.DeleteFunc(slices.Clone(values), fits))
		return len(values) > 0 && misfits*50 <= len(values)
	}
	isNumber := func(text []byte) bool {
		_, plain := scalar.Number(text)
		_, localised := scalar.Localised(text, decimal)
		return plain || localised && decimal != 0
	}
	isRecent := func(text []byte) bool {
		at, ok := scalar.Time(text, time.UTC)
		return ok && at > 5*365*scalar.Day && at < 130*365*scalar.Day
	}
	isPadded := func(text []byte) bool { return len(text) > 1 && (text[0] == '0' || text[0] == '+') && text[1]-'0' <= 9 }
	switch numeric := most(isNumber); {
	case numeric && timeLike.MatchString(c.name) && most(isRecent):
		c.kind = spec.TypeTime
	case numeric && !c.isID && !slices.ContainsFunc(values, isPadded):
		c.kind = spec.TypeNumber
	case numeric:
		c.isID = true
	case most(func(text []byte) bool { _, ok := scalar.Time(text, time.UTC); return ok }):
		c.kind = spec.TypeTime
	case most(func(text []byte) bool { _, ok := scalar.Bool(text); return ok && len(text) > 1 }):
		c.kind = spec.TypeBool
	default:
		for _, pattern := range dayLayouts {
			layout, _ := scalar.NewLayout(pattern, 0, time.UTC) // they are all valid
			fits := func(text []byte) bool { _, ok := layout.Time(text); return ok }
			if len(values) > 0 && fits(values[0]) && most(fits) {
				c.kind, c.layouts = spec.TypeTime, append(c.layouts, pattern)
			}
		}
	}
	return c
}
