package generate

import "time"

// The users are ads, but the planted segments are audiences, which belong to shows. How much of
// an ad is viewed depends on the ad, on the show, and on how the ad suits the show's audience.
var ads = domain{
	segmentation: "shows",
	shares:       []float64{0.25, 0.25, 0.25, 0.25},
	tail:         2, users: 120, eventsPerUser: 500, span: 28 * day,
	subjects: shows,
	name:     numbered("show-", 1),
	rate:     func(persona) float64 { return 0.5 },
	write:    writeView,
}

const shows = 40

var adName = numbered("ad-", 1)

func writeView(g *Generator, p persona) Event {
	const (
		appealTrait = ownTraits + iota
		patienceTrait
		airedTrait
		suitsTrait = airedTrait + shows
	)
	r := &g.random
	ad, show := p, p
	if p.surging {
		ad = g.persona(r.below(g.options.Users))
	} else {
		// An ad never runs on about a third of the shows, which leaves cells to predict.
		number := r.rank(shows, 20)
		for ad.trait(airedTrait+number) < 0.35 && number != ad.number%shows {
			number = r.rank(shows, 20)
		}
		show = g.persona(number)
	}
	percent := 58 + 8*normal(ad.bits(appealTrait)) + 2.5*normal(show.bits(patienceTrait)) - 10*show.shift +
		10*normal(ad.bits(suitsTrait+show.segment)) + 9*normal(r.bits())
	g.out.begin("ad_id", adName, ad.number)
	g.out.time("at", g.now, time.RFC3339)
	g.out.id("show", "show-", int64(show.number+1))
	g.out.decimal("percent_viewed", min(max(percent, 0), 100))
	return g.out.end("ad-views")
}
