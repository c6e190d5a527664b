// Package aggregate turns events into rows and rows into features. A spec compiles once into
// a Plan; after that, packing, folding and deriving allocate nothing.
package aggregate

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

// An event names its source in one byte.
const maxSources = 256

// Plan is the compiled form of a spec's sources and features. It is immutable.
type Plan struct {
	spec     *spec.Spec
	zone     *time.Location
	sources  []*source
	groups   []*group
	views    []*view
	formulas []derived
	schema   feature.Schema
	widths   [3]int // the number of features of each kind
	labels   []labelCell
}

// source holds what the router computes from a record: each distinct expression once.
type source struct {
	decoder    *decode.Source
	conditions expressions
	tester     *formula.Conditions
	numbers    expressions
	texts      expressions
	splits     []string // what separates the values of each text, if anything
	groups     []*group
	versioned  bool
	labelling  bool // feeds a classifier's label
	activity   bool // feeds anything else
}

// group is the cells that share buckets: one bucket for each period and each value of `by`.
type group struct {
	index  int
	source *source
	unit   unit
	keep   int32 // periods in the longest window
	by     int   // index of the source's text, or none
	cells  []cell
	types  []slotType
	blank  []float64

	// These spare a wide bucket's loops the cells that they have nothing to do with.
	always, unsummed []cell   // those with no condition; those that do not just add up
	when             [][]cell // by condition
	summed, texts    []int    // slots
}

// view is the features that read one window of one group.
type view struct {
	group    *group
	periods  int32
	readings []reading
	activity []*group // whose periods per_period divides by
}

// reading says how one feature comes out of a window's merged bucket.
type reading struct {
	feature *spec.Feature
	op      *Operation
	column  feature.Column
	cell    cell
	weight  cell // of a mean
}

type labelCell struct {
	group *group
	at    int
}

// Compile checks a spec's sources and features, and plans their computation.
func Compile(s *spec.Spec) (*Plan, error) {
	if len(s.Sources) > maxSources {
		return nil, s.Errorf("sources", "a pipeline may have at most %d sources", maxSources)
	}
	p := &Plan{spec: s, zone: s.Location(), schema: make(feature.Schema, len(s.Features))}
	for _, described := range s.Sources {
		decoder, err := decode.Compile(s, described)
		if err != nil {
			return nil, err
		}
		src := &source{decoder: decoder, versioned: described.ID != ""}
		for _, f := range s.Features {
			if f.Op != "" && f.Source == described.Name {
				src.labelling = src.labelling || p.isLabel(f)
				src.activity = src.activity || !p.isLabel(f)
			}
		}
		p.sources = append(p.sources, src)
	}
	for i, f := range s.Features {
		if f.Op != "" {
			if err := p.planAggregate(i, f); err != nil {
				return nil, err
			}
		}
	}
	for _, src := range p.sources {
		src.tester = formula.NewConditions(src.conditions.programs)
	}
	for _, g := range p.groups {
		g.sortCells()
	}
	return p, p.planFormulas()
}

func (p *Plan) isLabel(f *spec.Feature) bool {
	return f.Op == spec.Last && slices.ContainsFunc(p.spec.Segmentations, func(s *spec.Segmentation) bool { return s.Label == f.Name })
}

// Spec returns what the plan was compiled from.
func (p *Plan) Spec() *spec.Spec { return p.spec }

// Schema lists the features.
func (p *Plan) Schema() feature.Schema { return p.schema }

// Source returns the compiled decoding of the spec's i-th source.
func (p *Plan) Source(i int) *decode.Source { return p.sources[i].decoder }

// Fingerprint is equal for two plans when each can read the other's events and rows.
func (p *Plan) Fingerprint() uint64 {
	digest := xxhash.New()
	_ = json.NewEncoder(digest).Encode([]any{p.spec.Sources, p.spec.Features, p.zone.String()}) // a Spec always marshals
	for _, src := range p.sources {
		_, _ = fmt.Fprint(digest, src.labelling, src.activity)
	}
	return digest.Sum64()
}

func (p *Plan) addColumn(index int, kind feature.Kind) feature.Column {
	p.schema[index] = feature.Column{Name: p.spec.Features[index].Name, Kind: kind, Index: p.widths[kind]}
	p.widths[kind]++
	return p.schema[index]
}

func (p *Plan) groupFor(src *source, u unit, periods int32, by int) *group {
	i := slices.IndexFunc(src.groups, func(g *group) bool { return g.unit == u && g.by == by })
	if i < 0 {
		i = len(src.groups)
		g := &group{index: len(p.groups), source: src, unit: u, by: by}
		src.groups, p.groups = append(src.groups, g), append(p.groups, g)
	}
	g := src.groups[i]
	g.keep = max(g.keep, periods)
	return g
}

func (p *Plan) viewFor(g *group, periods int32) *view {
	i := slices.IndexFunc(p.views, func(v *view) bool { return v.group == g && v.periods == periods })
	if i < 0 {
		i, p.views = len(p.views), append(p.views, &view{group: g, periods: periods})
	}
	return p.views[i]
}

// share returns the group's cell that accumulates as c does, adding it if there is none.
func (g *group) share(c cell) cell {
	for _, held := range g.cells {
		if c.at = held.at; c == held {
			return held
		}
	}
	c.at = len(g.types)
	g.cells = append(g.cells, c)
	for _, t := range slotsOf[c.kind] {
		g.types, g.blank = append(g.types, t), append(g.blank, t.blank())
	}
	return c
}

func (g *group) sortCells() {
	g.when = make([][]cell, (len(g.source.conditions.programs)+7)/8*8)
	for _, c := range g.cells {
		if c.where == none {
			g.always = append(g.always, c)
		} else {
			g.when[c.where] = append(g.when[c.where], c)
		}
		if c.kind == counting || c.kind == seen || c.kind == summing {
			g.summed = append(g.summed, c.at)
		} else if c.state == nil {
			g.unsummed = append(g.unsummed, c)
		}
		if c.kind == firstText || c.kind == lastText {
			g.texts = append(g.texts, c.at+1)
		}
	}
}

type expressions struct {
	written  []string
	programs []*formula.Program
}

func (e *expressions) share(written string, program *formula.Program) int {
	if i := slices.Index(e.written, written); i >= 0 {
		return i
	}
	e.written, e.programs = append(e.written, written), append(e.programs, program)
	return len(e.written) - 1
}

// OnlyLabels reports whether the spec's i-th source feeds a classifier's label and nothing else.
func (p *Plan) OnlyLabels(i int) bool { return p.sources[i].labelling && !p.sources[i].activity }
