package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Bounds on what a draft writes.
const (
	maxProfiles     = 4
	maxCategories   = 50
	maxUnreadFields = 60
	commentWidth    = 110
)

// writer builds the YAML, and puts each question above the line that it is about.
type writer struct {
	text      strings.Builder
	questions map[string][]string
	asked     []string
}

func (w *writer) line(depth int, format string, args ...any) {
	fmt.Fprintf(&w.text, "%s%s\n", strings.Repeat("  ", depth), fmt.Sprintf(format, args...))
}

func (w *writer) comment(depth int, text string) {
	line := "#"
	for word := range strings.FieldsSeq(text) {
		if 2*depth+len(line)+len(word) >= commentWidth && line != "#" {
			w.line(depth, "%s", line)
			line = "#  "
		}
		line += " " + word
	}
	w.line(depth, "%s", line)
}

// entry writes a key's questions, and then the key unless it has no value.
func (w *writer) entry(depth int, key, value string) {
	for _, question := range w.questions[key] {
		w.comment(depth, "CHECK: "+question)
		w.asked = append(w.asked, question)
	}
	delete(w.questions, key)
	if value != "" {
		w.line(depth, "%s: %s", key, value)
	}
}

var plainYAML = regexp.MustCompile(`^[\p{L}_$][\p{L}\p{N}_./-]*$`)

func yamlText(text string) string {
	if plainYAML.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func yamlList(texts []string) string {
	written := make([]string, len(texts))
	for i, text := range texts {
		written[i] = yamlText(text)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func (d *drafter) write(name string) Draft {
	w := &writer{questions: d.questions, asked: []string{}}
	features := d.chooseFeatures()
	sample := fmt.Sprintf("%d records", d.rows)
	if d.table.Partial {
		sample = "the first " + sample
	}
	w.comment(0, "Drafted from "+sample+". Answer each comment that starts with CHECK, then try it with `shoal check`.")
	w.line(0, "name: %s\nsources:\n  %[1]s:", yamlText(name))
	d.writeSource(w, name)
	w.line(0, "features:")
	w.entry(1, "features", "")
	var clustered, profiled []string
	for _, f := range features {
		w.entry(1, f.name, f.definition)
		if f.isClustered {
			clustered = append(clustered, f.name)
		} else {
			profiled = append(profiled, f.name)
		}
	}
	w.line(0, "segmentations:\n  behaviour:\n    method: kmeans")
	w.line(2, "features: %s\n    profile: %s\n    k: auto", yamlList(clustered), yamlList(profiled))
	return Draft{YAML: w.text.String(), Questions: w.asked}
}

func (d *drafter) writeSource(w *writer, name string) {
	if d.options.Topic != "" {
		name = d.options.Topic
	}
	w.entry(2, "topic", yamlText(name))
	if d.options.Format != spec.FormatJSON {
		w.entry(2, "format", d.options.Format)
	}
	w.entry(2, "encoding", d.encoding)
	if d.table.Headless {
		w.entry(2, "columns", yamlList(d.table.Header())+" # the file has no header")
	}
	if d.debezium {
		w.entry(2, "envelope", spec.Debezium)
	}
	if d.table.Decimal != 0 {
		w.entry(2, "decimal", strconv.Quote(string(d.table.Decimal)))
	}
	w.entry(2, "decimal", "")
	if d.each != "" {
		w.entry(2, "each", yamlText(d.each))
	}
	d.writeRoles(w)
	var conditions []string
	for _, c := range d.conditions {
		conditions = append(conditions, c.expression)
	}
	where := strings.Join(conditions, " and ")
	if strings.ContainsAny(where, ":#") {
		where = strconv.Quote(where)
	}
	w.entry(2, "where", where)
	d.writeFields(w)
}

func (d *drafter) writeRoles(w *writer) {
	for _, role := range []struct {
		key    string
		column *column
	}{{"user", d.user}, {"time", d.time}, {"id", d.id}, {"updated", d.updated}} {
		c := role.column
		if c == nil {
			continue
		}
		isID := c == d.user || c == d.id
		if isID {
			c.typed = typed{kind: spec.TypeText}
		}
		options := append([]string{"from: " + yamlText(d.pathOf(c))}, c.options(isID)...)
		if c.hasGaps() && c != d.time && !d.debezium {
			options = append(options, "optional: true")
		}
		value := shortest(options)
		if c == d.user && c.hasGaps() && !d.debezium {
			value += fmt.Sprintf(" # %d records have no user, and are left out", d.rows-c.filled)
		}
		w.entry(2, role.key, value)
	}
}

// pathOf keeps a path outside the entries of `each` from being taken for theirs.
func (d *drafter) pathOf(c *column) string {
	if d.each != "" && c.list == "" && !d.debezium && !decode.IsMetadata(c.path) {
		return "$." + c.path
	}
	return c.path
}

// expressionLike is a path that a role would take for an expression, unless it is given as `from`.
var expressionLike = regexp.MustCompile(`[?+(]|\\"`)

// shortest writes a field with one option as that option's value.
func shortest(options []string) string {
	if _, value, _ := strings.Cut(options[0], ": "); len(options) == 1 && !expressionLike.MatchString(value) {
		return value
	}
	return "{" + strings.Join(options, ", ") + "}"
}

// options are those that the column's values need.
func (c *column) options(isID bool) (options []string) {
	if len(c.layouts) == 1 {
		options = append(options, "layout: "+c.layouts[0])
	}
	if c.since != "" {
		options = append(options, "since: "+c.since)
	}
	if c.kind == spec.TypeNumber && c.currencies != nil {
		options = append(options, "currency: "+strconv.Quote(c.currencies[0]))
	}
	if c.scale != "" {
		options = append(options, "scale: "+c.scale)
	}
	missing := slices.DeleteFunc(slices.Clone(c.missing), func(text string) bool {
		isNull := slices.Contains([]string{"NULL", "null", `\N`}, text)
		isText := c.kind == spec.TypeText && !isID
		return isNull && !isText || isText && text == "NA" // which is also Namibia
	})
	if len(missing) > 0 {
		options = append(options, "missing: "+yamlList(missing))
	}
	return options
}

// writeFields leaves the columns that nothing reads as comments, so that a bad value in one costs no record.
func (d *drafter) writeFields(w *writer) {
	var unread []*column
	w.line(2, "fields:")
	for _, c := range d.columns {
		switch {
		case slices.Contains([]*column{d.user, d.time, d.id, d.updated}, c):
		case c.isRead:
			w.entry(3, c.name, d.field(c))
		case c.filled > 0:
			unread = append(unread, c)
		}
	}
	for _, c := range unread[:min(len(unread), maxUnreadFields)] {
		w.line(3, "# %s: %s", c.name, d.field(c))
	}
}

func (d *drafter) field(c *column) string {
	if c == d.order || c.kind == spec.TypeNumber && c.isCode() && c != d.amount && (c.isWhole || c.says(idWords)) {
		c.kind = spec.TypeText
	}
	options := []string{"type: " + c.kind}
	if path := d.pathOf(c); path != c.name {
		options = append(options, "from: "+yamlText(path))
	}
	options = append(options, c.options(false)...)
	// Beyond the sample, only the amount is worth rejecting a record for.
	if isNeeded := c == d.amount || c == d.quantity; c.hasGaps() || !isNeeded {
		options = append(options, "optional: true")
	}
	return shortest(options)
}
