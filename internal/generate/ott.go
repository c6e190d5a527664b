package generate

import "time"

var ott = domain{
	segmentation: "usage",
	shares:       []float64{0.8, 0.08, 0.12},
	tail:         4, users: 1500, eventsPerUser: 160, span: 60 * day,
	name:   numbered("sub-", 1),
	rate:   func(p persona) float64 { return subscribers[p.segment].rate },
	write:  writeFlow,
	others: map[string]func(persona) int{"consumption": mainSegment},
}

// apps holds each application's typical flow.
var apps = []struct {
	name                    string
	seconds, bytesPerSecond float64
}{
	{"WhatsApp", 40, 4e3}, {"Google", 25, 20e3}, {"Facebook", 90, 60e3}, {"Instagram", 120, 150e3},
	{"Spotify", 600, 25e3}, {"YouTube", 420, 350e3}, {"Netflix", 1500, 550e3}, {"Dropbox", 100, 400e3},
}

var subscribers = []struct {
	label        string
	rate, length float64
	apps         [8]float64
}{
	{"low", 0.6, 0.6, [8]float64{40, 30, 16, 6, 2, 5, 0.1, 0.4}},
	{"medium", 1.3, 1.2, [8]float64{18, 14, 20, 22, 14, 10, 1, 1}},
	{"high", 2.2, 2.6, [8]float64{10, 10, 8, 10, 6, 26, 22, 8}},
	{"medium", 1.2, 1.5, [8]float64{10, 40, 2, 1, 2, 4, 1, 40}}, // home workers, born in a split
}

func writeFlow(g *Generator, p persona) Event {
	const (
		lengthTrait = ownTraits + iota
		speedTrait
	)
	r, typical := &g.random, &subscribers[p.segment]
	g.out.begin("user_id", g.name, p.number)
	// Labels start once users have a history to be judged by, and favour no class.
	if g.progress() > 0.5 && !p.surging && r.chance(0.008/typical.rate) {
		g.out.time("at", g.now, time.RFC3339)
		g.out.text("label", typical.label)
		return g.out.end("ott-labels")
	}
	app := apps[pick(typical.apps[:], r.unit())]
	seconds := app.seconds * typical.length * (1 + p.shift) * p.quirk(lengthTrait, 0.25) * r.factor(0.6)
	g.out.time("started_at", g.now, time.RFC3339)
	g.out.text("app", app.name)
	g.out.integer("bytes", int(seconds*app.bytesPerSecond*p.quirk(speedTrait, 0.2)*r.factor(0.4)))
	g.out.decimal("seconds", seconds)
	return g.out.end("flows")
}
