package method

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"shoal/internal/num"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// A quantile's edge runs through the middle of the users, where a border between clusters runs through a gap.
// Many more users are therefore near it, and scores need a wider margin and a longer wait to be calm.
const scoreMargin = 0.4

var scorePatience = patience{factor: 4, longest: 21 * day}

// decisiveFactor is how many times the top of its bin a value must be for its score to rise at once.
const decisiveFactor = 3

// quantiles returns each feature's equal-frequency edges, or its old ones if they score nearly everyone alike.
func (j *Job) quantiles() [][]float64 {
	all := make([][]float64, len(j.Columns))
	for f, column := range j.Columns {
		values := sortedValues(j.Users, column)
		all[f] = num.EqualFrequency(values, j.Bins)
		if j.Old != nil {
			all[f] = prepare.SteadyEdges(j.Old.Part.Bands.Edges[f], all[f], values)
		}
	}
	return all
}

// scoreBands makes a segment for each combination of scores, in the order of Bands.
func (j *Job) scoreBands(edges [][]float64) []Segment {
	cells := [][]int{nil}
	for f, name := range j.Features {
		var longer [][]int
		for _, cell := range cells {
			for bin := range len(edges[f]) + 1 {
				longer = append(longer, append(slices.Clip(cell), j.score(name, bin, len(edges[f]))))
			}
		}
		cells = longer
	}
	segments := make([]Segment, len(cells))
	for i, scores := range cells {
		var phrases []string
		for f, name := range j.Features {
			phrases = append(phrases, fmt.Sprintf("%s %d", name, scores[f]))
		}
		keyStart := fmt.Sprintf("of %d %v: ", j.Bins, j.Reverse)
		segments[i] = j.band(keyStart, strings.Join(phrases, ", "), j.label(scores[0]-1))
		segments[i].Scores = scores
	}
	return segments
}

// score counts from 1. Where ties leave fewer bins than were asked for, it is the highest scores that go unused.
func (j *Job) score(name string, bin, lastBin int) int {
	if slices.Contains(j.Reverse, name) {
		return lastBin - bin + 1
	}
	return bin + 1
}

// scores is a grid in which each feature keeps its bin until its value is outside by the margin.
type scores struct {
	grid
	// margins are by feature.
	margins []float64
	// wait is the model's Settle, in days.
	wait      float64
	isRecency []bool
}

func newScores(b Binding, columns bandColumns) *scores {
	s := &scores{grid: grid{columns, b.Part.Bands.Edges}, wait: b.Model.Settle.Hours() / 24}
	for _, column := range columns {
		s.isRecency = append(s.isRecency, slices.Contains(b.Part.Bands.Recencies, column.Name))
		margin := b.Model.Margin
		if slices.Contains(b.Part.Bands.Exact, column.Name) {
			margin = 0
		}
		s.margins = append(s.margins, margin)
	}
	return s
}

func (s *scores) Choose(user []byte, v *feature.Values, current int) int {
	exact := s.grid.Choose(user, v, None)
	if exact == None || current == None || exact == current || s.isDecisive(v, current, exact) {
		return exact
	}
	cell := 0
	for j, edges := range s.edges {
		bin := s.bin(exact, j)
		held := s.bin(current, j)
		if s.withinMargin(j, s.Original(v, j), held, bin) {
			bin = held
		}
		cell = cell*(len(edges)+1) + bin
	}
	return cell
}

// withinMargin reports whether x, which belongs in bin, may stay in held. It never may if that is two bins away.
func (s *scores) withinMargin(j int, x float64, held, bin int) bool {
	if bin != held+1 && bin != held-1 {
		return false
	}
	edge := s.edges[j][min(held, bin)]
	if s.isRecency[j] && edge > s.wait && s.wait > 0 {
		return false // users who cross it have been silent for longer than the wait, and are not wavering
	}
	return math.Abs(x-edge) < s.margins[j]*max(math.Abs(x), math.Abs(edge))
}

func (s *scores) Decisive(v *feature.Values, from, to int) int {
	return onlyIf(s.isDecisive(v, from, to), to)
}

// isDecisive holds for a value that has multiplied, and for a return after an absence longer than the wait.
func (s *scores) isDecisive(v *feature.Values, from, to int) bool {
	for j, edges := range s.edges {
		held, bin := s.bin(from, j), s.bin(to, j)
		returned := s.isRecency[j] && bin < held && s.Original(v, j) < edges[held-1]-s.wait
		multiplied := !s.isRecency[j] && bin > held && s.Original(v, j) >= decisiveFactor*math.Abs(edges[held])
		if returned || multiplied {
			return true
		}
	}
	return false
}

func (s *scores) Common(from, a, b int) int {
	cell := 0
	for j, edges := range s.edges {
		first, second := s.bin(a, j), s.bin(b, j)
		// The bin between the two that is nearest to the one held.
		cell = cell*(len(edges)+1) + min(max(s.bin(from, j), min(first, second)), max(first, second))
	}
	return cell
}
