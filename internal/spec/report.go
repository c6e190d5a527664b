package spec

import (
	"fmt"
	"slices"
)

// Report holds the settings of the analyses that span segmentations.
type Report struct {
	Origin `json:"-" yaml:"-"`
	// A number feature, such as revenue. Each segment is given its share of the total.
	Value string `json:"value,omitempty" yaml:"value"`
	// The share of a segment's users who must have an item before it is ranked.
	MinSupport float64 `json:"min_support,omitempty" yaml:"min_support" default:"0.02" range:"0 to 1"`
	// How many of a segment's users must have an item before it is ranked.
	MinUsers int `json:"min_users,omitempty" yaml:"min_users" default:"5" range:"at least 1"`
	// The pairs of segmentations to cross. By default every pair is crossed.
	Cross [][]string `json:"cross,omitempty" yaml:"cross"`
	// Finds rules from segments to the products that their members buy.
	Offers Offers `json:"offers,omitzero" yaml:"offers"`
}

// Offers holds the settings of the association rules from segments to products.
type Offers struct {
	Origin `json:"-" yaml:"-"`
	// A feature with `by`, in which a positive entry is a purchase.
	Products string `json:"products" yaml:"products"`
	// Up to 8 segmentations that rules may start from. By default they are those that are not built on the products
	// themselves.
	From []string `json:"from,omitempty" yaml:"from"`
	// The most segments in one rule.
	Combine int `json:"combine" yaml:"combine" default:"3" range:"1 to 4"`
	// The share of all users who must fit a rule and have bought.
	MinSupport float64 `json:"min_support" yaml:"min_support" default:"0.001" range:"0 to 1"`
	// The share of those who fit a rule who must have bought.
	MinConfidence float64 `json:"min_confidence" yaml:"min_confidence" default:"0.05" range:"0 to 1"`
	// How many times likelier than everyone they must be to have bought.
	MinLift float64 `json:"min_lift" yaml:"min_lift" default:"1.1" range:"1 to 1000000"`
}

// MaxOfferSources bounds the search for rules.
const MaxOfferSources = 8

// WithDefaults returns the settings with those left out filled in.
func (r Report) WithDefaults() Report {
	setDefaults(&r)
	if r.Offers.Products != "" {
		setDefaults(&r.Offers)
	}
	return r
}

// checkReport fills in the report's defaults and validates them.
func (s *Spec) checkReport() error {
	s.Report = s.Report.WithDefaults()
	r := &s.Report
	if r.Value != "" {
		value, err := s.reportFeature(r.Value)
		if err != nil {
			return r.Errorf("value", "%w", err)
		}
		if value.By != "" {
			return r.Errorf("value", "the value must be one number for each user, but %q has `by`", r.Value)
		}
	}
	for _, pair := range r.Cross {
		if len(pair) != 2 {
			return r.Errorf("cross", "cross lists pairs of segmentations, as in [[voice, data], [voice, sms]]")
		}
		if err := s.reportSegmentations(pair); err != nil {
			return r.Errorf("cross", "%w", err)
		}
	}
	return s.checkOffers(&r.Offers)
}

func (s *Spec) checkOffers(o *Offers) error {
	if o.Products == "" {
		if len(o.From) > 0 || o.Combine != 0 || o.MinSupport != 0 || o.MinConfidence != 0 || o.MinLift != 0 {
			return s.Report.Errorf("offers", "offers need `products`: a feature such as {op: count, by: product}")
		}
		return nil
	}
	products, err := s.reportFeature(o.Products)
	switch {
	case err != nil:
		return o.Errorf("products", "%w", err)
	case products.By == "" && products.Expr == "":
		return o.Errorf("products", "%q needs `by`, so that it has one entry for each product", o.Products)
	case len(o.From) > MaxOfferSources:
		return o.Errorf("from", "rules can start from at most %d segmentations", MaxOfferSources)
	}
	if err := s.reportSegmentations(o.From); err != nil {
		return o.Errorf("from", "%w", err)
	}
	return nil
}

func (s *Spec) reportFeature(name string) (*Feature, error) {
	for _, f := range s.Features {
		if f.Name == name {
			return f, nil
		}
	}
	if s.Prediction(name) != nil {
		return &Feature{Name: name}, nil
	}
	return nil, fmt.Errorf("unknown feature %q%s", name, Hint(name, s.FeatureNames()))
}

func (s *Spec) reportSegmentations(wanted []string) error {
	var names []string
	for _, segmentation := range s.Segmentations {
		names = append(names, segmentation.Name)
	}
	for i, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown segmentation %q%s", name, Hint(name, names))
		}
		if slices.Contains(wanted[:i], name) {
			return fmt.Errorf("%q is listed twice", name)
		}
	}
	return nil
}
