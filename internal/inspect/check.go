// Package inspect shows how a spec decodes a file or the latest records of a topic. It counts what became of the
// records, and hints at what is valid but probably not meant.
package inspect

import (
	"context"
	"errors"
	"math"
	"strings"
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
	Summary
	// Rejects is Causes, under the name that `check --json` has for them.
	Rejects []*Cause `json:"rejects"`

	spec *spec.Spec
	unit string // what a record's Line counts
}

// Record is one of a file's first records. A missing value is nil.
type Record struct {
	Source  string         `json:"source"`
	Line    int            `json:"line"`
	Removed bool           `json:"removed,omitempty"`
	Fields  map[string]any `json:"fields"`
}

// gathered is what is kept of one chunk.
type gathered struct {
	records     []Record
	first, last int64
	timed       bool
}

// gatherer shows the first events and the span of their times.
type gatherer struct {
	spec      *spec.Spec
	variables [][]formula.Variable // by source
}

func newGatherer(s *spec.Spec) (gatherer, error) {
	g := gatherer{spec: s}
	for _, described := range s.Sources {
		source, err := decode.Compile(s, described)
		if err != nil {
			return g, err
		}
		g.variables = append(g.variables, source.Variables())
	}
	return g, nil
}

func (g gatherer) visit(into *gathered, e files.Event) {
	if len(into.records) < shownRecords {
		into.records = append(into.records, describe(g.spec, g.variables[e.Source], e))
	}
	switch {
	case e.Removed || e.Time == 0:
	case into.timed:
		into.first, into.last = min(into.first, e.Time), max(into.last, e.Time)
	default:
		into.first, into.last, into.timed = e.Time, e.Time, true
	}
}

// Check decodes some files whole, as one job, so that it sees where they overlap. The hints about all of them are in
// the last finding. If most of a file's records are rejected, it returns both the findings and an error.
func Check(ctx context.Context, s *spec.Spec, inputs []files.Input, remap Remap) ([]*Finding, error) {
	g, err := newGatherer(s)
	if err != nil {
		return nil, err
	}
	watcher := NewWatcher(s, remap)
	findings := []*Finding{}
	var failure error
	var replaced int64
	for i, input := range inputs {
		f := &Finding{File: input.Path, Records: []Record{}, spec: s, unit: "line"}
		job := files.Job{Spec: s, Inputs: []files.Input{input}, Progress: true, Observe: watcher.Observe}
		f.Counts, err = files.Decode(ctx, job, g.visit, func(chunk *gathered, _ []files.Rejected) error {
			f.add(*chunk)
			*chunk = gathered{}
			return nil
		})
		if err != nil && !errors.Is(err, files.ErrMostRejected) {
			return nil, err
		}
		failure = errors.Join(failure, err)
		summary := watcher.Summary()
		watcher.causes = []*Cause{}
		summary.Replaced, replaced = summary.Replaced-replaced, summary.Replaced
		if i < len(inputs)-1 {
			summary.Hints = []string{}
		}
		f.summarise(summary)
		findings = append(findings, f)
	}
	return findings, failure
}

func (f *Finding) summarise(summary Summary) {
	f.Summary, f.Rejects = summary, summary.Causes
	f.Used -= summary.Replaced
}

func describe(s *spec.Spec, variables []formula.Variable, e files.Event) Record {
	source := s.Sources[e.Source]
	r := Record{Source: source.Name, Line: e.Line, Removed: e.Removed, Fields: map[string]any{}}
	if e.Removed {
		r.Fields[source.User], r.Fields[source.ID] = string(e.User), string(e.ID)
		delete(r.Fields, "")
		return r
	}
	for i, variable := range variables {
		switch v := e.Env.Values[i]; {
		case variable.Type == formula.Text && len(v.Text) > 0:
			r.Fields[variable.Name] = strings.ReplaceAll(string(v.Text), decode.ListSeparator, ", ")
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

func (f *Finding) add(g gathered) {
	f.Records = append(f.Records, g.records[:min(len(g.records), shownRecords-len(f.Records))]...)
	if first := time.UnixMicro(g.first).UTC(); g.timed && (f.First.IsZero() || first.Before(f.First)) {
		f.First = first
	}
	if last := time.UnixMicro(g.last).UTC(); g.timed && last.After(f.Last) {
		f.Last = last
	}
}
