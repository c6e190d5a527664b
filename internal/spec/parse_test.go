package spec_test

import (
	"encoding/json"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
)

const shop = `name: shop
sources:
  orders:
    user: customer.id
    time: placed_at
    fields:
      amount: number
      channel: {type: text, from: meta.channel, optional: true}
      net: {expr: amount * 0.8}
    where: amount >= 0
features:
  orders: {op: count}
  spend: {op: sum, of: amount, half_life: 7d}
  web_spend: {op: sum, of: amount, where: channel == "web", window: 6 months}
  basket: {expr: spend / orders}
segmentations:
  value:
    method: kmeans
    features: [orders, spend]
    k: 5
`

var disk = map[string]string{
	"specs/shop.yaml": shop,
	"specs/loop.yaml": "extends: loop.yaml",
	"specs/apps.csv":  "\ufeffport,App\r\n443,\"web, secure\"\r\n\r\n53,dns\r\n",
	"specs/twice.csv": "port,app\n53,dns\n53,other\n",
}

func parseText(text string) (*spec.Spec, error) {
	return spec.Parse("specs/my.yaml", []byte(text), func(path string) ([]byte, error) {
		if text, ok := disk[path]; ok {
			return []byte(text), nil
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	})
}

func parsed(t *testing.T, text string) *spec.Spec {
	t.Helper()
	s, err := parseText(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDefaultsAndUnits(t *testing.T) {
	s := parsed(t, shop)
	source := s.Sources[0]
	got := []any{
		s.Interval,
		s.Shards,
		s.Seed,
		s.Clock,
		s.Location(),
		source.Topic,
		source.Format,
		source.Field(source.User).From,
		s.Features[1].Source,
		s.Features[1].HalfLife,
		s.Features[2].Window,
	}
	want := []any{
		time.Hour,
		24,
		uint64(1),
		"event",
		time.UTC,
		"orders",
		"json",
		"customer.id",
		"orders",
		7 * 24 * time.Hour,
		spec.Window{Periods: 6, Unit: spec.Months},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpellingsOfTheSameSpec(t *testing.T) {
	want := asJSON(t, parsed(t, shop))
	for _, text := range []string{
		"\ufeff" + shop, strings.ReplaceAll(shop, "\n", "\r\n"), "---\n" + shop + "---\n", "extends: shop.yaml\nfeatures:\n",
		strings.NewReplacer(
			"spend: {op: sum, of: amount, half", "spend: {<<: &sum {op: sum, of: amount}, half",
			"{op: sum, of: amount, where", "{<<: *sum, where",
		).Replace(shop),
	} {
		if got := asJSON(t, parsed(t, text)); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestExtendsMergesAndRemoves(t *testing.T) {
	s := parsed(t, `
extends: shop.yaml
name: outlet
sources:
  orders:
    time: {layout: DD/MM/YYYY}
    where: null
    fields:
      amount: {from: total}
      channel: {value: web}
      app: {from: port, lookup: {file: apps.csv, value: app}}
  labels: {user: id, time: at}
features:
  web_spend: null
  spend: {expr: orders * 2}
segmentations:
  value: {k: 3}`)
	source := s.Sources[0]
	got := asJSON(
		t,
		[]any{
			s.Name,
			source.Where,
			source.Field(source.Time),
			source.Fields[:2],
			source.Field("app").Lookup.Table,
			s.Features,
			s.Segmentations[0].K,
			s.Segmentations[0].Features,
		},
	)
	want := `["outlet","",{"name":"placed_at","type":"time","from":"placed_at","layout":"DD/MM/YYYY"},` +
		`[{"name":"amount","type":"number","from":"total"},` +
		`{"name":"channel","type":"text","value":"web","optional":true}],` +
		`{"443":"web, secure","53":"dns"},` +
		`[{"name":"orders","op":"count","source":"orders"},{"name":"spend","expr":"orders * 2"},` +
		`{"name":"basket","expr":"spend / orders"}],"3",["orders","spend"]]`
	if got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"features:\n  orders", "feature:\n  orders", `my.yaml:11: unknown key "feature"; did you mean "features"?`},
		{"optional:", "optinal:", `my.yaml:8: unknown key "optinal" in "channel"; did you mean "optional"?`},
		{"amount: number", "amount: numbr", `my.yaml:7: unknown type "numbr"; did you mean "number"?`},
		{"{op: count}", "{op: count, source: order}", `my.yaml:12: unknown source "order"; did you mean "orders"?`},
		{"6 months", "6 moons", `my.yaml:14: "6 moons" is not a window`},
		{"7d", "7", `my.yaml:13: "7" is not a duration`},
		{"name: shop", "name: shop{1}", `my.yaml:1: name "shop{1}" must be`},
		{"name: shop", "name: shop\nshards: 2.5", `my.yaml:2: shards must be a whole number`},
		{"name: shop", "name: shop\nshards: 0", `my.yaml:2: shards must be from 1`},
		{"name: shop", "name: shop\ntimezone: Lisbon", `my.yaml:2: unknown timezone`},
		{"name: shop", "extends: hotle", `my.yaml:1: unknown preset "hotle"; did you mean "hotel"?`},
		{"name: shop", "extends: loop.yaml", `loop.yaml:1: ` + "`extends` goes more than"},
		{"    user: customer.id\n", "", "my.yaml:3: source \"orders\" needs `user`"},
		{"customer.id", "amount", `my.yaml:7: "amount" is the user, which is kept as text`},
		{"  basket:", "  spend:", `my.yaml:15: "spend" is already given on line 13`},
		{"amount * 0.8", "max(amount, 1)", `my.yaml:9: unknown key "1)" in "net"; inside braces, put quotes`},
		{"    k: 5", "\tk: 5", `not valid YAML`},
		{"amount >= 0", "!missing(amount)", `my.yaml:10: YAML reads`},
		{"{expr: amount * 0.8}", "{lookup: nowhere.csv}", `my.yaml:9: open specs/nowhere.csv`},
		{"{expr: amount * 0.8}", "{lookup: twice.csv}", `my.yaml:9: twice.csv:3 gives "53" a second`},
		{
			shop, "extends: shop.yaml\nfeatures: {spent: null}",
			`my.yaml:2: there is no "spent" to remove; did you mean "spend"?`,
		},
		{shop, "extends: shop.yaml\nfeatures:\n  spend: {op: count, source: total}", `my.yaml:3: unknown source`},
		{shop, "a: &a [*a]", `nested over`},
		{
			shop,
			"a: &a [x, x, x, x, x, x, x, x]\nb: &b [" + strings.Repeat("*a, ", 200) +
				"]\nc: [" + strings.Repeat("*b, ", 200) + "]",
			`aliases expanded`,
		},
		{shop, strings.Repeat("#", spec.MaxBytes+1), `over the limit of 1 MiB`},
		{shop, "", `is empty`},
	} {
		if _, err := parseText(
			strings.Replace(shop, c[0], c[1], 1),
		); err == nil || !strings.Contains(err.Error(), c[2]) ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60q\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestMap(t *testing.T) {
	s := parsed(t, shop)
	for field, column := range map[string]string{"user": "Client", "placed_at": "Day", "orders.amount": "Total"} {
		if err := s.Map(field, column); err != nil {
			t.Fatal(err)
		}
	}
	source := s.Sources[0]
	if got := source.Field(
		source.User,
	).From + source.Field(
		source.Time,
	).From + source.Field(
		"amount",
	).From; got != "ClientDayTotal" {
		t.Errorf("got %s", got)
	}
	if err := s.Map("amont", "x"); err == nil || !strings.Contains(err.Error(), `did you mean "amount"?`) {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that a spec is refused, or else survives being stored and can be compiled without a crash.
func FuzzParse(f *testing.F) {
	f.Add(shop)
	f.Add(
		"extends: shop.yaml\nsources: {orders: {id: {from: a, missing: [NULL, /x+/]}, " +
			"fields: {b: {lookup: apps.csv}, c: {values: [], scale: ~}}}}",
	)
	for _, name := range spec.PresetNames() {
		text, _ := spec.PresetText(name)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseText(text)
		if err != nil {
			return
		}
		var stored spec.Spec
		if err := json.Unmarshal([]byte(asJSON(t, s)), &stored); err != nil || asJSON(t, &stored) != asJSON(t, s) {
			t.Fatalf("the stored spec differs: %v", err)
		}
		_, err = aggregate.Compile(s)
		if _, storedErr := aggregate.Compile(&stored); (err == nil) != (storedErr == nil) {
			t.Fatalf("it compiles with %v, but once stored with %v", err, storedErr)
		}
	})
}
