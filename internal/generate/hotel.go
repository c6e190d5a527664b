package generate

import "time"

var hotel = domain{
	segmentation: "value",
	shares:       []float64{0.22, 0.3, 0.26, 0.22},
	tail:         6, users: 3000, eventsPerUser: 12, span: 730 * day,
	name:   numbered("g-", 1),
	rate:   bookingRate,
	write:  writeBooking,
	others: map[string]func(persona) int{"premium": mainSegment},
}

// guests holds each segment's typical booking; price is for one room-night.
var guests = []struct{ rate, nights, rooms, leadDays, price float64 }{
	{0.5, 6, 1, 15, 260},   // luxury breaks
	{0.7, 4, 1, 50, 80},    // trips on a budget, until they stop coming
	{1.1, 1.5, 1, 12, 220}, // business
	{1.1, 3, 2, 100, 75},   // tour organisers
	{0.5, 12, 3, 160, 140}, // family holidays, born in a split
}

const (
	nightsTrait = ownTraits + iota
	leadTrait
	priceTrait
	lapseTrait
)

const lapsedGuests = 1

func bookingRate(p persona) float64 {
	if p.segment == lapsedGuests && p.hasLapsed(lapseTrait) {
		return 0
	}
	return guests[p.segment].rate
}

type booking struct {
	id                      int64
	guest                   int
	masked                  bool
	booked                  time.Time
	leadDays, nights, rooms int
	price                   float64
	status                  string
}

func writeBooking(g *Generator, p persona) Event {
	r, typical := &g.random, guests[p.segment]
	b := booking{
		id: g.count, guest: p.number, masked: r.chance(0.02) && !g.live.tidy, booked: g.now, status: "confirmed",
		leadDays: r.round(typical.leadDays * p.quirk(leadTrait, 0.2) * r.factor(0.25)),
		nights:   max(1, r.round(typical.nights*(1+0.5*p.shift)*p.quirk(nightsTrait, 0.12)*r.factor(0.15))),
		rooms:    r.round(typical.rooms + 0.02),
		price:    typical.price * (1 + 0.4*p.shift) * p.quirk(priceTrait, 0.08) * r.factor(0.1),
	}
	// A tenth of the bookings are amended or cancelled, some records later. Those versions
	// take no turn from the guest in hand.
	const backlog = 20
	if len(g.amendments) > backlog && !p.surging {
		b, g.amendments = g.amendments[0], g.amendments[1:]
		g.due++
	} else if r.chance(0.1) {
		g.amendments = append(g.amendments, b.amended(r))
	}
	return b.write(g)
}

func (b booking) amended(r *random) booking {
	if r.chance(0.4) {
		b.status = "cancelled"
	} else {
		b.nights = max(1, b.nights-1+2*r.below(2))
	}
	return b
}

func maskedName(dst []byte, _ int) []byte { return append(dst, "****"...) }

func (b booking) write(g *Generator) Event {
	name := g.name
	if b.masked {
		name = maskedName
	}
	checkin := b.booked.AddDate(0, 0, b.leadDays)
	g.out.begin("guest_id", name, b.guest)
	g.out.id("booking_id", "b-", b.id)
	g.out.time("booked_at", b.booked, time.RFC3339)
	g.out.time("updated_at", g.now, time.RFC3339)
	g.out.text("status", b.status)
	g.out.time("checkin", checkin, time.DateOnly)
	g.out.time("checkout", checkin.AddDate(0, 0, b.nights), time.DateOnly)
	g.out.integer("rooms", b.rooms)
	g.out.decimal("revenue", b.price*float64(b.rooms*b.nights))
	return g.out.end("bookings")
}
