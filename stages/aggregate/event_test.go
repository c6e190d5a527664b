package aggregate_test

import (
	"math"
	"strings"
	"testing"

	"shoal/stages/aggregate"
)

const cancellable = `
name: shop
sources:
  orders:
    topic: orders
    user: user
    time: at
    id: id
    updated: changed
    fields:
      status: text
      changed: {type: KIND, optional: true}
    where: status != "cancelled"
features:
  orders: {op: count}
segmentations:
  size: {method: kmeans, features: [orders], k: 2}
`

func TestACancellationHappensWhenItWasWrittenUnlessItSaysWhen(t *testing.T) {
	const (
		january = "2026-01-01T00:00:00Z"
		march   = "2026-03-01T00:00:00Z"
		written = "2026-06-01T00:00:00Z"
	)
	for name, c := range map[string]struct{ kind, fields, want string }{
		"sent again":        {"time", `"at":"` + january + `","changed":"` + march + `"`, march},
		"of a later event":  {"time", `"at":"` + march + `","changed":"` + january + `"`, march},
		"of an unknown one": {"time", `"changed":"` + january + `"`, written},
		"with no update":    {"time", `"at":"` + january + `"`, written},
		"with a revision":   {"number", `"at":"` + january + `","changed":2`, written},
	} {
		t.Run(name, func(t *testing.T) {
			plan := compileSpec(t, strings.Replace(cancellable, "KIND", c.kind, 1))
			message := `{"user":"ana","id":"o1","status":"cancelled",` + c.fields + `}`
			record, err := plan.Source(0).NewDecoder().Message([]byte(message), math.MaxInt64)
			must(t, err)
			event, err := plan.Pack(nil, 0, record, aggregate.Position{Timestamp: at(t, written)})
			must(t, err)
			if got := plan.HappenedAt(event); got != at(t, c.want) {
				t.Errorf("it happened at %d, want %s", got, c.want)
			}
		})
	}
}
