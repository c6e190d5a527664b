package learn

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/spec"
	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// track is one segmentation, checked against the schema.
type track struct {
	*spec.Segmentation
	// inputs are the earlier segmentations among its features; schema is widened by them.
	inputs  []string
	schema  feature.Schema
	columns feature.Schema
	options prepare.Options
	recipe  string
	// ops holds the operation behind each feature, for naming.
	ops map[string]spec.Op
	// fit is the method. It returns nil, with a note, if the sample allows no model.
	fit func(*job) *draft

	followers map[string]*follower
	// refitted is false until the first Refit with this spec.
	refitted bool
}

func newTrack(s *spec.Spec, g *spec.Segmentation, schema feature.Schema) (*track, error) {
	t := &track{Segmentation: g, followers: map[string]*follower{}, ops: map[string]spec.Op{}}
	for _, f := range s.Features {
		t.ops[f.Name] = f.Op
	}
	for _, name := range g.Features {
		if _, ok := schema.Find(name); !ok && slices.ContainsFunc(s.Segmentations, func(o *spec.Segmentation) bool { return o.Name == name }) {
			t.inputs = append(t.inputs, name)
		}
	}
	t.schema = assign.Widen(schema, t.inputs)
	if err := t.chooseMethod(); err != nil {
		return nil, err
	}
	if err := t.need("split_by", g.SplitBy, feature.Text, feature.Number); err != nil {
		return nil, err
	}
	t.options = prepare.Options{Clip: g.Clip, Scale: g.Scale, Bins: g.Bins, MinUsage: g.MinUsage, PCA: g.PCA, Unit: t.byDirection(), Raw: g.Method == spec.MethodClassifier}

	// Neither of these shapes a model, so editing them calls for no new fit.
	settings := *g
	settings.Margin, settings.Profile = nil, nil
	text, err := json.Marshal(settings)
	t.recipe = strconv.FormatUint(xxhash.Sum64(text), 16)
	return t, err
}

func (t *track) chooseMethod() error {
	kinds := []feature.Kind{feature.Number, feature.Text, feature.Vector}
	var err error
	switch t.Method {
	case spec.MethodDBSCAN:
		t.fit = fitDensity
	case spec.MethodAffinity:
		t.fit, kinds = fitAffinity, []feature.Kind{feature.Vector}
		if t.Neighbours > affinity.MaxNeighbours {
			return t.Errorf("neighbours", "neighbours is %d; give at most %d", t.Neighbours, affinity.MaxNeighbours)
		}
	case spec.MethodClassifier:
		t.fit, err = fitClassifier, t.checkClassifier()
	case spec.MethodBands:
		if t.fit = fitBands; t.Rules != nil {
			return t.checkRules()
		}
		kinds = []feature.Kind{feature.Number}
	default:
		t.fit = fitCentroids
	}
	for _, name := range t.Features {
		if err := t.need("features", name, kinds...); err != nil {
			return err
		}
		column, _ := t.schema.Find(name)
		t.columns = append(t.columns, column)
	}
	return err
}

// need checks the feature, if any, that an option names.
func (t *track) need(key, name string, kinds ...feature.Kind) error {
	if name == "" {
		return nil
	}
	if err := prepare.Need(t.schema, name, kinds...); err != nil {
		return t.Errorf(key, "segmentation %s: %w; change its %s", t.Name, err, key)
	}
	return nil
}

func (t *track) byDirection() bool {
	if t.Method == spec.MethodDBSCAN && t.Distance == "" {
		return !slices.ContainsFunc(t.columns, func(c feature.Column) bool { return c.Kind != feature.Vector })
	}
	return t.Method == spec.MethodSpherical || t.Distance == spec.DistanceCosine
}

func (t *track) margin() float64 {
	if t.Margin == nil {
		return 0
	}
	return *t.Margin
}

// digest identifies what the segmentation sees of a sample. Numbers count to a float32's precision,
// so that the order in which a sum was taken hardly matters.
type digest struct {
	hash    *xxhash.Digest
	pending []byte
}

func newDigest() *digest { return &digest{hash: xxhash.New()} }

func (d *digest) number(x float64) {
	if math.IsNaN(x) {
		x = math.Inf(1)
	}
	d.pending = binary.LittleEndian.AppendUint32(d.pending, math.Float32bits(float32(x)))
}

func (d *digest) text(s string) { d.pending = append(append(d.pending, s...), 0) }

func (d *digest) values(v *feature.Values, columns feature.Schema) {
	for _, c := range columns {
		switch c.Kind {
		case feature.Number:
			d.number(v.Numbers[c.Index])
		case feature.Text:
			d.text(v.Texts[c.Index])
		case feature.Vector:
			for _, entry := range v.Vectors[c.Index] {
				d.text(entry.Key)
				d.number(entry.Value)
			}
			d.text("")
		}
	}
	if len(d.pending) >= 4096 {
		d.flush()
	}
}

func (d *digest) flush() {
	_, _ = d.hash.Write(d.pending) // A hash never fails to write.
	d.pending = d.pending[:0]
}

func (d *digest) String() string {
	d.flush()
	return strconv.FormatUint(d.hash.Sum64(), 16)
}
