package generate

import "time"

// Viewers mostly start films of their segment's two genres, which neighbouring segments share in
// part. The rest is what everyone watches.
var video = domain{
	segmentation: "taste",
	shares:       []float64{0.26, 0.22, 0.2, 0.17, 0.15},
	tail:         1.5, users: 2000, eventsPerUser: 60, span: 330 * day,
	name:  numbered("u-", 1),
	rate:  func(persona) float64 { return 0.4 },
	write: writeStart,
}

const filmsPerGenre = 170

var (
	genres = []string{
		"Action",
		"Thriller",
		"Crime",
		"Drama",
		"Romance",
		"Comedy",
		"Animation",
		"Documentary",
		"Horror",
		"Sci-Fi",
	}
	// tastes are indexes into genres: a favourite and a second.
	tastes = [][2]int{{0, 1}, {3, 4}, {6, 5}, {7, 3}, {2, 1}, {8, 9}}
	titles = makeTitles()
)

func makeTitles() []string {
	first := []string{
		"Silent",
		"Last",
		"Broken",
		"Golden",
		"Hidden",
		"Distant",
		"Crimson",
		"Endless",
		"Little",
		"Midnight",
		"Frozen",
		"Wild",
		"Paper",
		"Burning",
		"Hollow",
		"Second",
		"Northern",
	}
	second := []string{"Harbour", "Summer", "Witness", "Garden", "Signal", "River", "Promise", "Kingdom", "Road", "Letter"}
	third := []string{"Run", "Game", "Case", "Years", "Affair", "Club", "Tales", "Story", "Curse", "Orbit"}
	var all []string
	for genre := range genres {
		for film := range filmsPerGenre {
			all = append(all, first[(film+3*genre)%len(first)]+" "+second[(film+genre)%len(second)]+" "+third[genre])
		}
	}
	return all
}

func writeStart(g *Generator, p persona) Event {
	const loyaltyTrait, hits = ownTraits, 4
	r := &g.random
	genre, film := tastes[p.segment][0], r.rank(filmsPerGenre, 2)
	switch u := r.unit() / (0.55 + 0.3*p.trait(loyaltyTrait)); {
	case u > 1 && r.chance(0.5):
		genre, film = r.below(len(genres)), r.below(hits)
	case u > 1:
		genre = r.below(len(genres))
	case u > 0.75-0.35*p.shift:
		genre = tastes[p.segment][1]
	}
	film += genre * filmsPerGenre
	g.out.begin("user_id", g.name, p.number)
	g.out.time("started_at", g.now, time.RFC3339)
	g.out.id("video_id", "v-", int64(film+1))
	g.out.text("title", titles[film])
	g.out.text("genre", genres[genre])
	return g.out.end("stream-starts")
}
