package generate

import "time"

var retail = domain{
	segmentation:  "value",
	shares:        []float64{0.15, 0.35, 0.3, 0.2},
	tail:          5,
	users:         3000,
	eventsPerUser: 30,
	span:          730 * day,
	name:          numbered("c-", 1),
	rate:          orderRate,
	write:         writeOrderLine,
}

// customers holds each segment's habit; price is that of one item.
var customers = []struct {
	rate, price float64
	favourite   string
}{
	{1.6, 45, "home"},         // frequent, with large baskets
	{0.5, 14, "toys"},         // bargain hunters, until they stop coming
	{1.6, 7, "groceries"},     // frequent, with small baskets
	{0.35, 90, "electronics"}, // rare, large purchases
	{3.5, 160, "office"},      // trade buyers, born in a split
}

const (
	itemPriceTrait = ownTraits + iota
	leavingTrait
)

const leavingCustomers = 1

func orderRate(p persona) float64 {
	if p.segment == leavingCustomers && p.hasLapsed(leavingTrait) {
		return 0
	}
	return customers[p.segment].rate
}

// basket is the order whose lines are being written.
type basket struct {
	id       int64
	customer int
}

func writeOrderLine(g *Generator, p persona) Event {
	r, typical := &g.random, customers[p.segment]
	quantity, category := 1+r.below(3), typical.favourite
	if r.chance(0.3) {
		category = customers[r.below(len(customers))].favourite
	}
	// A customer's next line is in the same order if it follows at once. Further lines take no turn from them.
	if g.basket.id == 0 || g.basket.customer != p.number {
		g.basket = basket{id: g.count, customer: p.number}
	} else if r.chance(0.08) {
		quantity = -1
	}
	id := g.basket.id
	if !p.surging && r.chance(0.55) {
		g.due++
	} else {
		g.basket.id = 0
	}
	g.out.begin("customer_id", g.name, p.number)
	g.out.id("order_id", "o-", id)
	g.out.time("ordered_at", g.now, time.RFC3339)
	g.out.text("category", category)
	g.out.integer("quantity", quantity)
	g.out.decimal("unit_price", typical.price*(1+0.5*p.shift)*p.quirk(itemPriceTrait, 0.15)*r.factor(0.25))
	return g.out.end("orders")
}
