package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

const keyedSpec = `
name: NAME
shards: 2
sources:
  orders:
    topic: NAME
    user: $key
    each: lines
    fields:
      price: number
      shop: {type: text, from: $header.shop}
      coupon: {type: text, from: "tags[key=coupon].value", optional: true}
features:
  lines: {op: count}
  spend: {op: sum, of: price}
  web: {op: sum, of: price, where: shop == "web"}
segmentations:
  value: {method: bands, features: [spend], edges: [20]}
`

func TestKeyedOrdersCountEveryLineOnceAndAreSampled(t *testing.T) {
	r := newRig(t, keyedSpec)
	r.connect().create(storedTopic{Name: r.name, Partitions: 2})
	// The long order fills more than a record of the shard topic.
	long := strings.Repeat(`{"price":1},`, 2999) + `{"price":1}`
	r.kcat(fmt.Sprintf(`ana|{"lines":[{"price":10},{"price":15}]}
bo|{"lines":[%s]}
bo|{"lines":[{"price":7},{"price":"free"}]}
ana|{"lines":[{"price":5}]}
`, long), "-P", "-t", r.name, "-K", "|", "-H", "shop=Web")
	r.run()
	r.shoal("wait")
	r.shoal("export", "--out", "live")
	r.wantFeatures("live", map[string]map[string]float64{"ana": {"lines": 3, "spend": 30}, "bo": {"lines": 3000}})

	for _, printed := range []string{r.shoal("status"), r.shoal("check", "--topics")} {
		for _, hint := range []string{"no record has a value at tags[key=coupon].value", `but is "Web" in 4 records`} {
			if !strings.Contains(printed, hint) {
				t.Errorf("no %q in\n%s", hint, printed)
			}
		}
	}
	drafted := r.shoal("init", "--topic", r.name)
	r.write("draft.yaml", drafted)
	checked := r.shoal("check", "--spec", "draft.yaml", "--topics")
	if !strings.Contains(drafted, "user: $key") || !strings.Contains(drafted, "time: $timestamp") {
		t.Errorf("the draft is\n%s\nand gives\n%s", drafted, checked)
	}
}
