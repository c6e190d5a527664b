package method

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// Plan is a segmentation's settings, checked against the features.
type Plan struct {
	*spec.Segmentation
	// Inputs are the earlier segmentations that it uses. Base has the pipeline's features, and Schema the inputs too.
	Inputs       []string
	Base, Schema feature.Schema
	// Columns are the features that shape the segments, and Options say how to prepare them.
	Columns feature.Schema
	Options prepare.Options
	// LeastUsers is how many a first model needs in order to mean something. It is 0 if nothing is learnt from them.
	LeastUsers int
	// Recipe is a digest of the settings that shape a model.
	Recipe string
	Seed   uint64
	// Titles are the words that names use for features. They shape nothing.
	Titles map[string]string

	// earlier are the segmentations that could be inputs. A feature hides one of the same name.
	earlier    []*spec.Segmentation
	patience   patience
	pace       pace
	unwavering []string
}

// NewPlan checks one of a spec's segmentations, and returns it with its method.
func NewPlan(s *spec.Spec, g *spec.Segmentation, schema feature.Schema) (*Plan, Method, error) {
	m, err := Find(g.Method)
	if err != nil {
		return nil, nil, g.Errorf("method", "%w", err)
	}
	for _, key := range g.MethodKeys() {
		if !slices.Contains(m.Keys(), key) {
			return nil, nil, g.Errorf(key, "%s does not apply to method %s; remove it", key, g.Method)
		}
	}
	p := &Plan{
		Segmentation: g,
		Base:         schema,
		Schema:       schema,
		Options:      prepare.Options{Clip: g.Clip, Scale: g.Scale, Bins: g.Bins, MinUsage: g.MinUsage, PCA: g.PCA},
		Titles:       s.Titles,
		Seed:         s.Seed,
	}
	p.Options.LongAgo = prepare.LongAgo(s.Features)
	for _, other := range s.Segmentations[:slices.Index(s.Segmentations, g)] {
		if _, hidden := schema.Find(other.Name); !hidden {
			p.earlier = append(p.earlier, other)
		}
	}
	p.useInputs(g.Features...)
	p.useInputs(g.SplitBy)
	if err := m.Plan(p); err != nil {
		return nil, nil, err
	}
	if err := p.need("split_by", g.SplitBy, feature.Text, feature.Number); err != nil {
		return nil, nil, err
	}
	p.notePace(s)
	p.Recipe, err = recipe(*g)
	return p, m, err
}

func recipe(settings spec.Segmentation) (string, error) {
	// These do not shape a model, so editing them calls for no new fit.
	settings.Margin, settings.Settle, settings.Profile = nil, nil, nil
	text, err := json.Marshal(settings)
	return strconv.FormatUint(xxhash.Sum64(text), 16), err
}

// learnsSegments says that the method learns about that many segments from the users.
func (p *Plan) learnsSegments(segments int) {
	const leastUsers, leastMembers = 20, 5
	p.LeastUsers = max(leastUsers, leastMembers*segments)
	p.patience = usualPatience
}

// useInputs adds those of the names that are earlier segmentations to Inputs and Schema.
func (p *Plan) useInputs(names ...string) {
	for _, name := range names {
		isEarlier := slices.ContainsFunc(p.earlier, func(g *spec.Segmentation) bool { return g.Name == name })
		if isEarlier && !slices.Contains(p.Inputs, name) {
			p.Inputs = append(p.Inputs, name)
		}
	}
	p.Schema = Widen(p.Base, p.Inputs)
}

// SplitsByInput reports whether the values of split_by are the ids of an earlier segmentation.
func (p *Plan) SplitsByInput() bool { return slices.Contains(p.Inputs, p.SplitBy) }

// UseFeatures sets Columns to the segmentation's features, each of which must be of one of the given kinds.
func (p *Plan) UseFeatures(kinds ...feature.Kind) error {
	for _, name := range p.Features {
		if err := p.need("features", name, kinds...); err != nil {
			return err
		}
		column, _ := p.Schema.Find(name)
		p.Columns = append(p.Columns, column)
	}
	return nil
}

// need checks the feature, if any, that an option names.
func (p *Plan) need(key, name string, kinds ...feature.Kind) error {
	if name == "" {
		return nil
	}
	if err := prepare.Need(p.Schema, name, kinds...); err != nil {
		return p.Errorf(key, "segmentation %s: %w; change its %s", p.Name, err, key)
	}
	return nil
}

func (p *Plan) isInput(c feature.Column) bool { return slices.Contains(p.Inputs, c.Name) }

// ModelMargin returns the margin for the model, which is 0 for a method that has none. Quantile scores have one
// by default if their features waver, unless the spec says how they settle.
func (p *Plan) ModelMargin() float64 {
	switch {
	case p.Margin != nil:
		return *p.Margin
	case isScores(p.Segmentation) && p.Settle == nil && p.pace.wavers():
		return scoreMargin
	}
	return 0
}

// Widen returns the schema with a text feature for each of the named segmentations, whose value is a segment's id.
func Widen(schema feature.Schema, inputs []string) feature.Schema {
	texts := 0
	for _, column := range schema {
		if column.Kind == feature.Text {
			texts = max(texts, column.Index+1)
		}
	}
	var added feature.Schema
	for i, name := range inputs {
		added = append(added, feature.Column{Name: name, Kind: feature.Text, Index: texts + i})
	}
	return slices.Concat(added, schema)
}
