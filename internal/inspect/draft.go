package inspect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/files"
	"shoal/internal/spec"
)

// Bounds on what a draft proposes.
const (
	draftedSums     = 4
	draftedProfiles = 4
	maxCategories   = 50
)

var (
	userLike = regexp.MustCompile(`user|customer|client|guest|member|account|subscriber|msisdn|visitor|player|buyer|shopper|patient|caller|sender`)
	// measureLike columns come first among the numbers that are summed.
	measureLike = regexp.MustCompile(`amount|revenue|total|price|value|spend|charge|cost|sales|quantity|bytes|duration|seconds`)
	notPipeline = regexp.MustCompile(`[^a-z0-9]+`)
	plainYAML   = regexp.MustCompile(`^[\p{L}_][\p{L}\p{N}_./-]*$`)
	listItem    = regexp.MustCompile(`\.\d+(\.|$)`)
)

type draft struct {
	strings.Builder
	table          *files.Table
	columns        []*column // all but the user, the time and the id
	user, time, id *column
	debezium       bool
}

// Draft writes a spec for the file at path. It guesses the user's and the time's columns where they are "".
func Draft(path, user, time string) (string, error) {
	table, err := files.SampleTable(path, &spec.Source{}, 1<<20)
	if err != nil {
		return "", err
	}
	if table.Headless {
		return "", fmt.Errorf("%s has no header, so its columns have no names to draft from; add one, or write the spec with `columns`", table.Name)
	}
	d := &draft{table: table, debezium: isChangeEvent(table)}
	d.profileColumns()
	if d.time, err = d.take("time", time, isTime); err != nil {
		return "", err
	}
	if d.user, err = d.take("user", user, isNamedUser, d.isRepeatedID); err != nil {
		return "", err
	}
	if d.debezium {
		if d.id, err = d.take("id", "", func(c *column) bool { return c.name == "id" }, func(c *column) bool { return c.isID }); err != nil {
			return "", fmt.Errorf("%s: no column looks like the table's key; write the spec by hand, with `envelope: debezium` and `id`", table.Name)
		}
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	name := cmp.Or(strings.Trim(fmt.Sprintf("%.60s", notPipeline.ReplaceAllString(strings.ToLower(stem), "-")), "-"), "events")
	fmt.Fprintf(d, "# Drafted from %d records. Check each guess, then try it: shoal check --spec SPEC FILE\nname: %s\n", table.Rows(), yamlText(name))
	d.writeSource(yamlText(name))
	d.writeFeatures()
	return d.String(), nil
}

func (d *draft) profileColumns() {
	names := map[string]bool{"user": true, "time": true}
	for _, source := range d.table.Columns {
		path := source.Name
		if d.debezium {
			path = changedRow.ReplaceAllString(path, "")
		}
		if path == "" || d.debezium && path == source.Name || d.table.JSON && listItem.MatchString(path) {
			continue
		}
		c := profile(source, path, d.table.Rows(), d.table.Decimal)
		for names[c.name] {
			c.name += "_"
		}
		names[c.name], d.columns = true, append(d.columns, c)
	}
}

func isTime(c *column) bool { return c.kind == spec.TypeTime }

func isNamedUser(c *column) bool {
	return userLike.MatchString(c.name) && (c.isID || strings.Trim(userLike.ReplaceAllString(c.name, ""), "_") == "")
}

func (d *draft) isRepeatedID(c *column) bool { return c.isID && c.distinct < d.table.Rows() }

// take removes and returns the column that is stated, or else the first to pass the earliest of some tests, preferring one with no gaps.
func (d *draft) take(role, stated string, tests ...func(*column) bool) (*column, error) {
	var paths []string
	for _, c := range d.columns {
		paths = append(paths, c.path)
	}
	i := slices.IndexFunc(paths, func(path string) bool { return strings.EqualFold(path, stated) })
	if stated != "" && i < 0 {
		return nil, fmt.Errorf("%s has no column %q%s", d.table.Name, stated, spec.Hint(stated, paths))
	}
	for _, test := range tests {
		if i < 0 {
			i = slices.IndexFunc(d.columns, func(c *column) bool { return test(c) && (!c.optional || role != "time") })
		}
		if i < 0 {
			i = slices.IndexFunc(d.columns, test)
		}
	}
	if i < 0 {
		return nil, fmt.Errorf("%s: no column looks like the %s; name it with --map %[2]s=COLUMN. The columns are %.500s", d.table.Name, role, strings.Join(paths, ", "))
	}
	taken := d.columns[i]
	d.columns = slices.Delete(d.columns, i, i+1)
	return taken, nil
}

func yamlText(text string) string {
	if plainYAML.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// writeField writes a field, in its short form if options has only one entry.
func (d *draft) writeField(indent, key string, c *column, options []string) {
	comment := ""
	if len(c.layouts) == 1 {
		options = append(options, "layout: "+c.layouts[0])
	} else if len(c.layouts) > 1 {
		comment = " # the sample does not settle the layout: add " + "`layout: " + strings.Join(c.layouts, "` or `layout: ") + "`"
	}
	value := "{" + strings.Join(options, ", ") + "}"
	if len(options) == 1 && len(c.layouts) == 0 {
		_, value, _ = strings.Cut(options[0], ": ")
	}
	fmt.Fprintf(d, "%s%s: %s%s\n", indent, key, value, comment)
}

func (d *draft) writeSource(name string) {
	fmt.Fprintf(d, "sources:\n  %s:\n    topic: %[1]s\n", name)
	d.writeField("    ", "user", d.user, []string{"from: " + yamlText(d.user.path)})
	d.writeField("    ", "time", d.time, []string{"from: " + yamlText(d.time.path)})
	if d.debezium {
		fmt.Fprintf(d, "    envelope: debezium\n    id: %s\n", yamlText(d.id.path))
	}
	if d.table.Decimal != 0 {
		fmt.Fprintf(d, "    decimal: \"%c\"\n", d.table.Decimal)
	}
	d.WriteString("    fields:\n")
	for _, c := range d.columns[:min(len(d.columns), 200)] {
		options := []string{"type: " + c.kind}
		if c.name != c.path {
			options = append(options, "from: "+yamlText(c.path))
		}
		if c.optional {
			options = append(options, "optional: true")
		}
		d.writeField("      ", c.name, c, options)
	}
}

func (d *draft) writeFeatures() {
	d.WriteString("features:\n  events: {op: count}\n  recency: {op: days_since_last}\n  tenure: {op: days_since_first}\n")
	clustered, profiled := []string{"events", "recency"}, []string{"tenure"}
	columns := slices.Clone(d.columns[:min(len(d.columns), 200)])
	rank := func(c *column) int { return -min(len(measureLike.FindString(c.name)), 1) }
	slices.SortStableFunc(columns, func(a, b *column) int { return rank(a) - rank(b) })
	sums, categories := 0, 0
	for _, c := range columns {
		switch {
		case c.kind == spec.TypeNumber && sums < draftedSums:
			fmt.Fprintf(d, "  total_%s: {op: sum, of: %[1]s}\n  mean_%[1]s: {op: mean, of: %[1]s}\n", c.name)
			clustered, profiled, sums = append(clustered, "total_"+c.name), append(profiled, "mean_"+c.name), sums+1
		case c.kind == spec.TypeText && !c.isID && c.distinct > 1 && c.distinct <= maxCategories && categories < draftedProfiles:
			fmt.Fprintf(d, "  by_%s: {op: count, by: %[1]s}\n", c.name)
			profiled, categories = append(profiled, "by_"+c.name), categories+1
		}
	}
	fmt.Fprintf(d, "segmentations:\n  behaviour:\n    method: kmeans\n    features: [%s]\n    profile: [%s]\n    k: auto\n", strings.Join(clustered, ", "), strings.Join(profiled, ", "))
}
