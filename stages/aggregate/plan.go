// Package aggregate turns events into rows and rows into features. A spec compiles once into
// a Plan; after that, packing, folding and deriving allocate nothing.
//
// A row holds a bucket of cells for each period and each value of `by`, and for a source with `id` the winning
// version of each event. What can grow without bound is in paged tables, so that an event costs the same however long
// its user's history is. Every cell combines commutatively, so the order of arrival cannot matter.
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
	states   []*State

	outcomes                []Outcome
	predictions             []Prediction
	formulasReadPredictions bool

	// tables counts a row's paged tables: one for each group with `by` or an archive,
	// and one for each versioned source.
	tables int
}

// source holds what the router computes from a record: each distinct expression once.
type source struct {
	index      int
	decoder    *decode.Source
	conditions expressions
	tester     *formula.Conditions
	numbers    expressions
	texts      expressions
	splits     []string // what separates the values of each text, if anything
	groups     []*group
	targets    int    // its groups and their cells, which an event's mask has a bit for
	noCells    []byte // the mask with no bit set

	versioned bool // has `id`, or is a profile
	profile   bool
	listed    bool // has `each`
	dated     bool // its `updated` is a time
	labelling bool // feeds a classifier's label
	activity  bool // feeds anything else
	timekeeps bool // its events show that time has passed
}

// view is the features that read one window of one group.
type view struct {
	group    *group
	periods  int32
	readings []*reading
	activity []*group // whose periods per_period divides by
}

// reading says how one feature comes out of a window's merged bucket.
type reading struct {
	feature *spec.Feature
	op      *Operation
	column  feature.Column
	cell    *cell
	weight  *cell // of a mean
}

type labelCell struct {
	group *group
	cell  *cell
}

// Compile checks a spec's sources and features, and plans their computation.
func Compile(s *spec.Spec) (*Plan, error) {
	p := &Plan{spec: s, zone: s.Location(), schema: make(feature.Schema, len(s.Features))}
	if err := p.planSources(); err != nil {
		return nil, err
	}
	for i, f := range s.Features {
		if f.Op == "" {
			continue
		}
		if err := p.planAggregate(i, f); err != nil {
			return nil, err
		}
	}
	for _, src := range p.sources {
		src.tester = formula.NewConditions(src.conditions.programs)
		if src.versioned {
			p.tables++
		}
	}
	p.planArchives()
	for _, g := range p.groups {
		g.layOut()
		if g.keyed() || g.archived {
			p.tables++
		}
	}
	for _, src := range p.sources {
		src.noCells = make([]byte, src.maskBytes())
	}
	if err := p.planPredictions(); err != nil {
		return nil, err
	}
	if err := p.planFormulas(); err != nil {
		return nil, err
	}
	p.formulasReadPredictions = slices.Contains(p.predictedColumns()[:len(s.Features)], true)
	return p, nil
}

func (p *Plan) planSources() error {
	timed := false
	for i, described := range p.spec.Sources {
		decoder, err := decode.Compile(p.spec, described)
		if err != nil {
			return err
		}
		src := &source{index: i, decoder: decoder, profile: described.IsProfile()}
		src.versioned = described.ID != "" || src.profile
		src.listed = described.Each != "" && !src.profile
		src.dated = described.IsDated()
		for _, f := range p.spec.Features {
			if f.Op != "" && f.Source == described.Name {
				src.labelling = src.labelling || p.isLabel(f)
				src.activity = src.activity || !p.isLabel(f)
			}
		}
		timed = timed || src.activity && !src.profile
		p.sources = append(p.sources, src)
	}
	// An edit to a profile is not the user's doing, so it moves the clock only if nothing else can.
	for _, src := range p.sources {
		src.timekeeps = src.activity && (!src.profile || !timed)
	}
	return nil
}

func (p *Plan) isLabel(f *spec.Feature) bool {
	names := func(s *spec.Segmentation) bool { return s.Label == f.Name }
	return f.Op == spec.Last && slices.ContainsFunc(p.spec.Segmentations, names)
}

// Spec returns what the plan was compiled from.
func (p *Plan) Spec() *spec.Spec { return p.spec }

// Schema lists the features, and then the predictions.
func (p *Plan) Schema() feature.Schema { return p.schema }

// Source returns the compiled decoding of the spec's i-th source.
func (p *Plan) Source(i int) *decode.Source { return p.sources[i].decoder }

// OnlyLabels reports whether the spec's i-th source feeds a classifier's label and nothing else.
func (p *Plan) OnlyLabels(i int) bool { return p.sources[i].labelling && !p.sources[i].activity }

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

func (p *Plan) viewFor(g *group, periods int32) *view {
	for _, v := range p.views {
		if v.group == g && v.periods == periods {
			return v
		}
	}
	v := &view{group: g, periods: periods}
	p.views = append(p.views, v)
	g.viewed = max(g.viewed, periods, 1)
	return v
}

type expressions struct {
	written  []string
	programs []*formula.Program
}

func (e *expressions) share(written string, program *formula.Program) int {
	if i := slices.Index(e.written, written); i >= 0 {
		return i
	}
	e.written = append(e.written, written)
	e.programs = append(e.programs, program)
	return len(e.written) - 1
}
