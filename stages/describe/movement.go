package describe

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"shoal/stages/assign"
)

// A Movement is held to these limits by merging neighbouring steps, which loses dates but no moves.
const (
	maxSteps   = 120
	maxEntries = 15_000 // sizes and moves together
)

// Movements holds each segmentation's Movement, by its name.
type Movements map[string]*Movement

// Movement is a segmentation's history. The moves of any period are the sum of its steps' moves.
type Movement struct {
	// Steps are the oldest first. The first gives only the sizes to start from.
	Steps []Step `json:"steps"`
	// Names holds the last name of each segment in the steps, as the report may list it no more.
	Names map[assign.ID]string `json:"names"`
}

// Step is the segments' sizes at one time on the pipeline's clock, and the moves since the step before.
type Step struct {
	At    time.Time           `json:"at"`
	Sizes map[assign.ID]int64 `json:"sizes"`
	// Moves leaves out those who stayed. A joiner comes from no segment, and a leaver goes to none.
	Moves []Move `json:"moves,omitempty"`
	// Estimated says that the counts are scaled up from a sample, with joiners net of leavers.
	Estimated bool `json:"estimated,omitempty"`
	// Gap says that some of the moves are not known.
	Gap bool `json:"gap,omitempty"`
}

// MoveCounts counts users by where they came from and went to. Its keys have no Users.
type MoveCounts map[Move]int

func (counts MoveCounts) sorted() (moves []Move) {
	for move, users := range counts {
		move.Users = users
		moves = append(moves, move)
	}
	slices.SortFunc(moves, func(a, b Move) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return moves
}

// after returns the sizes that the moves lead to.
func (counts MoveCounts) after(before map[assign.ID]int64) map[assign.ID]int64 {
	sizes := map[assign.ID]int64{}
	maps.Copy(sizes, before)
	for move, users := range counts {
		sizes[move.From] -= int64(users)
		sizes[move.To] += int64(users)
	}
	maps.DeleteFunc(sizes, func(id assign.ID, size int64) bool { return id == 0 || size == 0 })
	return sizes
}

// AddCounted adds a step in which every change of segment was counted, as in a walk.
func (all Movements) AddCounted(model *assign.Model, at time.Time, counts MoveCounts) {
	if followsUsers(model) {
		sizes := counts.after(all[model.Segmentation].sizes())
		all.add(model, Step{At: at, Sizes: sizes, Moves: counts.sorted()})
	}
}

// AddSampled adds a step by comparing a report's sample with the previous one, and drops segmentations that have gone.
func (all Movements) AddSampled(in Input) {
	maps.DeleteFunc(all, func(name string, _ *Movement) bool { return in.Set.Model(name) == nil })
	earlier := in.Previous.find(in.Users)
	for slot, name := range in.Slots {
		model := in.Set.Model(name)
		if !followsUsers(model) {
			continue
		}
		step := Step{At: in.timeOf(in.At), Sizes: MoveCounts(nil).after(in.Sizes[name])}
		if in.Previous == nil || in.Previous.segments[name] == nil {
			step.Gap = true
		} else {
			step.Estimated = in.Previous.partial || in.partial()
			counts := in.movesSincePrevious(slot, earlier)
			if step.Estimated {
				counts.scale(float64(in.Population) / float64(max(len(in.Users), 1)))
			}
			counts.balance(all[name].sizes(), step.Sizes)
			step.Moves = counts.sorted()
		}
		all.add(model, step)
	}
}

func followsUsers(model *assign.Model) bool { return model != nil && model.Parts[0].Affinity == nil }

func (in Input) partial() bool { return int64(len(in.Users)) < in.Population }

// movesSincePrevious counts the moves of the users in the sample. One who is new to it has joined if the sample is
// everyone; otherwise they may only have been drawn for the first time.
func (in Input) movesSincePrevious(slot int, earlier []int32) MoveCounts {
	previous := in.Previous.segments[in.Slots[slot]]
	counts := MoveCounts{}
	for i, at := range earlier {
		move := Move{To: in.Segments[i][slot]}
		if at >= 0 {
			move.From = previous[at]
		} else if in.Previous.partial || in.partial() {
			continue
		}
		if move.From != move.To {
			counts[move]++
		}
	}
	return counts
}

func (counts MoveCounts) scale(factor float64) {
	for move, users := range counts {
		counts[move] = int(math.Round(float64(users) * factor))
	}
}

// balance counts as leavers, or joiners, the change in each size that the moves do not explain.
func (counts MoveCounts) balance(before, now map[assign.ID]int64) {
	surplus := counts.after(before)
	for id, size := range now {
		surplus[id] -= size
	}
	for id, users := range surplus {
		if users > 0 {
			counts[Move{From: id}] += int(users)
		} else if users < 0 {
			counts[Move{To: id}] -= int(users)
		}
	}
}

func (m *Movement) sizes() map[assign.ID]int64 {
	if m == nil {
		return nil
	}
	return m.Steps[len(m.Steps)-1].Sizes
}

func (all Movements) add(model *assign.Model, step Step) {
	m := all[model.Segmentation]
	if m == nil {
		m = &Movement{}
		all[model.Segmentation] = m
		step = Step{At: step.At, Sizes: step.Sizes}
	}
	// The clock goes back when history arrives after a stray date.
	for i := range m.Steps {
		if m.Steps[i].At.After(step.At) {
			m.Steps[i].At = step.At
		}
	}
	m.Steps = append(m.Steps, step)
	for len(m.Steps) > 2 && m.Steps[len(m.Steps)-2].At.Equal(step.At) {
		m.mergeIntoNext(len(m.Steps) - 2) // a date names one step
	}
	for len(m.Steps) > maxSteps || len(m.Steps) > 2 && m.entries() > maxEntries {
		m.mergeIntoNext(m.leastNeeded())
	}
	m.name(model)
}

func (m *Movement) entries() (n int) {
	for _, step := range m.Steps {
		n += len(step.Sizes) + len(step.Moves)
	}
	return n
}

// leastNeeded finds the inner step whose neighbours are closest for their age, so that detail fades with time.
func (m *Movement) leastNeeded() int {
	now := m.Steps[len(m.Steps)-1].At
	best, least := 1, math.Inf(1)
	for i := 1; i < len(m.Steps)-1; i++ {
		before, after := m.Steps[i-1].At, m.Steps[i+1].At
		loss := after.Sub(before).Seconds() / math.Sqrt(1+now.Sub(before).Seconds())
		if loss < least {
			best, least = i, loss
		}
	}
	return best
}

func (m *Movement) mergeIntoNext(i int) {
	step, next := m.Steps[i], &m.Steps[i+1]
	counts := MoveCounts{}
	for _, move := range slices.Concat(step.Moves, next.Moves) {
		counts[Move{From: move.From, To: move.To}] += move.Users
	}
	next.Moves = largest(counts.sorted(), maxEntries, func(move Move) int { return move.Users })
	next.Estimated = next.Estimated || step.Estimated
	next.Gap = next.Gap || step.Gap || len(next.Moves) < len(counts)
	m.Steps = slices.Delete(m.Steps, i, i+1)
}

// name keeps a name for just the segments that the steps mention.
func (m *Movement) name(model *assign.Model) {
	names := map[assign.ID]string{}
	for _, step := range m.Steps {
		for id := range step.Sizes {
			names[id] = m.Names[id]
		}
		for _, move := range step.Moves {
			names[move.From] = m.Names[move.From]
			names[move.To] = m.Names[move.To]
		}
	}
	delete(names, 0)
	for id := range names {
		if segment := model.Segment(id); segment != nil {
			names[id] = segment.Name
		}
	}
	m.Names = names
}
