// Package draft writes a first spec for a sample of records.
//
// It gives each column a type (column.go), and then looks for the roles, from the values as much as from the names
// (words.go): the user, the time, the order or the event that a record belongs to, the amounts, and the statuses that
// void a record. A number is summed only if something shows that it is a measure. Where the sample leaves a choice
// open, the draft says so in a comment, with the evidence and the line to change.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"shoal/internal/files"
	"shoal/internal/spec"
)

// sampleBytes is how much of a file a draft is made from.
const sampleBytes = 32 << 20

// Options overrule a draft's guesses.
type Options struct {
	// User and Time name columns.
	User, Time string
	// Topic and Format are for a sample of a topic.
	Topic, Format string
}

// Draft is a spec to start from.
type Draft struct {
	YAML string `json:"yaml"`
	// Questions are the choices that the sample leaves open. Each is also a comment in the YAML.
	Questions []string `json:"questions"`
}

// NoRoleError says that no column can be the user, or the time.
type NoRoleError struct {
	Sample, Role string
	Columns      []string
}

func (e *NoRoleError) Error() string {
	return fmt.Sprintf("%s: no column looks like the %s among %.500s", e.Sample, e.Role, strings.Join(e.Columns, ", "))
}

// drafter holds what has been decided so far.
type drafter struct {
	table   *files.Table
	options Options
	rows    int
	columns []*column

	encoding string
	debezium bool
	// hasSchemas says that the records are Kafka Connect's, and declare their own types.
	hasSchemas bool
	each       string

	user, time *column
	// id identifies an event, and order groups the records that are the lines of one order.
	id, order, updated *column
	// keepsOneLine says that id is an order's, so that only one of the order's lines is kept.
	keepsOneLine bool
	// amount is money, and is multiplied by quantity if that is not nil.
	amount, quantity *column
	measures         []*column
	conditions       []condition
	// isRefund is the condition that a record pays money back, or empty.
	isRefund string
	// isDebit says that what the user spent is written as a negative number.
	isDebit bool

	// questions are by the key that they are about.
	questions map[string][]string
}

// FromFile drafts a spec for a file.
func FromFile(path string, options Options) (Draft, error) {
	settings := &spec.Source{}
	table, err := files.SampleTable(path, settings, sampleBytes)
	if path != files.Stdin && (errors.Is(err, files.ErrEncoding) || err == nil && misencoded(table) != "") {
		settings.Encoding = usualEncoding
		table, err = files.SampleTable(path, settings, sampleBytes)
	}
	if err != nil {
		return Draft{}, err
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return fromTable(table, stem, settings.Encoding, options)
}

// FromTopic drafts a spec for a sample of a topic.
func FromTopic(table *files.Table, options Options) (Draft, error) {
	return fromTable(table, options.Topic, "", options)
}

var notInPipelineName = regexp.MustCompile(`[^a-z0-9]+`)

func fromTable(table *files.Table, stem, encoding string, options Options) (Draft, error) {
	d := &drafter{table: table, options: options, rows: table.Rows(), encoding: encoding, questions: map[string][]string{}}
	d.askAboutEncoding()
	d.profileColumns()
	if err := d.findTime(); err != nil {
		return Draft{}, err
	}
	if err := d.findUser(); err != nil {
		return Draft{}, err
	}
	d.findAmount()
	if err := d.findIDs(); err != nil {
		return Draft{}, err
	}
	d.findMeasures()
	d.findSigns()
	d.findConditions()
	name := fmt.Sprintf("%.60s", notInPipelineName.ReplaceAllString(strings.ToLower(stem), "-"))
	return d.write(cmp.Or(strings.Trim(name, "-"), "events")), nil
}

func (d *drafter) ask(key, format string, args ...any) {
	d.questions[key] = append(d.questions[key], fmt.Sprintf(format, args...))
}

// stated returns the column that an option names.
func (d *drafter) stated(path string) (*column, error) {
	for _, c := range d.columns {
		if strings.EqualFold(c.path, path) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%s has no column %q%s", d.table.Name, path, spec.Hint(path, d.paths()))
}

func (d *drafter) paths() []string {
	paths := make([]string, len(d.columns))
	for i, c := range d.columns {
		paths[i] = c.path
	}
	return paths
}

// candidate is a column and how well it fits a role.
type candidate struct {
	*column
	score float64
}

// rank returns the columns that have no role yet and a score above zero: the best first, and then in their order.
func (d *drafter) rank(score func(*column) float64) []candidate {
	var ranked []candidate
	for _, c := range d.columns {
		if c.filled == 0 || c.hasRole {
			continue
		}
		if s := score(c); s > 0 {
			ranked = append(ranked, candidate{c, s})
		}
	}
	slices.SortStableFunc(ranked, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return ranked
}

// take gives a column a role.
func take(c *column) *column {
	c.hasRole, c.isRead = true, true
	return c
}

// listed describes the first few of some columns, for a question.
func listed(columns []candidate, describe func(*column) string) string {
	const most = 5
	var parts []string
	for _, c := range columns[:min(len(columns), most)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", c.title(), describe(c.column)))
	}
	return strings.Join(parts, ", ")
}

func points(condition bool, worth float64) float64 {
	if condition {
		return worth
	}
	return 0
}
