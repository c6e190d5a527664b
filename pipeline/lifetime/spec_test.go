package lifetime

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// The sources, which read topics of the same names. Only orders have ids.
const (
	orders   = "orders"
	visits   = "visits"
	labels   = "labels"
	profiles = "profiles"
)

var topics = []string{orders, visits, labels, profiles}

// spec is what a story may vary in a spec file.
type spec struct {
	shards    int
	timezone  string
	wallClock bool
	// revisions says that a field, and not only the order of the records, orders the versions of an id.
	revisions bool
	// window is that of the features which the segmentations use.
	window        window
	extraFeatures []feature
	// edges cut spend into the named bands, and k is that of K-means.
	edges [2]float64
	k     int
	// learned names the entries of learnedSegmentations that the spec has.
	learned []string
	// ratesFrom is empty if orders have no lookup, and rates is its present table.
	ratesFrom string
	rates     rates
	predicts  bool
	// expires says that every feature of orders and visits has a window at first, so that ids and users expire.
	expires bool
}

type feature struct {
	name, source string
	op, of       string
	where, by    string
	window       window
	halfLife     time.Duration
	quantile     float64
}

type window struct {
	periods int
	unit    string
}

var bandNames = []string{"low", "mid", "high"}

var learnedSegmentations = map[string]string{
	"value":   "{method: kmeans, features: [spend, silence], k: K}",
	"split":   "{method: kmeans, features: [spend], k: 2, split_by: home}",
	"taste":   "{method: spherical, features: [shops], k: 2}",
	"density": "{method: dbscan, features: [spend, bookings]}",
	"score":   "{method: bands, features: [spend], bins: 3}",
	"kind":    "{method: classifier, features: [spend, bookings], label: label, learner: tree, bags: 3}",
	"alike":   "{method: affinity, features: [shops], neighbours: 2, min_shared: 2}",
}

func randomSpec(random *rand.Rand) spec {
	s := spec{
		shards:    1 + random.IntN(2),
		timezone:  pick(random, "UTC", "UTC", "America/New_York", "Asia/Kolkata", "Australia/Sydney"),
		wallClock: random.IntN(8) == 0,
		revisions: random.IntN(3) == 0,
		window:    randomWindow(random),
		edges:     randomEdges(random),
		k:         2 + random.IntN(2),
	}
	for n := range 2 + random.IntN(8) {
		s.extraFeatures = append(s.extraFeatures, randomFeature(random, fmt.Sprint("f", n)))
	}
	for range random.IntN(3) {
		s = s.toggled(randomLearned(random))
	}
	s.ratesFrom = pick(random, "", ratesInSpec, ratesOnTopic)
	if s.ratesFrom != "" {
		s.rates = randomRates(random)
	}
	s.predicts = random.IntN(5) == 0
	if random.IntN(4) == 0 {
		s.makeExpire(random)
	}
	return s
}

func (s *spec) makeExpire(random *rand.Rand) {
	s.expires = true
	s.window = shortWindow(random)
	for i := range s.extraFeatures {
		s.extraFeatures[i].window = shortWindow(random)
	}
	s.predicts = random.IntN(2) == 0
}

func shortWindow(random *rand.Rand) window {
	return pick(random,
		window{1 + random.IntN(72), "hours"},
		window{1 + random.IntN(20), "days"},
		window{1 + random.IntN(3), "weeks"},
		window{1, "months"},
	)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomLearned(random *rand.Rand) string {
	return pick(random, "value", "value", "split", "taste", "density", "score", "kind", "alike")
}

func randomEdges(random *rand.Rand) [2]float64 {
	lower := 20.005 + float64(random.IntN(200)) // no sum of cents is so near an edge that rounding could matter
	return [2]float64{lower, lower + float64(30+random.IntN(500))}
}

func randomWindow(random *rand.Rand) window {
	return pick(random,
		window{},
		window{},
		window{1 + random.IntN(72), "hours"},
		window{1 + random.IntN(45), "days"},
		window{1 + random.IntN(10), "weeks"},
		window{1 + random.IntN(4), "months"},
	)
}

func randomFeature(random *rand.Rand, name string) feature {
	f := feature{name: name, source: pick(random, orders, orders, visits), window: randomWindow(random)}
	f.op = pick(random, operationNames...)
	f.where = pick(random, "", "", "amount > 50", `shop == "s1"`)
	f.by = pick(random, "", "", "", "shop", "tags")
	switch f.op {
	case "count":
		f.of = pick(random, "", "tip")
	case "per_period":
		f.of = pick(random, "", "amount")
	case "first", "last":
		f.of = pick(random, "amount", "tip", "shop")
	case "distinct":
		f.of = pick(random, "amount", "shop")
	case "top":
		f.of = "shop"
	case "quantile":
		f.of, f.quantile = "amount", pick(random, 0.1, 0.25, 0.9)
	case "days_since_first", "days_since_last", "periods_active":
	default:
		f.of = pick(random, "amount", "tip")
	}
	if f.of == "shop" {
		f.by = ""
	}
	if f.window.periods == 0 && (f.op == "per_period" || f.op == "periods_active") {
		f.window = window{3, "months"}
	}
	if slices.Contains([]string{"count", "sum", "mean"}, f.op) && random.IntN(3) == 0 {
		f.halfLife = time.Duration(1+random.IntN(40)) * day
	}
	return f
}

// toggled adds a learned segmentation, or removes it.
func (s spec) toggled(name string) spec {
	if slices.Contains(s.learned, name) {
		s.learned = slices.DeleteFunc(slices.Clone(s.learned), func(other string) bool { return other == name })
	} else {
		s.learned = append(slices.Clone(s.learned), name)
	}
	return s
}

func (s spec) features() []feature {
	features := []feature{
		{name: "bookings", source: orders, op: "count", window: s.window},
		{name: "spend", source: orders, op: "sum", of: "amount", window: s.window},
		{name: "silence", source: orders, op: "days_since_last", window: s.window},
		{name: "home", source: orders, op: "first", of: "shop", window: s.window},
		{name: "shops", source: visits, op: "count", by: "shop", window: s.window},
		{name: "label", source: labels, op: "last", of: "shop"},
		{name: "plan", source: profiles, op: "last", of: "shop"},
		{name: "credit", source: profiles, op: "last", of: "tip"},
	}
	if s.ratesFrom != "" {
		levy := feature{name: "levy", source: orders, op: "sum", of: "rate"}
		if s.expires {
			levy.window = window{2, "weeks"}
		}
		features = append(features, levy)
	}
	return append(features, s.extraFeatures...)
}

const specTemplate = `name: %s
shards: %d
timezone: %s
clock: %s
sources:
  orders:
    user: user
    time: at
    id: {from: id, optional: true}%s
    fields: {%[6]s, cancelled: {type: bool, default: false}%[9]s}
    where: not cancelled
  visits: {user: user, time: at, fields: {%[6]s}, where: shop != "staff"}
  labels: {user: user, time: at, fields: {shop: text}}
  profiles: {kind: profile, user: user, time: at, fields: {shop: text, tip: number}}
segmentations:
  tier: {method: bands, features: [spend], edges: [%[7]v, %[8]v], names: [low, mid, high]}
  habit: {method: bands, rules: {keen: {when: bookings >= 3}, mild: {when: bookings >= 1}}}
`

const fields = `amount: number, tip: {type: number, optional: true}, shop: text, ` +
	`tags: {type: text, split: "|", optional: true}`

func (s spec) String() string {
	clock, updated := "event", ""
	if s.wallClock {
		clock = "wall"
	}
	if s.revisions {
		updated = "\n    updated: {from: revision, type: number}"
	}
	var text strings.Builder
	fmt.Fprintf(&text, specTemplate,
		pipelineName, s.shards, s.timezone, clock, updated, fields, s.edges[0], s.edges[1], s.rateField())
	for _, name := range s.learned {
		fmt.Fprintf(&text, "  %s: %s\n", name, strings.Replace(learnedSegmentations[name], "K", fmt.Sprint(s.k), 1))
	}
	text.WriteString("features:\n")
	for _, f := range s.features() {
		fmt.Fprintf(&text, "  %s: %v\n", f.name, f)
	}
	text.WriteString("  basket: {expr: spend / bookings}\n")
	if s.predicts {
		text.WriteString(predictionsText)
	}
	return text.String()
}

func (f feature) String() string {
	keys := []string{"source: " + f.source, "op: " + f.op}
	add := func(given bool, format string, args ...any) {
		if given {
			keys = append(keys, fmt.Sprintf(format, args...))
		}
	}
	add(f.of != "", "of: %s", f.of)
	add(f.where != "", "where: %s", f.where)
	add(f.by != "", "by: %s", f.by)
	add(f.window.periods > 0, "window: %d %s", f.window.periods, f.window.unit)
	add(f.halfLife > 0, "half_life: %v", f.halfLife)
	add(f.quantile > 0, "q: %v", f.quantile)
	return "{" + strings.Join(keys, ", ") + "}"
}
