package describe

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// miner finds association rules depth first, dividing the users by one more segmentation
// at each step and dropping groups too small for the support (as in Eclat; Zaki, 2000).
type miner struct {
	spec.Offers
	products *catalogue
	sources  []*division
	// least is the number of buyers that a rule needs.
	least      int
	tally      tally
	found      []candidate
	confidence map[ruleKey]float64
}

type ruleKey struct {
	when    combination
	product int32
}

type candidate struct {
	ruleKey
	users, buyers int
}

func (d *describer) offers() *Offers {
	settings := d.options.Offers
	if settings.Products == "" {
		return nil
	}
	products, ok := d.Schema.Find(settings.Products)
	if !ok || products.Kind != feature.Vector {
		d.notef("no offers: %s does not have one entry for each product; give it `by`", settings.Products)
		return nil
	}
	o := &Offers{Products: settings.Products, Index: products.Index, From: []string{}, Rules: []Offer{}}
	m := miner{Offers: settings, products: newCatalogue("", false, len(d.Users)), confidence: map[ruleKey]float64{}}
	for _, name := range d.offerSources() {
		if source := d.division(name); source != nil && len(m.sources) < spec.MaxOfferSources {
			m.sources = append(m.sources, source)
			o.From = append(o.From, name)
		}
	}
	var everyone []int32
	for i := range d.Users {
		if d.Users[i].Active {
			everyone = append(everyone, int32(i))
			for _, entry := range d.Users[i].Vectors[products.Index] {
				if entry.Value > 0 {
					m.products.add(entry.Key)
				}
			}
		}
		m.products.endUser()
	}
	m.least = max(d.options.MinUsers, int(math.Ceil(settings.MinSupport*float64(len(everyone))-1e-9)))
	m.search(everyone, combination{}, 0, 0)

	for _, c := range m.found {
		rule := m.rule(c, len(everyone))
		isStrong := float64(rule.Confidence) >= m.MinConfidence && float64(rule.Lift) >= m.MinLift
		if isStrong && m.improves(c) {
			for i, id := range c.when {
				if id != 0 {
					rule.When = append(rule.When, Condition{o.From[i], id, d.Set.Name(o.From[i], id)})
				}
			}
			o.Rules = append(o.Rules, rule)
		}
	}
	byFloor := func(a, b Offer) int {
		return cmp.Or(cmp.Compare(b.Floor, a.Floor), cmp.Compare(b.Buyers, a.Buyers), strings.Compare(a.Product, b.Product))
	}
	// The simplest rules reach the most users, so they are the last to be cut.
	slices.SortStableFunc(o.Rules, func(a, b Offer) int {
		return cmp.Or(cmp.Compare(len(a.When), len(b.When)), byFloor(a, b))
	})
	o.Found, o.Rules = len(o.Rules), first(o.Rules, maxRules)
	slices.SortStableFunc(o.Rules, byFloor)
	return o
}

// offerSources leaves out by default the segmentations that are built on the purchases, directly or through another.
func (d *describer) offerSources() []string {
	if from := d.options.Offers.From; len(from) > 0 {
		return from
	}
	var sources []string
	circular := []string{d.options.Offers.Products}
	for _, g := range d.Spec.Segmentations {
		if slices.ContainsFunc(g.Features, func(name string) bool { return slices.Contains(circular, name) }) {
			circular = append(circular, g.Name)
		} else {
			sources = append(sources, g.Name)
		}
	}
	return sources
}

func (m *miner) search(users []int32, when combination, depth, next int) {
	m.tally.count(m.products, users)
	frequent := false
	for _, product := range m.tally.seen {
		if buyers := int(m.tally.counts[product]); buyers >= m.least {
			key := ruleKey{when, product}
			frequent = true
			m.confidence[key] = float64(buyers) / float64(len(users))
			if depth > 0 {
				m.found = append(m.found, candidate{key, len(users), buyers})
			}
		}
	}
	if !frequent || depth == m.Combine {
		return
	}
	for i := next; i < len(m.sources); i++ {
		source := m.sources[i]
		for label, members := range membersOf(users, source.labels, len(source.ids)) {
			when[i] = source.ids[label]
			if len(members) >= m.least {
				m.search(members, when, depth+1, i+1)
			}
		}
		when[i] = assign.ID(0)
	}
}

func (m *miner) rule(c candidate, everyone int) Offer {
	confidence := ratio(c.buyers, c.users)
	return Offer{
		Product: m.products.keys[c.product], Buyers: c.buyers, Support: ratio(c.buyers, everyone), Confidence: confidence,
		Lift: confidence / ratio(int(m.products.holders[c.product]), everyone), Floor: Number(c.floor()),
	}
}

// floor is the low end of Wilson's score interval, at three standard errors.
func (c candidate) floor() float64 {
	const z = 3
	buyers, users := float64(c.buyers), float64(c.users)
	return (buyers + z*z/2.0 - z*math.Sqrt(buyers*(users-buyers)/users+z*z/4.0)) / (users + z*z)
}

// improves reports whether even a rule's floor beats the confidence of every simpler one, down to the
// share among all users. Of thousands of combinations, many would beat them by chance (Webb, 2007).
func (m *miner) improves(c candidate) bool {
	var used uint
	for i, id := range c.when {
		if id != 0 {
			used |= 1 << i
		}
	}
	best := 0.0
	for subset := used; subset != 0; {
		subset = (subset - 1) & used
		simpler := c.ruleKey
		for i := range simpler.when {
			if subset&(1<<i) == 0 {
				simpler.when[i] = 0
			}
		}
		best = max(best, m.confidence[simpler])
	}
	return c.floor() > best
}
