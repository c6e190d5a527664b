package affinity

import (
	"hash/fnv"
	"math"

	"shoal/internal/num"
	"shoal/stages/feature"
)

const (
	// One cell in heldOutEvery is held out, or fewer, so that about maxHeldOut are.
	heldOutEvery = 10
	maxHeldOut   = 50_000
	minHeldOut   = 20
)

// priors are the candidates for Model.Prior.
var priors = [...]float64{0.25, 0.5, 1, 2, 4, 8, 16}

// HeldOut compares the predictions on cells that a trial fit did not see.
type HeldOut struct {
	Cells int `json:"cells"`
	// Covered is the share of those cells whose ad ran on one of the show's kept pairs.
	Covered   float64 `json:"covered"`
	Nearest   Miss    `json:"nearest"`
	Corrected Miss    `json:"corrected"`
	Blended   Miss    `json:"blended"`
	AdMean    Miss    `json:"ad_mean"`
	ShowMean  Miss    `json:"show_mean"`
	// Agreement is that of the trial fit's neighbours with those of the whole; see Likeness.
	Agreement float64 `json:"agreement"`
}

// Miss is the mean absolute and the root mean squared error of a prediction.
type Miss struct {
	MAE  float64 `json:"mae"`
	RMSE float64 `json:"rmse"`
}

type misses struct{ absolute, squares float64 }

func (s *misses) add(gap float64) {
	s.absolute += math.Abs(gap)
	s.squares += gap * gap
}

func (s *misses) over(cells int) Miss {
	return Miss{s.absolute / float64(cells), math.Sqrt(s.squares / float64(cells))}
}

type verdict struct {
	method Method
	prior  float64
	scores *HeldOut
	model  *Model
}

// split holds cells out by a hash of the ad and the show, so a cell stays on its side as the data grows.
func (g grid) split(ads []feature.User, seed uint64) (train grid, held [][]cell) {
	cut := math.MaxUint64 / uint64(max(heldOutEvery, len(g.cells)/maxHeldOut))
	shows := make([]uint64, len(g.names))
	for i, name := range g.names {
		shows[i] = hashOf(name)
	}
	train, held = grid{names: g.names, rows: make([][]cell, len(g.rows))}, make([][]cell, len(g.rows))
	train.cells = make([]cell, 0, len(g.cells))
	for i, row := range g.rows {
		start, ad := len(train.cells), hashOf(ads[i].ID)+seed
		for _, c := range row {
			if num.Mix(num.Mix(ad)^shows[c.show]) < cut {
				held[i] = append(held[i], c)
			} else {
				train.cells = append(train.cells, c)
			}
		}
		train.rows[i] = train.cells[start:]
	}
	return train, held
}

func hashOf(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

// holdOut fits without some cells and picks the method with the least squared error on them.
// A cell counts only if its ad and its show both have a mean to compare with.
func holdOut(g grid, ads []feature.User, o Options) verdict {
	train, held := g.split(ads, o.Seed)
	m := train.fit(o)
	m.trim()

	var nearest, corrected, adMean, showMean misses
	var blended [len(priors)]misses
	var used []usedPair
	cells, covered := 0, 0
	for i, row := range train.rows {
		if len(row) == 0 || len(held[i]) == 0 {
			continue
		}
		effect, sum := m.adEffect(row), 0.0
		for _, c := range row {
			sum += c.value
		}
		for _, c := range held[i] {
			show := int(c.show)
			if m.Shows[show].Ads == 0 {
				continue
			}
			used = m.evidence(used[:0], row, show)
			cells, covered = cells+1, covered+min(len(used), 1)
			var e Estimates
			for j, prior := range priors {
				e = m.estimate(used, m.typical(show)+effect, prior)
				blended[j].add(e.Blended - c.value)
			}
			nearest.add(e.Nearest - c.value)
			corrected.add(e.Corrected - c.value)
			adMean.add(sum/float64(len(row)) - c.value)
			showMean.add(m.Shows[show].Mean - c.value)
		}
	}
	if cells < minHeldOut {
		return verdict{method: Nearest, prior: 1}
	}

	best := 0
	for j := range blended {
		if blended[j].squares < blended[best].squares {
			best = j
		}
	}
	v := verdict{method: Nearest, prior: priors[best], model: m, scores: &HeldOut{
		Cells: cells, Covered: float64(covered) / float64(cells),
		Nearest: nearest.over(cells), Corrected: corrected.over(cells), Blended: blended[best].over(cells),
		AdMean: adMean.over(cells), ShowMean: showMean.over(cells),
	}}
	if corrected.squares < nearest.squares {
		v.method = Corrected
	}
	if blended[best].squares < min(nearest.squares, corrected.squares) {
		v.method = Blended
	}
	return v
}
