package describe

import (
	"cmp"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// Offers are the association rules from segments to products.
type Offers struct {
	// Products names the vector feature of purchases, which is at Index in a user's Vectors.
	Products string   `json:"products"`
	Index    int      `json:"index"`
	From     []string `json:"from"`
	// Rules are in order of Floor. Found counts them before the list was cut to its limit.
	Rules []Offer `json:"rules"`
	Found int     `json:"found"`
}

// Offer is a rule: users in all of these segments tend to buy this product.
type Offer struct {
	Product string      `json:"product"`
	When    []Condition `json:"when"`
	// Buyers counts the sampled users who fit the rule and bought, and Support is their share of all users.
	Buyers  int    `json:"buyers"`
	Support Number `json:"support"`
	// Confidence is the share who bought among those who fit, and Lift divides it by the share among all users.
	Confidence Number `json:"confidence"`
	Lift       Number `json:"lift"`
	// Floor is the low end of the confidence's 99.7% interval (Wilson, 1927). It ranks
	// the rules, so that six buyers out of six do not outrank 800 out of 1,000.
	Floor Number `json:"floor"`
}

// Condition is membership of one segment.
type Condition struct {
	Segmentation string    `json:"segmentation"`
	Segment      assign.ID `json:"segment"`
	Name         string    `json:"name"`
}

// bestOffers is how many offers a user gets.
const bestOffers = 2

// BestOffers returns the two products that a user is likeliest to buy and has not bought, each with its
// surest rule. It returns fewer when fewer rules fit, and none if r is nil or has no offers.
func (r *Report) BestOffers(segments map[string]assign.ID, v *feature.Values) []Offer {
	if r == nil || r.Offers == nil {
		return nil
	}
	return r.Offers.unbought(nil, r.Offers.fitting(func(name string) assign.ID { return segments[name] }), v)
}

// fitting returns each product's surest rule among those that fit, in order.
func (o *Offers) fitting(segment func(segmentation string) assign.ID) (rules []int32) {
	unmet := func(c Condition) bool { return segment(c.Segmentation) != c.Segment }
	offered := map[string]bool{}
	for i, rule := range o.Rules {
		if !offered[rule.Product] && !slices.ContainsFunc(rule.When, unmet) {
			offered[rule.Product] = true
			rules = append(rules, int32(i))
		}
	}
	return rules
}

func (o *Offers) unbought(dst []Offer, rules []int32, v *feature.Values) []Offer {
	var bought []feature.Entry
	if o.Index < len(v.Vectors) {
		bought = v.Vectors[o.Index]
	}
	byKey := func(e feature.Entry, key string) int { return strings.Compare(e.Key, key) }
	for _, i := range rules {
		at, has := slices.BinarySearchFunc(bought, o.Rules[i].Product, byKey)
		if !has || bought[at].Value <= 0 {
			dst = append(dst, o.Rules[i])
			if len(dst) == bestOffers {
				break
			}
		}
	}
	return dst
}

// combination holds a segment, or none, for each of Offers.From.
type combination [spec.MaxOfferSources]assign.ID

// Offerer gives the same answers as BestOffers, quickly enough for millions of users. Each goroutine needs its own.
type Offerer struct {
	offers *Offers
	slots  []int
	known  map[combination][]int32
	best   []Offer
}

// NewOfferer takes the segmentations' names in the order in which Best will get a user's segments.
func (o *Offers) NewOfferer(slots []string) *Offerer {
	offerer := &Offerer{offers: o, known: map[combination][]int32{}}
	for _, name := range o.From {
		offerer.slots = append(offerer.slots, slices.Index(slots, name))
	}
	return offerer
}

// Best returns a user's best offers, which the next call overwrites.
func (o *Offerer) Best(segments []assign.ID, v *feature.Values) []Offer {
	const maxKnown = 1 << 17
	var key combination
	for i, slot := range o.slots {
		if slot >= 0 {
			key[i] = segments[slot]
		}
	}
	rules, ok := o.known[key]
	if !ok {
		if len(o.known) == maxKnown {
			clear(o.known)
		}
		rules = o.offers.fitting(func(name string) assign.ID { return key[slices.Index(o.offers.From, name)] })
		o.known[key] = rules
	}
	o.best = o.offers.unbought(o.best[:0], rules, v)
	return o.best
}

// ofSegment returns the rules that start from this segment alone, by lift.
func (o *Offers) ofSegment(segmentation string, id assign.ID) (rules []Offer) {
	if o == nil {
		return nil
	}
	for _, rule := range o.Rules {
		if c := rule.When[0]; len(rule.When) == 1 && c.Segmentation == segmentation && c.Segment == id {
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b Offer) int { return cmp.Compare(b.Lift, a.Lift) })
	return first(rules, maxHighlights)
}
