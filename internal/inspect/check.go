// Package inspect looks at a sample file: to show how a spec decodes it, or to draft a spec for it.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/formula"
)

const shownRecords = 5

// Finding is how one file decodes.
type Finding struct {
	File string `json:"file"`
	files.Counts
	// First and Last bound the event times of the records that are used.
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Records []Record  `json:"records"`
	Rejects []*Group  `json:"rejects"`
	Hints   []string  `json:"hints"`

	spec *spec.Spec
}

// Record is one of a file's first records. A missing value is nil.
type Record struct {
	Source  string         `json:"source"`
	Line    int            `json:"line"`
	Removed bool           `json:"removed,omitempty"`
	Fields  map[string]any `json:"fields"`
}

// Group is the rejects with one cause in one field, and the first of them.
type Group struct {
	Cause  string `json:"cause"`
	Field  string `json:"field,omitempty"`
	Count  int    `json:"count"`
	Line   int    `json:"line"`
	Detail string `json:"detail"`
}

// gathered is what is kept of one chunk.
type gathered struct {
	records     []Record
	first, last int64
	timed       bool
}

// Check decodes a whole file. If most records are rejected, it returns both the finding and an error.
func Check(ctx context.Context, s *spec.Spec, input files.Input) (*Finding, error) {
	variables := make([][]formula.Variable, len(s.Sources))
	for _, i := range input.Sources {
		source, err := decode.Compile(s, s.Sources[i])
		if err != nil {
			return nil, err
		}
		variables[i] = source.Variables()
	}
	f := &Finding{File: input.Path, Records: []Record{}, Rejects: []*Group{}, spec: s}
	var err error
	f.Counts, err = files.Decode(ctx, files.Job{Spec: s, Inputs: []files.Input{input}, Progress: true}, func(g *gathered, e files.Event) {
		if len(g.records) < shownRecords {
			g.records = append(g.records, describe(s, variables[e.Source], e))
		}
		if !e.Removed && !g.timed {
			g.first, g.last, g.timed = e.Time, e.Time, true
		} else if !e.Removed {
			g.first, g.last = min(g.first, e.Time), max(g.last, e.Time)
		}
	}, func(g *gathered, rejected []files.Rejected) error {
		f.add(*g, rejected)
		*g = gathered{}
		return nil
	})
	if err != nil && !errors.Is(err, files.ErrMostRejected) {
		return nil, err
	}
	slices.SortStableFunc(f.Rejects, func(a, b *Group) int { return b.Count - a.Count })
	f.Hints = hints(s, input, f.Counts)
	return f, err
}

func describe(s *spec.Spec, variables []formula.Variable, e files.Event) Record {
	source := s.Sources[e.Source]
	r := Record{Source: source.Name, Line: e.Line, Removed: e.Removed, Fields: map[string]any{}}
	if e.Removed {
		r.Fields[source.User], r.Fields[source.ID] = string(e.User), string(e.ID)
		return r
	}
	for i, variable := range variables {
		switch v := e.Env.Values[i]; {
		case variable.Type == formula.Text && len(v.Text) > 0:
			r.Fields[variable.Name] = string(v.Text)
		case variable.Type == formula.Text || math.IsNaN(v.Number):
			r.Fields[variable.Name] = nil
		case variable.Type == formula.Time:
			r.Fields[variable.Name] = time.UnixMicro(int64(v.Number)).In(s.Location()).Format(time.RFC3339Nano)
		case variable.Type == formula.Bool:
			r.Fields[variable.Name] = v.Number == 1
		default:
			r.Fields[variable.Name] = v.Number
		}
	}
	return r
}

func (f *Finding) add(g gathered, rejected []files.Rejected) {
	f.Records = append(f.Records, g.records[:min(len(g.records), shownRecords-len(f.Records))]...)
	if first := time.UnixMicro(g.first).UTC(); g.timed && (f.First.IsZero() || first.Before(f.First)) {
		f.First = first
	}
	if last := time.UnixMicro(g.last).UTC(); g.timed && last.After(f.Last) {
		f.Last = last
	}
	for _, r := range rejected {
		i := slices.IndexFunc(f.Rejects, func(g *Group) bool { return g.Cause == r.Cause && g.Field == r.Field })
		if i < 0 {
			i, f.Rejects = len(f.Rejects), append(f.Rejects, &Group{Cause: r.Cause, Field: r.Field, Line: r.Line, Detail: r.Detail})
		}
		f.Rejects[i].Count++
	}
}

// Write prints the finding for a person.
func (f *Finding) Write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s: %d used, %d filtered, %d skipped, %d rejected\n", f.File, f.Used, f.Filtered, f.Skipped, f.Rejected)
	if !f.First.IsZero() {
		fmt.Fprintf(table, "Times run from %s to %s\n", f.First.Format(time.RFC3339), f.Last.Format(time.RFC3339))
	}
	for _, source := range f.spec.Sources {
		f.writeRecords(table, source)
	}
	if len(f.Rejects) > 0 {
		fmt.Fprintln(table, "\nRejected\tcause\tfirst example")
	}
	for _, g := range f.Rejects {
		fmt.Fprintf(table, "%d\t%s\tline %d: %s\n", g.Count, g.Cause, g.Line, g.Detail)
	}
	for _, hint := range f.Hints {
		fmt.Fprintf(table, "\nHint: %s\n", hint)
	}
	return table.Flush()
}

// writeRecords gives each record a column, as there are few of them and may be many fields.
func (f *Finding) writeRecords(w io.Writer, source *spec.Source) {
	records := slices.DeleteFunc(slices.Clone(f.Records), func(r Record) bool { return r.Source != source.Name })
	if len(records) == 0 {
		return
	}
	row := func(name string, cell func(Record) string) {
		cells := []string{name}
		for _, r := range records {
			cells = append(cells, cell(r))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("\n"+source.Name, func(r Record) string {
		if r.Removed {
			return fmt.Sprintf("line %d (removal)", r.Line)
		}
		return fmt.Sprintf("line %d", r.Line)
	})
	roles := map[string]string{source.User: " (user)", source.Time: " (time)", source.ID: " (id)", source.Updated: " (updated)"}
	for _, field := range source.Fields {
		row("  "+field.Name+roles[field.Name], func(r Record) string {
			switch value := r.Fields[field.Name].(type) {
			case nil:
				return "-"
			case float64:
				return fmt.Sprintf("%.15g", value)
			default:
				return strings.Trim(fmt.Sprintf("%.32q", fmt.Sprint(value)), `"`)
			}
		})
	}
}
