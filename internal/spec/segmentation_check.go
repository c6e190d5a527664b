package spec

import (
	"cmp"
	"math"
	"reflect"
	"slices"
)

// checkSegmentations fills in the defaults of the predictions and the segmentations, and validates them.
// Their methods, and the kinds of their features, are checked by package method, which knows the schema.
func (s *Spec) checkSegmentations() error {
	if err := s.checkPredictions(); err != nil {
		return err
	}
	var earlier []string
	features := s.FeatureNames()
	for _, g := range s.Segmentations {
		if err := cmp.Or(s.resolveCosts(g), g.Check(features, earlier)); err != nil {
			return err
		}
		earlier = append(earlier, g.Name)
	}
	return nil
}

// Check fills in the defaults and validates g, given the names of the features and of the segmentations before it.
func (g *Segmentation) Check(features, earlier []string) error {
	setDefaults(g, "method")
	// A preset's k stays behind when a spec that extends it changes the method to DBSCAN.
	if g.Method == MethodDBSCAN {
		g.K = AutoK
	}
	return cmp.Or(
		g.checkNames(features, earlier),
		g.checkBandNames(),
		g.checkMethod(),
	)
}

// CommonKeys are the options that every method takes.
var CommonKeys = []string{"method", "features", "profile"}

// MethodKeys lists the options that have a value, apart from the common ones.
// Package method rejects any that the method would ignore.
func (g *Segmentation) MethodKeys() []string {
	options := map[string]option{}
	keys := collectOptions(reflect.ValueOf(new(*g)).Elem(), options, &Origin{})
	return slices.DeleteFunc(keys, func(key string) bool {
		if key == "costs" {
			return g.Costs.Auto()
		}
		return slices.Contains(CommonKeys, key) || options[key].value.IsZero()
	})
}

func (g *Segmentation) checkNames(features, earlier []string) error {
	if len(g.Features) == 0 && g.Rules == nil {
		return g.Errorf("features", "segmentation %s has no features; list some under features", g.Name)
	}
	return cmp.Or(
		g.refersTo("features", "feature", slices.Concat(features, earlier), g.Features...),
		g.refersTo("profile", "feature", features, g.Profile...),
		g.refersTo("split_by", "feature", slices.Concat(features, earlier), g.SplitBy),
		g.refersTo("label", "feature", features, g.Label),
		g.refersTo("order_by", "feature", features, g.OrderBy),
		g.refersTo("reverse", "feature of this segmentation", g.Features, g.Reverse...),
		g.refersTo("start_from", "earlier segmentation", earlier, g.StartFrom),
	)
}

// refersTo checks that the names under a key are distinct and valid.
func (g *Segmentation) refersTo(key, what string, valid []string, names ...string) error {
	if len(names) == 1 && names[0] == "" && key != "features" {
		return nil
	}
	for i, name := range names {
		switch {
		case len(valid) == 0:
			return g.Errorf(key, "%s names %q, but there is no %s", key, name, what)
		case !slices.Contains(valid, name):
			return g.Errorf(key, "unknown %s %q; did you mean %q?", what, name, Nearest(name, valid))
		case slices.Contains(names[:i], name):
			return g.Errorf(key, "%s lists %q twice; remove one", key, name)
		}
	}
	return nil
}

func (g *Segmentation) checkBandNames() error {
	for i, name := range g.Names {
		if name == "" || slices.Contains(g.Names[:i], name) {
			return g.Errorf("names", "name %d is empty or repeated; give each a name of its own", i+1)
		}
	}
	return nil
}

// checkMethod checks the options that go together in one method. Package method knows which methods there are.
func (g *Segmentation) checkMethod() error {
	switch g.Method {
	case MethodKMeans, MethodSpherical, MethodDBSCAN:
		setDefaults(g, "margin")
		return g.checkClustering()
	case MethodClassifier:
		setDefaults(g, "margin")
		if slices.Contains(g.Features, g.Label) {
			return g.Errorf("features", "the label %s is also listed under features; remove it there", g.Label)
		}
		return g.checkClassifier()
	case MethodBands:
		return g.checkBands()
	case MethodAffinity:
		setDefaults(g, "margin")
		if len(g.Features) != 1 {
			return g.Errorf("features", "method affinity takes one feature with `by`, not %d features", len(g.Features))
		}
	}
	return nil
}

func (g *Segmentation) checkClustering() error {
	if g.Bins != 0 && g.Scale == "" {
		g.Scale = ScaleBins
	}
	if g.Bins != 0 && g.Scale != ScaleBins {
		return g.Errorf("bins", "bins go with `scale: bins`; change the scale, or remove bins")
	}
	if g.Scale == ScaleBins {
		setDefaults(g, "bins")
	}
	setDefaults(g, "clip", "scale")
	return nil
}

func (g *Segmentation) checkBands() error {
	switch {
	case g.Edges == nil && g.Rules == nil:
		return g.checkScores()
	case g.Edges != nil && g.Rules != nil, g.Bins != 0, g.Reverse != nil:
		return g.Errorf("method", "bands take one of edges, rules, or bins with reverse; remove the others")
	case g.Rules != nil:
		return g.checkRules()
	case len(g.Features) != 1:
		return g.Errorf("edges", "edges cut one feature, not %d; use rules for several", len(g.Features))
	case len(g.Edges) == 0 || len(g.Edges) >= maxBands:
		return g.Errorf("edges", "there are %d edges; give from 1 to %d", len(g.Edges), maxBands-1)
	case g.Names != nil && len(g.Names) != len(g.Edges)+1:
		return g.Errorf("names", "%d edges make %d bands, but there are %d names", len(g.Edges), len(g.Edges)+1, len(g.Names))
	}
	for i, edge := range g.Edges {
		if math.IsNaN(edge) || math.IsInf(edge, 0) || i > 0 && edge <= g.Edges[i-1] {
			return g.Errorf("edges", "edge %v is out of place; edges must be finite and rising", edge)
		}
	}
	return nil
}

func (g *Segmentation) checkRules() error {
	if len(g.Rules) == 0 || len(g.Rules) > maxBands {
		return g.Errorf("rules", "there are %d rules; give from 1 to %d", len(g.Rules), maxBands)
	}
	if g.Names != nil {
		return g.Errorf("names", "rules carry their own names; remove names")
	}
	for _, rule := range g.Rules[:len(g.Rules)-1] {
		if rule.When == "" {
			return g.Errorf("rules", "rule %s has no `when`, so no user would reach the rules after it; move it last", rule.Name)
		}
	}
	return nil
}

func (g *Segmentation) checkScores() error {
	setDefaults(g, "bins")
	switch {
	case math.Pow(float64(g.Bins), float64(len(g.Features))) > maxBands:
		return g.Errorf("bins", "%d bins over %d features make more than %d segments; use fewer of either",
			g.Bins, len(g.Features), maxBands)
	case g.Names != nil && (len(g.Features) != 1 || len(g.Names) != g.Bins):
		return g.Errorf("names", "quantile bands take names only for one feature, one for each of its %d bins", g.Bins)
	}
	return nil
}
