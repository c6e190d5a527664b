package aggregate_test

import "testing"

func TestANewOperationGetsEveryModifier(t *testing.T) {
	plan := compile(t, `
  range: {op: spread, of: amount, where: channel == "web", window: 3 hours}
  ranges: {op: spread, of: amount, by: tags}
  rare: {op: rarest, of: tags}
`)
	events := pack(t, plan,
		`"at":"2026-03-01T09:59:59Z","amount":1,"channel":"web","tags":"a|b"`,
		`"at":"2026-03-01T10:00:00Z","amount":10,"channel":"web","tags":"a"`,
		`"at":"2026-03-01T11:00:00Z","amount":500,"channel":"shop","tags":"b|c"`,
		`"at":"2026-03-01T12:00:00Z","amount":99,"channel":"web","tags":"c","id":"x"`,
		`"at":"2026-03-01T12:00:00Z","amount":25,"channel":"web","tags":"a","id":"x"`,
	)
	clock := at(t, "2026-03-01T12:30:00Z")
	same(t, features(t, plan, foldInto(t, plan, events, 1, clock), clock), map[string]float64{
		"orders": 4, "range": 15, "ranges[a]": 24, "ranges[b]": 499, "ranges[c]": 0, "rare=c": 1,
	})
}
