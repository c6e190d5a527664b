package learn

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// The values of assign.Trait.Level.
const (
	levelNone     = "no"
	levelVeryLow  = "very low"
	levelLow      = "low"
	levelHigh     = "high"
	levelVeryHigh = "very high"
	levelMostly   = "mostly"
	levelAbout    = "about"
)

// Standings, in standard deviations, at which a name mentions an aspect. It goes on doing so down to half of each.
const (
	notableKey = 0.1
	notable    = 0.35
	extreme    = 1.5
)

const (
	usualTraits = 2
	maxTraits   = 4
)

// namer names one draft's segments by the aspects in which they stand out most.
type namer struct {
	*track
	*profile
	// set holds the models of the track's inputs.
	set   *assign.Set
	index map[string]int
}

// nameSegments keeps each name for as long as what it says is true, so that names do not flicker.
func (t *track) nameSegments(d *draft, set *assign.Set) {
	if d.profile == nil {
		return
	}
	n := namer{t, d.profile, set, make(map[string]int, len(d.profile.aspects))}
	for a := range n.aspects {
		n.index[n.aspects[a].name] = a
	}
	var kept, fresh []int
	for c := range d.Segments {
		switch segment := &d.Segments[c]; {
		case segment.Named || segment.Noise || n.sizes[c] == 0 && segment.Name != "":
		case n.stillTrue(c, segment.Traits):
			kept = append(kept, c)
		default:
			segment.Traits, fresh = n.strongest(c), append(fresh, c)
		}
	}
	owners := map[string]int{}
	for _, c := range slices.Concat(kept, fresh) {
		segment := &d.Segments[c]
		for range maxTraits {
			if rival, ok := owners[n.render(segment.Traits)]; ok {
				segment.Traits = n.setApart(c, rival, segment.Traits)
			}
		}
		name := n.render(segment.Traits)
		owners[name], segment.Name = c, d.job.Prefixed(name)
	}
}

// level returns how a segment stands in an aspect, or "" if that is not worth a mention.
func (n namer) level(c, a int) string {
	z := n.standing[c][a]
	switch {
	case n.aspects[a].isKey && z >= notableKey:
		return levelMostly
	case n.aspects[a].isKey || math.Abs(z) < notable:
		return ""
	case z < 0 && n.typicalOf(c, a) == 0:
		return levelNone
	case z <= -extreme:
		return levelVeryLow
	case z < 0:
		return levelLow
	case z < extreme:
		return levelHigh
	}
	return levelVeryHigh
}

// typicalOf is NaN for a vector's total.
func (n namer) typicalOf(c, a int) float64 {
	if a >= len(n.typical[c]) {
		return math.NaN()
	}
	return n.typical[c][a]
}

func (n namer) stillTrue(c int, traits []assign.Trait) bool {
	if len(traits) == 0 {
		return slices.Max(n.standing[c]) < 2*notable && slices.Min(n.standing[c]) > -2*notable && len(n.strongest(c)) == 0
	}
	return !slices.ContainsFunc(traits, func(t assign.Trait) bool {
		a, ok := n.index[t.Column]
		return !ok || !n.holds(c, a, t)
	})
}

func (n namer) holds(c, a int, t assign.Trait) bool {
	switch z := n.standing[c][a]; t.Level {
	case levelMostly:
		return z >= notableKey/2
	case levelAbout:
		return math.Abs(n.typicalOf(c, a)-t.Value) <= 0.2*math.Abs(t.Value)
	case levelNone:
		return n.typicalOf(c, a) == 0
	case levelVeryLow:
		return z <= -extreme/2
	case levelLow:
		return z <= -notable/2
	case levelHigh:
		return z >= notable/2
	default:
		return z >= extreme/2
	}
}

// strongest returns the segment's leading traits.
func (n namer) strongest(c int) []assign.Trait {
	var candidates []int
	for a := range n.aspects {
		if n.level(c, a) != "" {
			candidates = append(candidates, a)
		}
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(math.Abs(n.standing[c][b]), math.Abs(n.standing[c][a])) })
	var traits []assign.Trait
	for _, a := range candidates {
		longer := append(slices.Clip(traits), assign.Trait{Column: n.aspects[a].name, Level: n.level(c, a)})
		if len(traits) == usualTraits || math.Abs(n.standing[c][a]) < 0.3*math.Abs(n.standing[c][candidates[0]]) {
			break
		}
		if n.render(longer) != n.render(traits) {
			traits = longer
		}
	}
	return traits
}

// setApart adds to a segment's traits the aspect in which it differs most from a rival for its name.
func (n namer) setApart(c, rival int, traits []assign.Trait) []assign.Trait {
	best, widest := assign.Trait{}, 0.0
	for a := range n.aspects {
		gap, trait := n.standing[c][a]-n.standing[rival][a], assign.Trait{Column: n.aspects[a].name, Level: n.level(c, a)}
		if !n.aspects[a].isKey {
			gap = math.Abs(gap)
		}
		if gap <= widest {
			continue
		}
		if (trait.Level == "" || trait.Level == n.level(rival, a)) && n.aspects[a].field.Kind == feature.Number && n.sizes[c] > 0 {
			trait.Level, trait.Value = levelAbout, roundApart(n.typicalOf(c, a), n.typicalOf(rival, a))
		}
		if trait.Level != "" && !slices.Contains(traits, trait) {
			best, widest = trait, gap
		}
	}
	traits = slices.Clone(traits)
	switch i := slices.IndexFunc(traits, func(t assign.Trait) bool { return t.Column == best.Column }); {
	case i >= 0:
		traits[i] = best
	case widest > 0 && len(traits) < maxTraits:
		traits = append(traits, best)
	}
	return traits
}

// roundApart rounds x to two digits, or to as many as keep it clear of another value.
func roundApart(x, other float64) float64 {
	digits := 2
	for digits < 6 && math.Abs(roundTo(x, digits)-x) > math.Abs(x-other)/4 {
		digits++
	}
	return roundTo(x, digits)
}

// render words traits, as in "high spend, recent" or "mostly drama and comedy".
func (n namer) render(traits []assign.Trait) string {
	var phrases, keys []string
	for _, t := range traits {
		switch a := n.aspects[n.index[t.Column]]; {
		case !a.isKey:
			phrases = append(phrases, n.phrase(t))
		case slices.Contains(n.Inputs, a.field.Feature):
			id, _ := assign.ParseID(a.key)
			phrases = append(phrases, a.field.Feature+" ("+n.set.Name(a.field.Feature, id)+")")
		case a.field.Kind == feature.Text:
			phrases = append(phrases, words(a.field.Feature)+" "+a.key)
		case !slices.Contains(keys, a.key):
			keys = append(keys, a.key)
		}
	}
	if len(keys) > 0 {
		phrases = append(phrases, "mostly "+strings.Join(keys, " and "))
	}
	return cmp.Or(strings.Join(phrases, ", "), "average")
}

// ageWords replace "low" and "high" for the days since an event, where those would be ambiguous.
var ageWords = map[spec.Op][2]string{
	spec.DaysSinceLast:  {"recent", "lapsed"},
	spec.DaysSinceFirst: {"new", "long-standing"},
}

func (n namer) phrase(t assign.Trait) string {
	if t.Level == levelAbout {
		return words(t.Column) + " about " + method.Plain(t.Value)
	}
	op := n.ops[t.Column]
	ages, ok := ageWords[op]
	if !ok || slices.ContainsFunc(n.Features, func(other string) bool { return other != t.Column && n.ops[other] == op }) {
		return t.Level + " " + words(t.Column)
	}
	if t.Level == levelHigh || t.Level == levelVeryHigh {
		return ages[1]
	}
	return ages[0]
}

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }
