package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

const noValue = -1

// column is what a sample says of one column.
type column struct {
	path, name string // in the records, and as a field
	// isUnnamed says that the name was made up, and so suggests nothing.
	isUnnamed bool
	// list is the path of the list whose entries hold the column. The values are then those of the first entry.
	list string

	values []value // the different ones, in the order in which they first come
	rows   []int32 // each row's index into values, or noValue
	filled int
	// missing are the spellings of no value that the column has.
	missing []string

	typed
	hasRole, isRead bool
}

type value struct {
	text   string
	count  int
	number float64 // NaN if it is none
}

var (
	changedRow = regexp.MustCompile(`^(payload\.)?after\.`)
	entryKey   = regexp.MustCompile(`\[key=.*\]\.key$|\[name=.*\]\.name$`)
	listEntry  = regexp.MustCompile(`^(.*?)\.(\d+)(\.|$)(.*)`)
)

// usualEncoding is what a spreadsheet in western Europe or the Americas saves.
const usualEncoding = "windows-1252"

// misencoded returns the first text of a table that is not UTF-8.
func misencoded(table *files.Table) string {
	return firstText(table, func(text string) bool { return !table.JSON && !utf8.ValidString(text) })
}

func firstText(table *files.Table, wanted func(string) bool) string {
	for _, c := range table.Columns {
		if wanted(c.Name) {
			return c.Name
		}
		for row := range table.Rows() {
			if wanted(c.Text(row)) {
				return c.Text(row)
			}
		}
	}
	return ""
}

func (d *drafter) askAboutEncoding() {
	if d.encoding != "" {
		example := firstText(d.table, func(text string) bool { return len(text) > utf8.RuneCountInString(text) })
		d.ask("encoding", "The file is not UTF-8. In this encoding it reads %s. If that looks wrong, name another.",
			quoted(example))
	}
}

func (d *drafter) profileColumns() {
	header := d.table.Header()
	has := func(path string) bool { return d.table.JSON && slices.Contains(header, path) }
	d.debezium = (has("op") || has("payload.op")) && slices.ContainsFunc(header, changedRow.MatchString)
	d.hasSchemas = has("schema.type") && has("schema.fields.0.field")
	names := map[string]bool{}
	for _, name := range reserved {
		names[name] = true
	}
	for _, source := range d.table.Columns {
		c := d.newColumn(source.Name)
		if c == nil {
			continue
		}
		c.read(source, d.rows)
		c.findType(d.table.Decimal)
		for stem, n := c.name, 1; names[c.name]; n++ {
			c.name = stem + strconv.Itoa(n)
		}
		names[c.name] = true
		d.columns = append(d.columns, c)
	}
}

// newColumn returns nil for a column that no field should read.
func (d *drafter) newColumn(path string) *column {
	switch {
	case strings.HasPrefix(path, "$key.schema."):
		return nil
	case decode.IsMetadata(path):
		path = strings.Replace(path, "$key.payload", "$key", 1)
	case d.debezium && !changedRow.MatchString(path), d.hasSchemas && !strings.HasPrefix(path, "payload."):
		return nil
	case d.debezium:
		path = changedRow.ReplaceAllString(path, "")
	case d.hasSchemas:
		path = strings.TrimPrefix(path, "payload.")
	}
	c := &column{path: path, isUnnamed: d.table.Headless}
	if entry := listEntry.FindStringSubmatch(path); entry != nil && d.table.JSON {
		list, index, within := entry[1], entry[2], entry[4]
		if index != "0" || within == "" || listEntry.MatchString(within) {
			return nil
		}
		c.list, c.path = list, list+"[*]."+within
	}
	if path == "" || entryKey.MatchString(path) {
		return nil
	}
	c.name = fieldName(c.path)
	return c
}

func (c *column) read(source *files.Column, rows int) {
	indexes := map[string]int32{}
	c.rows = make([]int32, rows)
	for row := range rows {
		text := source.Text(row)
		if source.Missing(row) {
			c.rows[row] = noValue
			if text != "" && !slices.Contains(c.missing, text) {
				c.missing = append(c.missing, text)
			}
			continue
		}
		index, seen := indexes[text]
		if !seen {
			index = int32(len(c.values))
			indexes[text] = index
			c.values = append(c.values, value{text: text})
		}
		c.values[index].count++
		c.rows[row] = index
		c.filled++
	}
}

// dropValue makes one of the values a spelling of no value.
func (c *column) dropValue(text string) {
	index := int32(slices.IndexFunc(c.values, func(v value) bool { return v.text == text }))
	c.filled -= c.values[index].count
	c.values = slices.Delete(c.values, int(index), int(index)+1)
	c.missing = append(c.missing, text)
	for row, held := range c.rows {
		if held == index {
			c.rows[row] = noValue
		} else if held > index {
			c.rows[row]--
		}
	}
}

// says reports whether the column's name has one of some words.
func (c *column) says(words *regexp.Regexp) bool { return !c.isUnnamed && words.MatchString(c.name) }

func (c *column) distinct() int { return len(c.values) }

func (c *column) isUnique() bool { return c.distinct() == c.filled }

func (c *column) hasGaps() bool { return c.filled < len(c.rows) }

func (c *column) coverage() float64 { return float64(c.filled) / float64(len(c.rows)) }

// isLabel reports whether the column can name things: it holds text, or whole numbers.
func (c *column) isLabel() bool {
	return c.kind == spec.TypeText || c.kind == spec.TypeIP || c.kind == spec.TypeNumber && c.isWhole
}

// isCode reports whether the column's numbers only name or number things, so that their sum means nothing.
func (c *column) isCode() bool {
	countsThings := strings.Contains(c.name, "number_of") || strings.HasPrefix(c.name, "num_")
	return c.isPadded || c.says(idWords) && !countsThings || c.says(codeWords) && c.isWhole
}

// commonest returns the values, the most frequent first.
func (c *column) commonest() []value {
	return slices.SortedStableFunc(slices.Values(c.values), func(a, b value) int { return cmp.Compare(b.count, a.count) })
}

func (c *column) title() string { return yamlText(c.path) }

func (c *column) spread() string {
	return fmt.Sprintf("%d values in %d records, such as %s", c.distinct(), c.filled, quoted(c.values[0].text))
}

// tally lists the commonest values with their counts.
func (c *column) tally() string {
	const most = 8
	var parts []string
	for _, v := range c.commonest()[:min(c.distinct(), most)] {
		parts = append(parts, fmt.Sprintf("%s (%d)", quoted(v.text), v.count))
	}
	if c.distinct() > most {
		parts = append(parts, fmt.Sprintf("%d others", c.distinct()-most))
	}
	return strings.Join(parts, ", ")
}

func quoted(text string) string { return strconv.Quote(fmt.Sprintf("%.40s", text)) }

// repeats counts the rows whose value an earlier row has too, and how many of them differ from it in another column.
// A gap in the other column is no difference.
func (c *column) repeats(other *column) (compared, different int) {
	first := slices.Repeat([]int32{noValue}, c.distinct())
	for row, index := range c.rows {
		switch {
		case index == noValue || other.rows[row] == noValue:
		case first[index] == noValue:
			first[index] = other.rows[row]
		case first[index] == other.rows[row]:
			compared++
		default:
			compared++
			different++
		}
	}
	return compared, different
}

// determines reports whether rows that agree in this column nearly always agree in another.
func (c *column) determines(other *column) bool {
	compared, different := c.repeats(other)
	return different*20 <= compared
}
