package affinity_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"shoal/internal/generate"
	"shoal/internal/testenv"
	"shoal/stages/affinity"
)

// beatsBothMeans hides a tenth of the cells from the whole fit, its choice of method included.
func beatsBothMeans(t *testing.T, all views) {
	t.Helper()
	type cell struct {
		ad, show string
		value    float64
	}
	rng, seen := rand.New(rand.NewPCG(7, 7)), views{}
	var hidden []cell
	showSum, showAds := map[string]float64{}, map[string]float64{}
	for _, ad := range slices.Sorted(maps.Keys(all)) {
		for _, e := range all.vector(ad) {
			if rng.IntN(10) == 0 {
				hidden = append(hidden, cell{ad, e.Key, e.Value})
				continue
			}
			seen.set(ad, e.Key, e.Value)
			showSum[e.Key] += e.Value
			showAds[e.Key]++
		}
	}
	m := seen.fit(affinity.Options{}, nil)

	names := [...]string{"default", "ad's mean", "show's mean", "nearest", "corrected", "blended", "baseline"}
	var absolute, squares [len(names)]float64
	count := 0.0
	for _, c := range hidden {
		vector := seen.vector(c.ad)
		p, known := m.Predict(vector, c.show)
		if !known || len(vector) == 0 {
			continue
		}
		adMean := 0.0
		for _, e := range vector {
			adMean += e.Value / float64(len(vector))
		}
		count++
		for i, guess := range [...]float64{
			p.Value, adMean, showSum[c.show] / showAds[c.show], p.Nearest, p.Corrected, p.Blended, p.Baseline,
		} {
			absolute[i] += math.Abs(guess - c.value)
			squares[i] += (guess - c.value) * (guess - c.value)
		}
	}
	t.Logf("%.0f hidden cells; the default is %s", count, m.Method)
	for i, name := range names {
		t.Logf("%-12s MAE %.3f  RMSE %.3f", name, absolute[i]/count, math.Sqrt(squares[i]/count))
	}
	if count < 500 || absolute[0] >= min(absolute[1], absolute[2]) || squares[0] >= min(squares[1], squares[2]) {
		t.Error("the default prediction does not beat both means")
	}
}

func TestBeatsBothMeansOnMovieTweetings(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "movietweetings/ratings.dat"))
	if err != nil {
		t.Fatal(err)
	}
	ratings := views{}
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(line, "::")
		rating, err := strconv.ParseFloat(cells[2], 64)
		if err != nil {
			t.Fatal(err)
		}
		ratings.set(cells[0], cells[1], rating)
	}
	beatsBothMeans(t, ratings)
}

func TestBeatsBothMeansOnGeneratedAds(t *testing.T) {
	events, err := generate.New("ads", generate.Options{Seed: 1, Users: 400, Events: 100_000})
	if err != nil {
		t.Fatal(err)
	}
	means, counts := views{}, views{}
	for range events.Len() {
		var view struct {
			Ad      string  `json:"ad_id"`
			Show    string  `json:"show"`
			Percent float64 `json:"percent_viewed"`
		}
		if err := json.Unmarshal(events.Next().Value, &view); err != nil {
			t.Fatal(err)
		}
		count, mean := counts[view.Ad][view.Show]+1, means[view.Ad][view.Show]
		counts.set(view.Ad, view.Show, count)
		means.set(view.Ad, view.Show, mean+(view.Percent-mean)/count)
	}
	beatsBothMeans(t, means)
}
