package classify

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
)

const (
	// supersededWeight is what a label still weighs once newer ones have overruled it.
	supersededWeight = 0.05
	// guessesPerLabel bounds the users whose class a candidate takes from the champion.
	guessesPerLabel = 2
	// tolerableFall is how much of the champion's held-out score a challenger may lose before its labels look unsound.
	tolerableFall = 0.1
)

// training says how a candidate's training set differs from the trusted examples.
type training struct {
	// rescaled brings each example to the scale of today's population.
	rescaled bool
	// recent lets each class's fresh labels supersede its older ones, for when the classes' meaning has changed.
	recent bool
	// guessed adds unlabelled users with the champion's most probable classes. Never its cost-weighted
	// decisions, whose bias would compound.
	guessed bool
}

func (t training) describe() string {
	text := "trusted labels"
	if t.recent {
		text = "mostly the new trusted labels"
	}
	if t.rescaled {
		text += ", rescaled with the population"
	}
	if t.guessed {
		text += ", and the champion's most probable classes"
	}
	return text
}

// candidate is a training set, which starts with the trusted examples, and what has been fitted to it.
type candidate struct {
	training
	superseded []bool
	data       *dataset
	loss       float64
	model      *Model
	// decisions are out of bag, one for each row.
	decisions []int
}

func (r *refit) candidate(t training) candidate {
	table, l := r.trusted.Table, r.labelled.pick(num.Sequence[int](r.trusted.Len()))
	superseded := slices.Clone(r.superseded)
	if t.rescaled {
		table = rescale(r.trusted, r.memory.Levels)
	}
	if t.recent {
		renewed := r.renewedClasses()
		for i, class := range l.classOf {
			superseded[i] = superseded[i] || slices.Contains(renewed, class)
		}
		for _, i := range r.fresh {
			superseded[i], l.weights[i] = false, 1
		}
	}
	for i := range superseded {
		if superseded[i] {
			l.weights[i] *= supersededWeight
		}
	}
	if t.guessed {
		table, l = r.withGuesses(table, l)
	}
	return candidate{training: t, superseded: superseded, data: newDataset(table, l, r.options.Bags, r.options.Seed)}
}

func (r *refit) withGuesses(t Table, l labelled) (Table, labelled) {
	known := slices.Sorted(slices.Values(l.users))
	unlabelled := r.now.Align(t.Columns)
	t.Values = slices.Clone(t.Values)
	for i, user := range r.now.keys[:min(len(r.now.keys), guessesPerLabel*len(known))] {
		class := slices.Index(r.classes, r.champion.Classes[floats.MaxIdx(r.standing[i])])
		_, found := slices.BinarySearch(known, user)
		if !found && class >= 0 {
			t.Values = append(t.Values, unlabelled.Row(i)...)
			l.classOf, l.users, l.weights = append(l.classOf, uint8(class)), append(l.users, user), append(l.weights, 1)
		}
	}
	return t, l
}

// sketch fits the champion's own learners to a training set, which is enough to compare it with others.
func (r *refit) sketch(t training) candidate {
	c := r.candidate(t)
	return r.finish(c, c.data.refit(r.champion.Members))
}

// complete also chooses the learners afresh.
func (r *refit) complete(c candidate) candidate { return r.finish(c, c.data.choose(r.options)) }

func (r *refit) finish(c candidate, b blend) candidate {
	c.loss = b.loss
	c.model, c.decisions = c.data.model(b, r.classes, r.options)
	c.model.Memory = r.memory
	c.model.Memory.Rescaled, c.model.Memory.Seen = c.rescaled, slices.Clone(r.memory.Seen)
	var vouched []int
	for i, superseded := range c.superseded {
		if superseded {
			c.model.Memory.Seen[i] |= 1
		} else {
			vouched = append(vouched, i)
		}
	}
	c.model.Scores = r.labelled.score(c.decisions, vouched, c.model.Costs)
	return c
}

// challenge picks the training set that does best on held-out labels, and fits the challenger to it.
func (r *refit) challenge() candidate {
	best := r.sketch(training{})
	if spansGrowth(r.memory.Levels) {
		rescaled := r.sketch(training{rescaled: true})
		if rescaled.loss < best.loss {
			best = rescaled
		}
	}
	// The next two are judged on the fresh labels alone, which may be few, so they must win clearly.
	perfect := make([]int, r.trusted.Len())
	for i, class := range r.labelled.classOf {
		perfect[i] = int(class)
	}
	if len(r.fresh) < r.trusted.Len() && len(r.renewedClasses()) > 1 && r.clearlyBetter(perfect, best.decisions, r.fresh) {
		recent := r.sketch(training{rescaled: best.rescaled, recent: true})
		sound := !r.unsound(r.labelled.score(recent.decisions, r.fresh, recent.model.Costs))
		if sound && r.clearlyBetter(recent.decisions, best.decisions, r.fresh) {
			best = recent
		}
	}
	if r.now.Len() > 0 && !best.recent && r.clearlyBetter(perfect, best.decisions, r.fresh) {
		guessed := r.sketch(training{rescaled: best.rescaled, guessed: true})
		if r.clearlyBetter(guessed.decisions, best.decisions, r.fresh) {
			return guessed // choosing learners afresh would reward those that mimic the champion
		}
	}
	return r.complete(best)
}

// renewedClasses lists the classes that have enough fresh labels to learn from.
func (r *refit) renewedClasses() (renewed []uint8) {
	counts := make([]int, len(r.classes))
	for _, i := range r.fresh {
		class := r.labelled.classOf[i]
		counts[class]++
		if counts[class] == minPerClass {
			renewed = append(renewed, class)
		}
	}
	return renewed
}

func (r *refit) unsound(s Scores) bool {
	return s.goal(r.options.Goal) < r.champion.Scores.goal(r.options.Goal)-tolerableFall
}

// clearlyBetter is McNemar's test, at two standard errors, of whether a is right more often than b.
func (r *refit) clearlyBetter(a, b []int, rows []int) bool {
	var wins, losses float64
	for _, i := range rows {
		actual := int(r.labelled.classOf[i])
		wins += num.Indicator(a[i] == actual && b[i] != actual)
		losses += num.Indicator(b[i] == actual && a[i] != actual)
	}
	return wins-losses > 2*math.Sqrt(wins+losses)
}

// contest compares the champion with the challenger's out-of-bag decisions on the given trusted examples.
// firstTrusted marks the first challenge of trusted labels to a champion that only knows clusters.
func (r *refit) contest(c candidate, rows []int, firstTrusted bool) (*Model, Decision) {
	// The champion may know classes that the labels no longer have.
	classes, defended := slices.Clone(r.classes), make([]int, r.trusted.Len())
	for _, name := range r.champion.Classes {
		if !slices.Contains(classes, name) {
			classes = append(classes, name)
		}
	}
	for i, p := range r.champion.ProbabilitiesOf(c.data.Pick(rows)) {
		defended[rows[i]] = slices.Index(classes, r.champion.Classes[LeastRisk(p, r.champion.Costs)])
	}
	costs := CostMatrix(r.options.Costs, classes)
	champion, challenger := r.labelled.score(defended, rows, costs), r.labelled.score(c.decisions, rows, costs)
	d := Decision{Training: c.describe(), Classes: classes, Champion: &champion, Challenger: &challenger}

	lead, figures := r.compare(challenger, champion, classes)
	figures = fmt.Sprintf("on %d held-out labels: %s", len(rows), figures)
	bothUnsound := r.unsound(c.model.Scores) && r.unsound(champion) && len(rows) >= minExamples
	switch {
	case firstTrusted && !r.clearlyBetter(defended, c.decisions, rows):
		d.Adopted, d.Reason = true, "trusted labels take over from the clusters, "+figures
	case lead < 0:
		d.Reason = "the challenger is worse " + figures
	case !firstTrusted && bothUnsound && !r.clearlyBetter(c.decisions, defended, rows):
		d.Reason = "the new labels contradict the old ones and each other " + figures
	default:
		d.Adopted, d.Reason = true, "the challenger is no worse "+figures
	}
	return c.model, d
}

// compare returns a's lead over b by what the options care for: stated costs, else recall floors and then the goal.
func (r *refit) compare(a, b Scores, classes []string) (lead float64, figures string) {
	if !r.options.Costs.Auto() {
		return b.Cost - a.Cost, fmt.Sprintf("cost %g against %g", a.Cost, b.Cost)
	}
	var shortA, shortB float64
	for class, name := range classes {
		if slices.Max(a.Confusion[class]) > 0 {
			shortA += max(0, r.options.RecallFloor[name]-a.Recall[class])
			shortB += max(0, r.options.RecallFloor[name]-b.Recall[class])
		}
	}
	if shortA != shortB {
		return shortB - shortA, fmt.Sprintf("%.3f short of the recall floors against %.3f", shortA, shortB)
	}
	goal := r.options.Goal
	return a.goal(goal) - b.goal(goal), fmt.Sprintf("%s %.3f against %.3f", goal, a.goal(goal), b.goal(goal))
}
