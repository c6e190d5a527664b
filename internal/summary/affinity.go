package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"shoal/internal/codec"
	"shoal/stages/affinity"
	"shoal/stages/describe"
)

func (p *page) affinity(s *describe.Segmentation) {
	a := s.Affinity
	p.linef("%s (%s): %s of %s have neighbours, from %s",
		s.Name, s.Method, codec.Count(s.Users), plural(a.Known, "show"), plural(a.Ads, "ad"))
	byAds := func(a, b describe.Show) int { return cmp.Compare(b.Ads, a.Ads) }
	shows := slices.SortedStableFunc(slices.Values(a.Shows), byAds)
	rows := [][]string{{"ads", "mean", "show: its nearest (distance)"}}
	for _, show := range shows[:min(len(shows), shownShows)] {
		var nearest []string
		for _, n := range show.Neighbours[:min(len(show.Neighbours), shownWords)] {
			nearest = append(nearest, fmt.Sprintf("%s (%s)", short(n.Show), amount(n.Distance)))
		}
		words := short(show.Name) + ": " + cmp.Or(list(nearest, shownWords), "none")
		rows = append(rows, []string{codec.Count(show.Ads), amount(show.Mean), words})
	}
	p.table(rows)
	if a.Known > shownShows {
		p.linef("  and %s more; `shoal similar SHOW` lists any show's neighbours", codec.Count(a.Known-shownShows))
	}
	if a.LeftOut > 0 {
		p.labelled("left out", plural(a.LeftOut, "show")+" with the fewest ads")
	}
	p.labelled("pairs", keptPairs(a.Options))
	spread := s.Criteria.Homogeneity.Spread
	stable := s.Criteria.Stability
	p.labelled("homogeneous", when(spread, "neighbours are %s as far apart as any two shows", percent(spread)))
	p.labelled("stable",
		when(stable.Resample, "%s of neighbours are the same without the held-out cells", percent(stable.Resample)),
		when(stable.Moved, "%s of shows changed theirs since the previous interval", percent(stable.Moved)))

	h := a.HeldOut
	if h == nil {
		return
	}
	rows = [][]string{{"MAE", "RMSE", "prediction of " + plural(h.Cells, "held-out cell")}}
	misses := []affinity.Miss{h.Nearest, h.Corrected, h.Blended, h.AdMean, h.ShowMean}
	methods := []affinity.Method{
		affinity.Nearest, affinity.Corrected, affinity.Blended, "the ad's mean", "the show's mean",
	}
	for i, method := range methods {
		rows = append(rows, []string{amount(misses[i].MAE), amount(misses[i].RMSE), marked(method, a.Method)})
	}
	p.table(rows)
}

func marked(method, chosen affinity.Method) string {
	if method == chosen {
		return string(method) + " (the default)"
	}
	return string(method)
}

func keptPairs(o affinity.Options) string {
	return fmt.Sprintf("at least %s, with differences that deviate by at most %s",
		plural(o.MinShared, "shared ad"), amount(o.MaxDeviation))
}

// Similar prints a show's neighbours.
func Similar(w io.Writer, show string, m *affinity.Model) error {
	var p page
	neighbours := m.Neighbours(show)
	if len(neighbours) == 0 {
		p.linef("No show is like %s. A pair needs %s (min_shared, max_deviation).", show, keptPairs(m.Options))
		return p.writeTo(w)
	}
	p.linef("Shows like %s", show)
	rows := [][]string{{"distance", "offset", "deviation", "shared ads", "show"}}
	for _, n := range neighbours {
		shared := codec.Count(n.Shared)
		rows = append(rows, []string{amount(n.Distance), amount(n.Offset), amount(n.Deviation), shared, n.Show})
	}
	p.table(rows)
	return p.writeTo(w)
}

// Prediction prints how an ad should fare on a show, and why.
func Prediction(w io.Writer, ad, show string, prediction affinity.Prediction) error {
	var p page
	p.linef("%s on %s: %s", ad, show, amount(prediction.Value))
	if len(prediction.From) == 0 {
		p.linef("The ad has run on no show like this one, so this is the show's mean, moved by how the ad fares elsewhere.")
	} else {
		pulled := ": pulled towards " + amount(prediction.Baseline) + ", from the show's and the ad's means"
		estimates := [][]string{
			{amount(prediction.Nearest), marked(affinity.Nearest, prediction.Method) + ": its mean on the shows below"},
			{amount(prediction.Corrected), marked(affinity.Corrected, prediction.Method) + ": with their offsets added"},
			{amount(prediction.Blended), marked(affinity.Blended, prediction.Method) + pulled},
		}
		p.table(estimates)
		p.linef("")
		rows := [][]string{{"value", "offset", "distance", "show"}}
		for _, from := range prediction.From {
			rows = append(rows, []string{amount(from.Value), amount(from.Offset), amount(from.Distance), from.Show})
		}
		p.table(rows)
	}
	if prediction.Observed != nil {
		p.linef("It has already run on this show, with %s.", amount(*prediction.Observed))
	}
	return p.writeTo(w)
}
