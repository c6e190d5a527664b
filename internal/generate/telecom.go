package generate

import "time"

// A line's plan and its habits in each service are independent, except that the packets which it
// buys tend to follow how it calls.
var telecom = domain{
	segmentation: "voice",
	shares:       []float64{0.3, 0.27, 0.23, 0.2},
	tail:         3.5, users: 1000, eventsPerUser: 200, span: 180 * day,
	name:  numbered("99", 7_000_000_000),
	rate:  func(p persona) float64 { mix := serviceMix(p); return total(mix[:]) / 100 },
	write: writeDetailRecord,
	others: map[string]func(persona) int{
		"sms":     smsHabit,
		"data":    dataHabit,
		"packets": packetHabit,
		"plan":    planOf,
	},
}

const (
	planTrait = ownTraits + iota
	smsTrait
	dataTrait
	packetTrait
	talkTrait
	volumeTrait
)

var (
	plans    = []string{"prepaid", "contract"}
	networks = []string{"on_net", "off_net", "pstn", "international", "other"}
	packets  = []string{"voice_on_net", "voice_off_net", "voice_international", "sms_on_net", "sms_off_net", "data"}

	// The habits are relative rates: outgoing by network, then incoming by network.
	callHabits = [][10]float64{
		{22, 3, 0.3, 0.1, 0.05, 16, 3, 0.2, 0.1, 0},    // friends on the same network
		{1.5, 1.5, 0.2, 0.1, 0.05, 5, 12, 0.3, 0.1, 0}, // mostly receives
		{8, 20, 8, 0.3, 0.05, 5, 14, 5, 0.2, 0},        // work
		{5, 3, 0.3, 9, 0.05, 3, 2, 0.2, 6, 0},          // family abroad
		{1, 14, 14, 9, 0.05, 0.5, 0, 0, 0, 0},          // only dials out, born in a split
	}
	callSeconds = []float64{150, 70, 110, 260, 45}
	textHabits  = [][10]float64{
		{0, 0, 0, 0, 0, 1.5, 0.5, 0, 0, 5},  // gets notices only
		{16, 1, 0, 0, 0, 15, 1, 0, 0, 1},    // texts within the network
		{4, 13, 0, 0.02, 0, 4, 12, 0, 0, 1}, // texts everyone
	}
	dataHabits   = []struct{ rate, bytes float64 }{{0, 0}, {8, 2e6}, {14, 25e6}}
	packetHabits = [][6]float64{
		{4, 0, 0, 4, 0, 0.01},
		{0.003, 0.003, 0, 0.003, 0, 0.003},
		{0.01, 4, 0, 0, 4, 4},
		{0.01, 0, 4, 0, 0, 4},
	}

	pricePerMinute = []float64{0.03, 0.09, 0.07, 0.35, 0.2}
	packetPrices   = []float64{3, 5, 9, 1, 2, 6}
)

func planOf(p persona) int    { return pick([]float64{0.65, 0.35}, p.trait(planTrait)) }
func smsHabit(p persona) int  { return pick([]float64{0.4, 0.33, 0.27}, p.trait(smsTrait)) }
func dataHabit(p persona) int { return pick([]float64{0.3, 0.38, 0.32}, p.trait(dataTrait)) }

func packetHabit(p persona) int {
	const follows = 0.6
	u := p.trait(packetTrait)
	if u < follows {
		return p.segment % len(packetHabits)
	}
	return int((u - follows) / (1 - follows) * float64(len(packetHabits)))
}

// The services, as indexes into serviceMix.
const (
	voiceService = iota
	smsService
	dataService
	packetService
	topupService
)

func serviceMix(p persona) [5]float64 {
	return [5]float64{
		total(callHabits[p.segment][:]),
		total(textHabits[smsHabit(p)][:]),
		dataHabits[dataHabit(p)].rate,
		total(packetHabits[packetHabit(p)][:]),
		float64(2 * (1 - planOf(p))),
	}
}

func writeDetailRecord(g *Generator, p persona) Event {
	r, out, rates := &g.random, &g.out, serviceMix(p)
	out.begin("msisdn", g.name, p.number)
	out.time("at", g.now, time.RFC3339)
	out.text("plan", plans[planOf(p)])
	var charge float64
	switch pick(rates[:], r.unit()) {
	case voiceService:
		network, paid := writeParty(g, "voice", &callHabits[p.segment])
		seconds := 1 + int(callSeconds[p.segment]*(1+p.shift)*p.quirk(talkTrait, 0.25)*r.factor(0.7))
		out.integer("seconds", seconds)
		charge = paid * pricePerMinute[network] * float64(seconds) / 60
	case smsService:
		_, paid := writeParty(g, "sms", &textHabits[smsHabit(p)])
		charge = paid * 0.04
	case dataService:
		bytes := dataHabits[dataHabit(p)].bytes * p.quirk(volumeTrait, 0.5) * r.factor(0.9)
		out.text("service", "data")
		out.integer("bytes", int(bytes))
		charge = bytes * 1e-8
	case packetService:
		packet := pick(packetHabits[packetHabit(p)][:], r.unit())
		out.text("service", "packet")
		out.text("packet", packets[packet])
		charge = packetPrices[packet]
	case topupService:
		out.text("service", "topup") // charged as it is spent
	}
	out.decimal("charge", charge)
	return out.end("cdrs")
}

// writeParty writes whom a call or text was with. paid is 1 if this line pays for it, else 0.
func writeParty(g *Generator, service string, habit *[10]float64) (network int, paid float64) {
	kind := pick(habit[:], g.random.unit())
	network, incoming := kind%len(networks), kind/len(networks)
	g.out.text("service", service)
	g.out.text("direction", [...]string{"out", "in"}[incoming])
	g.out.text("network", networks[network])
	return network, float64(1 - incoming)
}
