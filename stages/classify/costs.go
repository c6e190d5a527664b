package classify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/spec"
)

// maxCostRatio bounds how far apart searched costs may be.
const maxCostRatio = 1e6

// LeastRisk returns the class whose prediction has the least expected cost (Domingos, MetaCost, KDD 1999).
// costs is indexed by the actual class, then the predicted one. Between equal risks, the likelier class wins.
func LeastRisk(probabilities []float64, costs [][]float64) int {
	best, least := 0, risk(probabilities, costs, 0)
	for class := 1; class < len(probabilities); class++ {
		r := risk(probabilities, costs, class)
		if r < least || r == least && probabilities[class] > probabilities[best] {
			best, least = class, r
		}
	}
	return best
}

func risk(probabilities []float64, costs [][]float64, predicted int) (sum float64) {
	for actual, p := range probabilities {
		sum += p * costs[actual][predicted]
	}
	return sum
}

// CostMatrix spells out costs for the classes. Under auto, every mistake costs 1.
func CostMatrix(costs spec.Costs, classes []string) [][]float64 {
	matrix := grid[float64](len(classes), len(classes))
	for actual, row := range matrix {
		for predicted := range row {
			row[predicted] = costs.Of(classes[actual], classes[predicted])
		}
	}
	return matrix
}

// chooseCosts returns the options' costs, or searches a cost for missing each class on held-out probabilities.
func (d *dataset) chooseCosts(probabilities [][]float64, classes []string, o Options) [][]float64 {
	if !o.Costs.Auto() {
		return CostMatrix(o.Costs, classes)
	}
	s := costSearch{d, o.Goal, grid[float64](d.Len(), d.classes)}
	for i, row := range probabilities {
		for class, p := range row {
			s.sharpened[i][class] = sharpen(p)
		}
	}
	balanced := make([]float64, d.classes)
	for class, factor := range d.balance {
		balanced[class] = math.Log(max(factor, 1/maxCostRatio))
	}
	missed := s.leanToRare(s.climb(balanced), balanced)
	for class := range missed {
		missed[class] = math.Exp(missed[class])
	}
	for range classes { // lifting one class can push another back under its floor
		for class, name := range classes {
			missed[class] = max(missed[class], d.costForRecall(probabilities, missed, class, o.RecallFloor[name]))
		}
	}
	cheapest, costs := math.Inf(1), spec.Costs{Missed: map[string]float64{}}
	for class, cost := range missed {
		if d.sizes[class] > 0 {
			cheapest = min(cheapest, cost)
		}
	}
	for class, name := range classes {
		costs.Missed[name] = max(1, missed[class]/cheapest)
	}
	return CostMatrix(costs, classes)
}

// costSearch works with the logarithms of the costs of missing each class. It scores them by soft
// decisions, which split a close call between the classes, so that it does not chase single examples.
type costSearch struct {
	data      *dataset
	goal      string
	sharpened [][]float64
}

// sharpen sets how soft the decisions are: a class with twice another's claim gets sixteen times its share.
func sharpen(x float64) float64 { return x * x * x * x }

func (s costSearch) score(logCosts []float64) float64 {
	confusion, costs := grid[float64](s.data.classes, s.data.classes), make([]float64, s.data.classes)
	for class, logCost := range logCosts {
		costs[class] = sharpen(math.Exp(logCost))
	}
	for i, claims := range s.sharpened {
		share, row := s.data.weights[i]/max(floats.Dot(claims, costs), 1e-300), confusion[s.data.classOf[i]]
		for class, claim := range claims {
			row[class] += share * claim * costs[class]
		}
	}
	return summarize(confusion).goal(s.goal)
}

func (s Scores) goal(name string) float64 {
	if name == spec.GoalMacroRecall {
		return s.MacroRecall
	}
	return s.MacroF
}

// climb improves one class's cost at a time, in ever smaller steps.
func (s costSearch) climb(start []float64) []float64 {
	const maxSteps = 4
	at := slices.Clone(start)
	best := s.score(at)
	for _, size := range []float64{0.8, 0.4, 0.2} {
		for class := range at {
			for _, step := range []float64{size, -size} {
				for range maxSteps {
					at[class] += step
					value := s.score(at)
					if value <= best+1e-6 {
						at[class] -= step
						break
					}
					best = value
				}
			}
		}
	}
	return at
}

// leanToRare moves from the best costs towards those that weigh all classes equally, for as long as the goal
// loses less than one example of each class is worth. Where the examples cannot tell costs apart, that finds
// more of the rare classes, and holds up better if they turn out commoner among users than among labels.
func (s costSearch) leanToRare(best, balanced []float64) []float64 {
	const steps = 8
	var oneExample num.Moments
	for _, size := range s.data.sizes {
		if size > 0 {
			oneExample.Add(1 / size)
		}
	}
	least := s.score(best) - oneExample.Mean
	for step := range steps {
		share := float64(step) / steps
		between := floats.ScaleTo(make([]float64, len(best)), share, best)
		floats.AddScaled(between, 1-share, balanced)
		if s.score(between) >= least {
			return between
		}
	}
	return best
}

// costForRecall returns the least cost of missing a class that gives it the wanted recall, or as near as any does.
func (d *dataset) costForRecall(probabilities [][]float64, missed []float64, class int, recall float64) float64 {
	if recall == 0 {
		return 0
	}
	var needed []float64
	members := 0.0
	for i, p := range probabilities {
		if int(d.classOf[i]) != class {
			continue
		}
		members++
		rival := 0.0
		for other, cost := range missed {
			rival = max(rival, num.Indicator(other != class)*cost*p[other])
		}
		if rival < p[class]*maxCostRatio {
			needed = append(needed, rival/p[class]*1.001)
		}
	}
	if len(needed) == 0 {
		return 0
	}
	slices.Sort(needed)
	return needed[min(len(needed), int(math.Ceil(recall*members)))-1]
}
