package describe_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"shoal/stages/assign"
	"shoal/stages/describe"
)

const everyMethod = `
  value: {features: [spend, orders, recency, lead], profile: [country, genres]}
  split: {features: [spend, recency], split_by: country, k: 2}
  taste: {method: spherical, features: [videos], k: 3}
  mix: {features: [genres, country], k: 3, pca: auto}
  dense: {method: dbscan, features: [country, recency], eps: 0.5}
  overall: {features: [value, taste], k: 3}
  rfm: {method: bands, features: [recency, orders, spend]}
  fixed: {method: bands, features: [spend], edges: [50, 200]}
  ruled: {method: bands, rules: {home: {when: country == "DE"}, big: {when: spend > 200}}}
  class: {method: classifier, features: [spend, genres], start_from: taste,
    order_by: spend, classes: [low, medium, high], learner: tree}
  shows: {method: affinity, features: [viewed]}
report: {value: spend, offers: {products: bought}}
`

func TestEveryMethodGetsFiveCriteria(t *testing.T) {
	in := fitted(withFeatures(everyMethod), referenceUsers(t))
	_, in.Previous = describe.Describe(in)
	for _, s := range reportOf(in).Segmentations {
		c := s.Criteria
		if c == nil {
			t.Errorf("%s has no criteria: %v", s.Name, in.Notes)
			continue
		}
		if !(c.Understandability.Described > 0) || !(c.Homogeneity.Spread < 1) || !c.Independence.Separation.Defined() ||
			c.Stability.Previous != 1 || c.Stability.Moved != 0 ||
			!c.Actionability.ValueLift.Defined() && !c.Actionability.TopLift.Defined() {
			t.Errorf("%s: %+v", s.Name, *c)
		}
		if !(c.Stability.Resample > 0.3) {
			t.Errorf("%s scores %v against a resample", s.Name, c.Stability.Resample)
		}
	}
}

func TestReportRoundTripsWhateverTheUsers(t *testing.T) {
	each := func(change func(i int, r *record)) []record {
		records := referenceUsers(t)[:120]
		for i := range records {
			change(i, &records[i])
		}
		return records
	}
	cases := map[string][]record{
		"nobody": nil, "one user": referenceUsers(t)[:1], "three users": referenceUsers(t)[:3],
		"no values": each(func(_ int, r *record) { *r = record{ID: r.ID} }),
		"two kinds of user": each(func(i int, r *record) {
			x := float64(i % 2)
			*r = record{
				ID:      r.ID,
				Numbers: map[string]float64{"spend": x, "orders": 1, "recency": -x},
				Vectors: map[string]map[string]float64{"videos": {"v": x}},
			}
		}),
		"huge": each(func(i int, r *record) { r.Numbers["spend"] = math.MaxFloat64 * float64(i%3-1) }),
		"tiny": each(func(i int, r *record) { r.Numbers["spend"] = 5e-324 * float64(i) }),
	}
	for name, records := range cases {
		t.Run(name, func(t *testing.T) {
			text := must(json.Marshal(reportOf(fitted(withFeatures(everyMethod), records))))
			var back describe.Report
			if err := json.Unmarshal(text, &back); err != nil || !bytes.Equal(text, must(json.Marshal(&back))) {
				t.Errorf("the report changed on its way through JSON: %v", err)
			}
		})
	}
}

func TestReportIsRepeatableAndNamesOnlyUsersToLabel(t *testing.T) {
	in := fitted(withFeatures(everyMethod), referenceUsers(t))
	before := must(json.Marshal(in.Set))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r := reportOf(in)
	runtime.GOMAXPROCS(8)
	if !bytes.Equal(must(json.Marshal(r)), must(json.Marshal(reportOf(in)))) ||
		!bytes.Equal(before, must(json.Marshal(in.Set))) {
		t.Error("a second report differs, or the models were changed")
	}
	classifier := r.Segmentation("class").Groups[0].Classifier
	classifier.ToLabel = nil
	if bytes.Contains(must(json.Marshal(r)), []byte(`"user0`)) {
		t.Error("the report holds a user's id")
	}
	if classifier.Caveat == "" {
		t.Error("scores against a clustering have no caveat")
	}
}

// crowd makes users with the given numbers.
func crowd(size int, numbers func(i int, rng *rand.Rand) map[string]float64) []record {
	rng := rand.New(rand.NewPCG(3, 4))
	records := make([]record, size)
	for i := range records {
		records[i] = record{ID: fmt.Sprintf("u%06d", i), Numbers: numbers(i, rng), Vectors: map[string]map[string]float64{}}
	}
	return records
}

func TestLevels(t *testing.T) {
	records := crowd(2000, func(i int, rng *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": float64(i), "noise": rng.Float64(), "data": float64(max(i-1599, 0))}
	})
	r := reportOf(fitted(withFeatures("  fifths: {method: bands, features: [spend], profile: [noise, data]}"), records))
	var got []string
	for _, s := range r.Segmentations[0].Segments {
		got = append(got, fmt.Sprint(s.Detail.Description, "/", s.Detail.Traits[1].Level, "/", s.Detail.Traits[2].Level))
	}
	want := []string{
		"LOW spend/AVERAGE/LOW",
		"MEDIUM LOW spend/AVERAGE/LOW",
		"MEDIUM spend/AVERAGE/LOW",
		"MEDIUM HIGH spend/AVERAGE/LOW",
		"HIGH spend/AVERAGE/HIGH",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestResampleTellsRealSegmentsFromArbitraryOnes(t *testing.T) {
	resample := func(gap float64) describe.Number {
		records := crowd(600, func(i int, rng *rand.Rand) map[string]float64 {
			return map[string]float64{
				"spend":  gap*float64(i%5) + rng.NormFloat64(),
				"orders": rng.NormFloat64(),
				"noise":  rng.NormFloat64(),
			}
		})
		r := reportOf(fitted(withFeatures("  s: {features: [spend, orders, noise], k: 5, scale: none}"), records))
		return r.Segmentations[0].Criteria.Stability.Resample
	}
	if planted, blob := resample(12), resample(0); planted < 0.99 || blob > 0.8 {
		t.Errorf("planted segments score %v, and slices of one blob %v", planted, blob)
	}
}

func TestOneViewerCannotTopTheList(t *testing.T) {
	records := crowd(200, func(i int, _ *rand.Rand) map[string]float64 { return map[string]float64{"spend": float64(i)} })
	for i := range 60 {
		records[2*i].Vectors["videos"] = map[string]float64{"hit": 1, fmt.Sprint("obscure", i): 1}
	}
	r := reportOf(fitted(withFeatures("  s: {method: bands, features: [spend], bins: 2, profile: [videos]}"), records))
	top := r.Segmentations[0].Segments[0].Detail.Items[0].Top
	if len(top) != 1 || top[0].Key != "hit" || top[0].Users != 50 {
		t.Errorf("got %+v", top)
	}
}

func TestTitlesStandForTheirIDs(t *testing.T) {
	records := crowd(100, func(i int, _ *rand.Rand) map[string]float64 { return map[string]float64{"spend": float64(i)} })
	for i := range 30 {
		records[i].Vectors = map[string]map[string]float64{"videos": {"v-42": 1}, "genres": {"Paper River": 1}}
	}
	r := reportOf(
		fitted(withFeatures("  s: {method: bands, features: [spend], bins: 2, profile: [videos, genres]}"), records),
	)
	if got := r.Segmentations[0].Segments[0].Detail.Description; got != "MEDIUM LOW spend; genres: Paper River" {
		t.Errorf("got %q", got)
	}
}

func TestSplitGroupsAreJudgedAmongThemselves(t *testing.T) {
	records := crowd(2000, func(i int, rng *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": 1000*float64(i%2) + rng.Float64(), "noise": rng.Float64()}
	})
	for i := range records {
		records[i].Country = []string{"poor", "rich"}[i%2]
	}
	r := reportOf(fitted(withFeatures(`
  a: {method: bands, features: [spend], bins: 3, split_by: country}
  b: {method: bands, features: [noise], bins: 3, split_by: country}`), records))
	for _, s := range r.Segmentation("a").Segments {
		if strings.HasSuffix(s.Name, "3") != (s.Detail.Description == "HIGH spend") {
			t.Errorf("%s is described as %s", s.Name, s.Detail.Description)
		}
	}
	if len(r.Crosses) != 2 || r.Crosses[0].Association > 0.1 || r.Crosses[1].Association > 0.1 {
		t.Errorf("the split alone shows as an association: %+v", r.Crosses)
	}
}

func TestSizesComeFromThePopulation(t *testing.T) {
	in := fitted(withFeatures("  s: {method: bands, features: [spend], edges: [100, 1e9]}"), referenceUsers(t))
	in.Sizes["s"] = map[assign.ID]int64{1: 6000, 2: 3999, 3: 1}
	in.Segments[0][0] = 99 // left over from an older model
	s := reportOf(in).Segmentations[0]
	if s.Users != 10_000 || s.Segments[0].Share != 0.6 || s.Segments[2].Users != 1 || s.Segments[2].Detail != nil ||
		s.Groups[0].Sampled != 299 {
		t.Errorf("got %+v with %+v", s, s.Segments[2])
	}
}

func TestRareKeysAreNamed(t *testing.T) {
	r := reportOf(fitted(withFeatures("  s: {features: [bought, suite], k: 2, min_usage: 0.2}"), referenceUsers(t)))
	got := fmt.Sprint(r.Segmentations[0].Groups[0].LeftOut)
	if !strings.Contains(got, "{suite ") || !strings.Contains(got, "{bought[roaming] used by 14.7%") {
		t.Errorf("left out: %s", got)
	}
}

func TestBestOffersAreTheLikeliestNotYetBought(t *testing.T) {
	in := reference(t)
	var r describe.Report
	if err := json.Unmarshal(must(json.Marshal(reportOf(in))), &r); err != nil {
		t.Fatal(err)
	}
	offers := func(value, taste assign.ID, bought map[string]float64) (products string) {
		user := record{Vectors: map[string]map[string]float64{"bought": bought}}.user(in.Schema)
		best := r.BestOffers(map[string]assign.ID{"value": value, "taste": taste}, &user.Values)
		quick := r.Offers.NewOfferer([]string{"taste", "other", "value"}).Best([]assign.ID{taste, 7, value}, &user.Values)
		if fmt.Sprint(quick) != fmt.Sprint(best) {
			t.Errorf("an Offerer gives %v instead of %v", quick, best)
		}
		for _, offer := range best {
			products += fmt.Sprintf("%s by %d; ", offer.Product, len(offer.When))
		}
		return products
	}
	for got, want := range map[*string]string{
		new(offers(2, 1, nil)):                           "data by 1; voice by 1; ",
		new(offers(2, 1, map[string]float64{"data": 1})): "voice by 1; ",
		new(offers(1, 3, nil)):                           "roaming by 2; ",
		new(offers(4, 0, nil)):                           "",
	} {
		if *got != want {
			t.Errorf("got %q, want %q", *got, want)
		}
	}
}

func TestNoRulesFromChanceOrFromThePurchasesThemselves(t *testing.T) {
	records := crowd(3000, func(_ int, rng *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": rng.Float64(), "noise": rng.Float64()}
	})
	rng := rand.New(rand.NewPCG(5, 6))
	for i := range records {
		records[i].Vectors["bought"] = map[string]float64{fmt.Sprint("product", rng.IntN(3)): 1}
	}
	r := reportOf(fitted(withFeatures(`
  a: {method: bands, features: [spend]}
  b: {method: bands, features: [noise]}
  buyers: {features: [bought], k: 3}
  overall: {features: [a, buyers], k: 3}
report: {offers: {products: bought}}`), records))
	if !slices.Equal(r.Offers.From, []string{"a", "b"}) || len(r.Offers.Rules) > 0 {
		t.Errorf("got %+v", r.Offers)
	}
}

func TestSizeIsBounded(t *testing.T) {
	records := crowd(5000, func(_ int, rng *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": rng.Float64(), "noise": rng.Float64(), "lead": rng.Float64()}
	})
	r := reportOf(fitted(withFeatures(`
  a: {method: bands, features: [spend, noise, lead], bins: 10}
  b: {method: bands, features: [spend], bins: 100}`), records))
	if size := len(must(json.Marshal(r))); size > 600_000 || len(r.Notes) != 1 || len(r.Segmentations[0].Segments) < 900 {
		t.Errorf("%d bytes, with notes %q", size, r.Notes)
	}
}
