package learn

import (
	"cmp"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// wording puts traits into plain words.
type wording struct {
	track *track
	// set holds the models of the track's inputs.
	set     *assign.Set
	aspects map[string]aspect
	// severalVectors says that a key alone would not show which vector it is in.
	severalVectors bool
}

func newWording(t *track, p *profile, set *assign.Set) wording {
	w := wording{track: t, set: set, aspects: make(map[string]aspect, len(p.aspects))}
	vectors := map[string]bool{}
	for _, a := range p.aspects {
		w.aspects[a.name] = a
		if a.field.Kind == feature.Vector {
			vectors[a.field.Feature] = true
		}
	}
	w.severalVectors = len(vectors) > 1
	return w
}

// name words traits, as in "high spend, recent" or "mostly drama and comedy".
func (w wording) name(traits []assign.Trait) string {
	var phrases []string
	for _, t := range traits {
		var phrase string
		a := w.aspects[t.Column]
		switch {
		case !a.isKey:
			phrase = w.number(t)
		case a.field.Kind == feature.Text:
			phrase = w.text(a, t.Level)
		default:
			phrase = w.keys(a.field.Feature, t.Level, traits)
		}
		if !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return cmp.Or(strings.Join(phrases, ", "), "mixed")
}

// meaning is equal for two names that say the same in another order.
func (w wording) meaning(traits []assign.Trait) string {
	byColumn := func(a, b assign.Trait) int { return strings.Compare(a.Column, b.Column) }
	return w.name(slices.SortedFunc(slices.Values(traits), byColumn))
}

// keys words all the traits that have one vector and level.
func (w wording) keys(vector, level string, traits []assign.Trait) string {
	var keys []string
	for _, t := range traits {
		a := w.aspects[t.Column]
		if a.isKey && a.field.Feature == vector && t.Level == level {
			keys = append(keys, a.key)
		}
	}
	joiner := " and "
	if level == levelNone || level == levelRarely {
		joiner = " or "
	}
	phrase := level + " " + strings.Join(keys, joiner)
	if w.severalVectors {
		phrase += " in " + w.title(vector)
	}
	return phrase
}

func (w wording) text(a aspect, level string) string {
	name, value := a.field.Feature, a.key
	if slices.Contains(w.track.Inputs, name) {
		id, _ := assign.ParseID(a.key)
		value = "(" + cmp.Or(w.set.Name(name, id), "none") + ")"
	}
	switch level {
	case levelMostly:
		return w.title(name) + " " + value
	case levelMore:
		return w.title(name) + " mostly " + value
	}
	return w.title(name) + " " + level + " " + value
}

// ageWords replace levels for the days since an event, where "low" and "high" would be ambiguous.
var ageWords = map[spec.Op]map[string]string{
	spec.DaysSinceLast: {
		levelRecent:  "recent",
		levelLow:     "more recent",
		levelHigh:    "less recent",
		levelLapsed:  "lapsed",
		levelLongAgo: "dormant",
	},
	spec.DaysSinceFirst: {
		levelRecent: "new",
		levelLow:    "newer",
		levelHigh:   "older",
		levelLapsed: "long-standing",
	},
}

// isAge reports whether a feature can go by ageWords alone: it is the segmentation's only one of its kind, counts
// all of its source's events, and has no title to go by instead.
func (w wording) isAge(name string) bool {
	f := w.track.features[name]
	if f == nil || ageWords[f.Op] == nil || f.Where != "" || w.track.Titles[name] != "" {
		return false
	}
	return !slices.ContainsFunc(w.track.Features, func(other string) bool {
		rival := w.track.features[other]
		return other != name && rival != nil && rival.Op == f.Op
	})
}

// asWorded returns traits whose levels for ages are those that the name shows. Stored models have names, such as
// "lapsed", for which only "high" or "very high" was recorded.
func (w wording) asWorded(traits []assign.Trait, name string) []assign.Trait {
	traits = slices.Clone(traits)
	for i, t := range traits {
		if !w.isAge(t.Column) {
			continue
		}
		words := ageWords[w.track.features[t.Column].Op]
		level := strings.TrimPrefix(t.Level, "very ")
		stronger := map[string]string{levelLow: levelRecent, levelHigh: levelLapsed}[level]
		if stronger != "" && !strings.Contains(name, words[level]) {
			traits[i].Level = stronger
		}
	}
	return traits
}

func (w wording) number(t assign.Trait) string {
	if w.isAge(t.Column) {
		word := ageWords[w.track.features[t.Column].Op][t.Level]
		if word != "" {
			return word
		}
	}
	title := w.title(t.Column)
	switch t.Level {
	case levelExactly:
		return title + " " + method.Plain(t.Value)
	case levelAbout:
		return title + " about " + method.Plain(t.Value)
	case levelBetween:
		return title + " " + method.Plain(t.Value) + " to " + method.Plain(t.UpTo)
	case levelLongAgo:
		return title + " long ago or never"
	case levelRecent:
		return levelLow + " " + title
	case levelLapsed:
		return levelHigh + " " + title
	}
	return t.Level + " " + title
}

func (w wording) title(name string) string {
	return cmp.Or(w.track.Titles[name], strings.ReplaceAll(name, "_", " "))
}
