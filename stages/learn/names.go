package learn

import (
	"cmp"
	"math"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// Standings, in standard deviations, at which an aspect is worth a mention.
const (
	notableKey = 0.1
	notable    = 0.35
)

const (
	usualTraits = 2
	maxTraits   = 4
	// maxTried is how many aspects, the most marked, are tried for one name.
	maxTried = 12
)

// namer names one draft's segments. The profile suggests what to say, and the witness checks that it is true.
type namer struct {
	profile *profile
	witness *witness
	wording wording
}

// nameSegments keeps each name for as long as what it says is true, so that names do not flicker.
// set holds the models of the track's inputs.
func (t *track) nameSegments(d *draft, set *assign.Set) {
	if d.profile == nil {
		return
	}
	n := namer{d.profile, newWitness(d.View, d.Labels, len(d.Segments), t.Schema), newWording(t, d.profile, set)}
	var kept, fresh []int
	for c := range d.Segments {
		segment := &d.Segments[c]
		segment.Traits = n.wording.asWorded(segment.Traits, segment.Name)
		unseen := d.profile.sizes[c] == 0 && segment.Name != ""
		switch {
		case segment.Named || segment.Noise || unseen:
		case len(segment.Traits) > 0 && n.allHold(c, segment.Traits, toKeep):
			kept = append(kept, c)
		default:
			segment.Traits = n.strongest(c)
			fresh = append(fresh, c)
		}
	}
	owners := map[string]int{}
	for _, c := range slices.Concat(kept, fresh) {
		segment := &d.Segments[c]
		for range maxTraits {
			if rival, taken := owners[n.wording.meaning(segment.Traits)]; taken {
				segment.Traits = n.setApart(c, rival, segment.Traits)
			}
		}
		owners[n.wording.meaning(segment.Traits)] = c
		segment.Name = d.job.Prefixed(n.wording.name(segment.Traits))
	}
}

func (n namer) allHold(c int, traits []assign.Trait, s standard) bool {
	// "Mostly A and B" is one claim about the two together.
	dominant := map[string][]string{}
	for _, t := range traits {
		a, known := n.wording.aspects[t.Column]
		switch {
		case !known:
			return false
		case t.Level == levelMostly && a.field.Kind == feature.Vector:
			dominant[a.field.Feature] = append(dominant[a.field.Feature], a.key)
		case !n.witness.holds(c, a, t, s):
			return false
		}
	}
	for vector, keys := range dominant {
		if !n.witness.mostly(c, vector, keys, s) {
			return false
		}
	}
	return true
}

// mostMarked returns the aspects with the greatest positive marks, greatest first.
func (n namer) mostMarked(mark func(a int) float64) []int {
	var marked []int
	for a := range n.profile.aspects {
		if mark(a) > 0 {
			marked = append(marked, a)
		}
	}
	slices.SortStableFunc(marked, func(a, b int) int { return cmp.Compare(mark(b), mark(a)) })
	return marked[:min(len(marked), maxTried)]
}

// strongest returns the segment's leading traits. What its members have says more than the keys that they lack.
func (n namer) strongest(c int) []assign.Trait {
	standing, aspects := n.profile.standing[c], n.profile.aspects
	traits := n.leading(c, func(a int) float64 {
		if aspects[a].isKey {
			return standing[a]
		}
		return math.Abs(standing[a])
	})
	if traits == nil {
		traits = n.leading(c, func(a int) float64 { return -standing[a] })
	}
	for a := 0; a < len(aspects) && len(traits) < usualTraits; a++ {
		onlyMiddling := len(traits) == 0 || traits[0].Level == levelMedium
		if onlyMiddling && !aspects[a].isKey {
			traits = append(traits, n.firstTrue(c, a, levelMedium)...)
		}
	}
	return n.withDominantPair(c, traits)
}

// leading returns true traits for the most marked aspects, leaving out those far less marked than the first.
func (n namer) leading(c int, mark func(a int) float64) (traits []assign.Trait) {
	const minor = 0.3
	least := 0.0
	for _, a := range n.mostMarked(mark) {
		if len(traits) == usualTraits || mark(a) < least {
			break
		}
		longer := slices.Concat(traits, n.describe(c, a))
		if n.wording.name(longer) != n.wording.name(traits) {
			traits = longer
			least = max(least, minor*mark(a))
		}
	}
	return traits
}

// withDominantPair says "mostly" of two keys that together earn it, though neither does alone.
func (n namer) withDominantPair(c int, traits []assign.Trait) []assign.Trait {
	pair := slices.Clone(traits)
	for i, t := range pair {
		a := n.wording.aspects[t.Column]
		favoured := t.Level == levelMore || t.Level == levelMostly
		if !favoured || a.field.Kind != feature.Vector || a.field != n.wording.aspects[pair[0].Column].field {
			return traits
		}
		pair[i].Level = levelMostly
	}
	if n.allHold(c, pair, toMake) {
		return pair
	}
	return traits
}

// describe returns the strongest true trait for one aspect, if it is worth a mention.
func (n namer) describe(c, a int) []assign.Trait {
	z, aspect := n.profile.standing[c][a], n.profile.aspects[a]
	switch {
	case aspect.isKey && z >= notableKey && n.witness.values(aspect).isFlag():
		return n.firstTrue(c, a, levelWith, levelMostly, levelMore, levelOften)
	case aspect.isKey && z >= notableKey:
		return n.firstTrue(c, a, levelMostly, levelMore, levelWith, levelOften)
	case aspect.isKey && z <= -notableKey:
		return n.firstTrue(c, a, levelNone, levelRarely)
	case aspect.isKey || math.Abs(z) < notable:
		return nil
	case n.wording.isAge(aspect.name) && z < 0:
		return n.firstTrue(c, a, levelRecent, levelLow)
	case n.wording.isAge(aspect.name):
		return n.firstTrue(c, a, levelLongAgo, levelLapsed, levelHigh)
	case z < 0:
		return n.firstTrue(c, a, levelNone, levelExactly, levelVeryLow, levelLow)
	}
	return n.firstTrue(c, a, levelLongAgo, levelExactly, levelVeryHigh, levelHigh)
}

// firstTrue returns the trait with the first of the levels that is true, or nothing.
func (n namer) firstTrue(c, a int, levels ...string) []assign.Trait {
	aspect := n.profile.aspects[a]
	members := n.witness.values(aspect).members[c]
	if len(members) == 0 {
		return nil
	}
	for _, level := range levels {
		t := assign.Trait{Column: aspect.name, Level: level}
		switch level {
		case levelExactly:
			t.Value = rankedAt(members, 0.5)
		case levelBetween:
			t.Value, t.UpTo = roundedRange(rankedAt(members, 0.1), rankedAt(members, 0.9))
		}
		finite := !math.IsInf(t.Value, 0) && !math.IsInf(t.UpTo, 0)
		if finite && n.allHold(c, []assign.Trait{t}, toMake) {
			return []assign.Trait{t}
		}
	}
	return nil
}

// setApart adds to a segment's traits the aspect in which it differs most from a rival for its name.
func (n namer) setApart(c, rival int, traits []assign.Trait) []assign.Trait {
	gap := func(a int) float64 { return math.Abs(n.profile.standing[c][a] - n.profile.standing[rival][a]) }
	for _, a := range n.mostMarked(gap) {
		found := n.describe(c, a)
		shared := found == nil || slices.Contains(traits, found[0]) || n.allHold(rival, found, toMake)
		if shared && !n.profile.aspects[a].isKey {
			found = n.firstTrue(c, a, levelExactly, levelBetween)
		}
		if found == nil || slices.Contains(traits, found[0]) {
			continue
		}
		longer := slices.Clone(traits)
		i := slices.IndexFunc(traits, func(t assign.Trait) bool { return t.Column == found[0].Column })
		if i >= 0 {
			longer[i] = found[0]
		} else {
			longer = append(longer, found[0])
		}
		if len(longer) <= maxTraits && n.allHold(c, longer, toKeep) {
			return longer
		}
	}
	return traits
}

// roundedRange widens a range to round numbers, in steps of at most half its length.
func roundedRange(low, high float64) (float64, float64) {
	if !(high-low > 1e-100 && high-low < 1e100) {
		return low, high
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/2)))
	return method.Round(math.Floor(low/step) * step), method.Round(math.Ceil(high/step) * step)
}
