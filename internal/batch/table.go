package batch

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/files"
	"shoal/internal/num"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/wire"
	"shoal/stages/assign"
	"shoal/stages/decode"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/survey"
)

// tableSegmentation names the one segmentation of a table.
const tableSegmentation = "segments"

// TableJob is a file with one row for each user, and no spec.
type TableJob struct {
	Path string
	// User is the column of ids. With none, users are numbered from 1.
	User string
	// Ignore lists columns to leave out, and Keep those to use although they look like ids.
	Ignore, Keep []string
	K            spec.K
	Scale        string
	Seed         uint64
	Model        *assign.Set
	Out          *results.Directory
}

// table is a population in the order of its file.
type table struct {
	ids     []string
	rows    []int // of the file's table, for each user
	columns [][]float64
	codes   [][]string
}

// Table clusters a file's rows on its numeric columns.
func Table(ctx context.Context, job TableJob) (*Run, error) {
	file, err := files.ReadTable(job.Path)
	if err != nil {
		return nil, err
	}
	var user *files.Column
	if job.User != "" {
		user, err = file.Column(job.User)
		if err != nil {
			return nil, err
		}
	}
	t, tally := &table{}, Tally{}
	if err := t.chooseColumns(file, user, job, &tally); err != nil {
		return nil, err
	}
	if err := t.readUsers(file, user, job.Out, &tally); err != nil {
		return nil, err
	}

	g := &spec.Segmentation{Name: tableSegmentation, Features: tally.Columns, K: job.K, Scale: job.Scale}
	// A code may be an outcome, such as churn, so codes shape the segments only where nothing else can.
	g.Profile = tally.Categories
	if len(g.Features) == 0 {
		g.Features, g.Profile = tally.Categories, nil
	}
	if err := g.Check(slices.Concat(tally.Columns, tally.Categories), nil); err != nil {
		return nil, err
	}
	var schema feature.Schema
	for i, name := range tally.Columns {
		schema = append(schema, feature.Column{Name: name, Kind: feature.Number, Index: i})
	}
	for i, name := range tally.Categories {
		schema = append(schema, feature.Column{Name: name, Kind: feature.Text, Index: i})
	}
	s := &spec.Spec{Name: file.Name, Seed: job.Seed, Segmentations: []*spec.Segmentation{g}}
	r, err := newRun(s, schema, job.Model)
	if err != nil {
		return nil, err
	}
	r.users, r.Tally, r.survey.Sample = t, tally, t.sample(job.Seed)
	if r.learner != nil {
		out := r.learner.Refit(r.survey.Sample.Users, nil, r.at)
		r.Set, r.Notes = out.Set, out.Notes
	}
	return r, ctx.Err()
}

// readUsers rejects the rows that have no id, and fails on one that repeats an id.
func (t *table) readUsers(file *files.Table, user *files.Column, out *results.Directory, tally *Tally) error {
	var rejected []files.Rejected
	lines := map[string]int{}
	for row, line := range file.Lines {
		id := strconv.Itoa(row + 1)
		if user != nil {
			id = user.Text(row)
			if id == "" || strings.EqualFold(id, "null") {
				reject := &decode.Reject{Cause: decode.NoUser, Detail: user.Name + " is empty"}
				rejected = append(rejected, files.Rejected{File: file.Name, Line: line, Reject: reject})
				continue
			}
			if first, repeated := lines[id]; repeated {
				return fmt.Errorf("%s:%d: user %.60q is also on line %d; with no spec a file has one row for each user, "+
					"so for events give --spec or --preset", file.Name, line, id, first)
			}
			lines[id] = line
		}
		t.ids, t.rows = append(t.ids, id), append(t.rows, row)
	}
	tally.Used, tally.Rejected = int64(len(t.ids)), int64(len(rejected))
	if tally.Rejected > tally.Used {
		return fmt.Errorf("%s: %w (%d of %d), as %s is empty; give --map user= another column",
			file.Name, files.ErrMostRejected, tally.Rejected, file.Rows(), user.Name)
	}
	reject, err := rejecter(out)
	if err != nil {
		return err
	}
	return reject(rejected)
}

func (t *table) sample(seed uint64) survey.Sample {
	var users []feature.User
	for _, i := range num.Sample(len(t.ids), fold.SampleUsers, seed) {
		user := feature.User{ID: t.ids[i]}
		t.read(&user.Values, i)
		users = append(users, user)
	}
	slices.SortFunc(users, func(a, b feature.User) int { return strings.Compare(a.ID, b.ID) })
	sample := survey.Sample{Users: users, Rows: len(users)}
	for range users {
		sample.Segments = append(sample.Segments, make([]assign.ID, 1))
	}
	return sample
}

func (t *table) arrange(context.Context) (int, error) { return len(t.ids), nil }

// read overwrites values with a user's.
func (t *table) read(values *feature.Values, user int) {
	values.Active = true
	values.Numbers = slices.Grow(values.Numbers[:0], len(t.columns))
	for _, column := range t.columns {
		values.Numbers = append(values.Numbers, column[t.rows[user]])
	}
	values.Texts = values.Texts[:0]
	for _, column := range t.codes {
		values.Texts = append(values.Texts, column[t.rows[user]])
	}
}

func (t *table) newReader() reader {
	values := &feature.Values{Active: true}
	return func(from, to int, visit func(member)) error {
		for i := from; i < to; i++ {
			t.read(values, i)
			visit(member{id: wire.View(t.ids[i]), values: values})
		}
		return nil
	}
}
