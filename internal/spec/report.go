package spec

import (
	"cmp"
	"fmt"
	"slices"
)

// Report holds the settings of the analyses that span segmentations.
type Report struct {
	Origin `json:"-" yaml:"-"`
	// Value names the number feature whose total each segment is given its share of, such as revenue.
	Value string `json:"value,omitempty" yaml:"value"`
	// MinSupport (default 0.02) and MinUsers (default 5) are the share and the number of a segment's
	// users who must have an item or attribute before it is ranked. Lower values let flukes top the list.
	MinSupport float64 `json:"min_support,omitempty" yaml:"min_support"`
	MinUsers   int     `json:"min_users,omitempty" yaml:"min_users"`
	// Cross lists the pairs of segmentations to cross. With none listed, every pair is crossed.
	Cross  [][]string `json:"cross,omitempty" yaml:"cross"`
	Offers Offers     `json:"offers,omitzero" yaml:"offers"`
}

// Offers holds the settings of the association rules from segments to products.
type Offers struct {
	Origin `json:"-" yaml:"-"`
	// Products names the vector feature whose positive entries are what a user has bought.
	Products string `json:"products" yaml:"products"`
	// From lists the segmentations that rules may start from. The default is every one that does not
	// itself use Products, whose rules would only say that buyers buy.
	From []string `json:"from,omitempty" yaml:"from"`
	// Combine is the most segments that one rule may join (default 3).
	Combine int `json:"combine" yaml:"combine"`
	// A rule needs MinSupport (default 0.001), the share of all users who fit it and bought; MinConfidence
	// (default 0.05), the share of those who fit it that bought; and MinLift (default 1.1).
	MinSupport    float64 `json:"min_support" yaml:"min_support"`
	MinConfidence float64 `json:"min_confidence" yaml:"min_confidence"`
	MinLift       float64 `json:"min_lift" yaml:"min_lift"`
}

// MaxOfferSources and MaxOfferCombine bound the search for rules.
const (
	MaxOfferSources = 8
	MaxOfferCombine = 4
)

// WithDefaults returns the settings with those left out filled in.
func (r Report) WithDefaults() Report {
	r.MinSupport, r.MinUsers = cmp.Or(r.MinSupport, 0.02), cmp.Or(r.MinUsers, 5)
	if o := &r.Offers; o.Products != "" {
		o.Combine, o.MinLift = cmp.Or(o.Combine, 3), cmp.Or(o.MinLift, 1.1)
		o.MinSupport, o.MinConfidence = cmp.Or(o.MinSupport, 0.001), cmp.Or(o.MinConfidence, 0.05)
	}
	return r
}

// checkReport fills in the report's defaults and validates them.
func (s *Spec) checkReport() error {
	s.Report = s.Report.WithDefaults()
	r := &s.Report
	if !(r.MinSupport > 0 && r.MinSupport <= 1) {
		return r.Errorf("min_support", "min_support is a share of a segment's users: give a number above 0 and at most 1")
	}
	if r.MinUsers < 1 {
		return r.Errorf("min_users", "min_users must be at least 1")
	}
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
	case o.Combine < 1 || o.Combine > MaxOfferCombine:
		return o.Errorf("combine", "combine must be from 1 to %d", MaxOfferCombine)
	case len(o.From) > MaxOfferSources:
		return o.Errorf("from", "rules can start from at most %d segmentations", MaxOfferSources)
	case !(o.MinSupport > 0 && o.MinSupport <= 1):
		return o.Errorf("min_support", "min_support is a share: give a number above 0 and at most 1")
	case !(o.MinConfidence > 0 && o.MinConfidence <= 1):
		return o.Errorf("min_confidence", "min_confidence is a share: give a number above 0 and at most 1")
	case !(o.MinLift >= 1 && o.MinLift <= 1e6):
		return o.Errorf("min_lift", "min_lift must be from 1, which means no likelier than anyone else, to 1000000")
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
