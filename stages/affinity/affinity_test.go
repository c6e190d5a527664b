package affinity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"shoal/stages/affinity"
	"shoal/stages/feature"
)

// views holds each ad's value on each show.
type views map[string]map[string]float64

func (v views) set(ad, show string, value float64) {
	if v[ad] == nil {
		v[ad] = map[string]float64{}
	}
	v[ad][show] = value
}

func (v views) vector(ad string) (entries []feature.Entry) {
	for _, show := range slices.Sorted(maps.Keys(v[ad])) {
		entries = append(entries, feature.Entry{Key: show, Value: v[ad][show]})
	}
	return entries
}

func (v views) users() (ads []feature.User) {
	for _, ad := range slices.Sorted(maps.Keys(v)) {
		ads = append(
			ads,
			feature.User{ID: ad, Values: feature.Values{Active: true, Vectors: [][]feature.Entry{v.vector(ad)}}},
		)
	}
	return ads
}

func (v views) fit(o affinity.Options, previous *affinity.Model) *affinity.Model {
	return affinity.Fit(v.users(), 0, o, previous)
}

// alike gives every ad the same value on every show, but for each show's fixed shift.
func alike(shifts map[string]float64) views {
	v := views{}
	for ad := range 8 {
		for show, shift := range shifts {
			v.set(fmt.Sprint("ad", ad), show, 10*float64(ad)+shift)
		}
	}
	return v
}

// planted puts show s in genre s mod 8; an ad fares alike on the shows of one genre.
func planted(ads, shows, each int, offsets float64) views {
	rng, v := rand.New(rand.NewPCG(1, 2)), views{}
	for ad := range ads {
		var appeal [8]float64
		for g := range appeal {
			appeal[g] = 50 + 12*rng.NormFloat64()
		}
		for range each {
			s := rng.IntN(shows)
			v.set(fmt.Sprint("ad", ad), fmt.Sprint(s), appeal[s%8]+offsets*math.Sin(float64(s*s))+2*rng.NormFloat64())
		}
	}
	return v
}

func neighbours(m *affinity.Model, show string) (names []string) {
	for _, n := range m.Neighbours(show) {
		names = append(names, n.Show)
	}
	return names
}

func wantNeighbours(t *testing.T, m *affinity.Model, show string, want ...string) {
	t.Helper()
	if got := neighbours(m, show); !slices.Equal(got, want) {
		t.Errorf("neighbours of %s are %v, want %v", show, got, want)
	}
}

func TestOppositeDifferencesDoNotCancel(t *testing.T) {
	v := alike(map[string]float64{"a": 0, "b": 3})
	for ad := range 8 {
		v.set(fmt.Sprint("ad", ad), "c", 10*float64(ad)+float64(20*(ad%2)-10))
	}
	m := v.fit(affinity.Options{}, nil)
	wantNeighbours(t, m, "a", "b", "c")
	if n := m.Neighbours("a")[1]; n.Distance != 10 || n.Offset != 0 {
		t.Errorf("a to c: %+v, want distance 10 and offset 0", n)
	}
	wantNeighbours(t, v.fit(affinity.Options{MaxDeviation: 5}, nil), "a", "b")
	wantNeighbours(t, v.fit(affinity.Options{MinShared: 9}, nil), "a")
}

func TestLikenessIsNotTransitive(t *testing.T) {
	m := alike(map[string]float64{"a": 0, "b": 3, "c": 5}).fit(affinity.Options{Neighbours: 1}, nil)
	wantNeighbours(t, m, "a", "b")
	wantNeighbours(t, m, "b", "c")
}

func TestNeighbourHoldsUntilClearlyBeaten(t *testing.T) {
	o := affinity.Options{Neighbours: 1, Margin: 0.1}
	first := alike(map[string]float64{"a": 0, "b": 4, "c": -5}).fit(o, nil)
	slightly := alike(map[string]float64{"a": 0, "b": 4, "c": -3.9})
	wantNeighbours(t, slightly.fit(o, nil), "a", "c")
	wantNeighbours(t, slightly.fit(o, first), "a", "b")
	wantNeighbours(t, alike(map[string]float64{"a": 0, "b": 4, "c": -3}).fit(o, first), "a", "c")
}

func TestPredictionIgnoresTheObservedCell(t *testing.T) {
	m := alike(map[string]float64{"a": 0, "b": 2, "c": 6}).fit(affinity.Options{}, nil)
	p, _ := m.Predict(
		[]feature.Entry{{Key: "a", Value: 1}, {Key: "b", Value: 42}, {Key: "c", Value: 46}, {Key: "new", Value: 9}},
		"a",
	)
	if p.Nearest != 44 || p.Corrected != 40 || *p.Observed != 1 || len(p.From) != 2 {
		t.Errorf("got %+v, want nearest 44 and corrected 40 from two shows", p)
	}
	if _, ok := m.Predict(nil, "new"); ok {
		t.Error("predicted for an unknown show")
	}
}

func TestOffsetsAreUsedWhenTheyHelp(t *testing.T) {
	m := planted(1500, 48, 14, 6).fit(affinity.Options{}, nil)
	if h := m.HeldOut; m.Method == affinity.Nearest || h.Corrected.RMSE >= h.Nearest.RMSE {
		t.Errorf("chose %s with %+v", m.Method, h)
	}
	for s := range 48 {
		for _, name := range neighbours(m, fmt.Sprint(s)) {
			var other int
			if _, err := fmt.Sscan(name, &other); err != nil || other%8 != s%8 {
				t.Errorf("show %d has neighbour %s from another genre", s, name)
			}
		}
	}
}

func TestModelsRoundTripAndStayBounded(t *testing.T) {
	extreme := alike(map[string]float64{"a": 0, "b": 1})
	extreme.set("ad0", "a", math.MaxFloat64)
	extreme.set("ad0", "b", -math.MaxFloat64)
	many, wide := views{}, map[string]float64{}
	for show := range affinity.MaxShows + 7 {
		many.set(fmt.Sprint("ad", show%2000), fmt.Sprint(show), 1)
	}
	for show := range 700 {
		wide[fmt.Sprint(show)] = float64(show) / 100
	}
	for name, v := range map[string]views{
		"none": {}, "one": {"x": {"a": 1}}, "extreme": extreme, "many": many, "wide": alike(wide),
	} {
		m := v.fit(affinity.Options{}, nil)
		text, err := json.Marshal(m)
		var back affinity.Model
		if err != nil || json.Unmarshal(text, &back) != nil || back.Check() != nil || !reflect.DeepEqual(m, &back) {
			t.Errorf("%s: the model does not round-trip: %v", name, err)
		}
		if len(text) > 5<<20 || name == "many" && m.LeftOut != 7 {
			t.Errorf("%s: %d bytes, with %d shows left out", name, len(text), m.LeftOut)
		}
	}
}

func TestCheckRefusesADamagedModel(t *testing.T) {
	m := alike(map[string]float64{"a": 0, "b": 1}).fit(affinity.Options{}, nil)
	m.Shows[0].Pairs[0].Other = 2
	if m.Check() == nil {
		t.Error("accepted a pair with a show that does not exist")
	}
}

func BenchmarkFit(b *testing.B) {
	ads := planted(100_000, 3000, 30, 6).users()
	for b.Loop() {
		affinity.Fit(ads, 0, affinity.Options{}, nil)
	}
}
