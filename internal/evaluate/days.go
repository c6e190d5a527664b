package evaluate

import (
	"context"
	"math"
	"slices"
	"time"

	"shoal/internal/num"
	"shoal/stages/classify"
)

// Calendar cuts a table into days of equal size. All of the first day's labels are known.
type Calendar struct {
	Days int
	// Labelled is the share of each later day's rows whose labels arrive at the end of that day.
	Labelled float64
	// Growth is the share by which every value grows each day.
	Growth float64
	// Shuffle deals users out at random, where the table's order is not that of time.
	Shuffle bool
}

// History compares a model frozen on the first day with one retrained every night.
type History struct {
	Learner string   `json:"learner"`
	Classes []string `json:"classes"`
	Days    []Day    `json:"days"`
	// Frozen and Retrained cover all the days after the first.
	Frozen    classify.Scores `json:"frozen"`
	Retrained classify.Scores `json:"retrained"`
}

// Day holds the scores of models that had seen nothing of the day, and the refit that followed it.
type Day struct {
	Number    int             `json:"day"`
	Frozen    classify.Scores `json:"frozen"`
	Retrained classify.Scores `json:"retrained"`
	classify.Outcome
}

// DayByDay runs the retraining of the live service over a table.
func DayByDay(ctx context.Context, e classify.Examples, p Protocol, c Calendar) (*History, error) {
	if e.Len() < c.Days {
		return nil, FewerDays.errorf("%d rows cannot fill %d days", e.Len(), c.Days)
	}
	days := c.cut(withUsers(e), p.Seed)
	random := random(p.Seed, "labels")
	in := classify.Input{Trusted: classify.Examples{Table: classify.Table{Columns: e.Columns}}}
	refit := func(champion *classify.Model, day, labelled classify.Examples) classify.Outcome {
		in.Population, in.Users = day.Table, day.Users
		in.At += (24 * time.Hour).Microseconds()
		t := &in.Trusted
		t.Values = append(t.Values, labelled.Values...)
		t.Labels = append(t.Labels, labelled.Labels...)
		t.Users = append(t.Users, labelled.Users...)
		t.Times = append(t.Times, slices.Repeat([]int64{in.At}, labelled.Len())...)
		return classify.Retrain(champion, in, p.Options)
	}

	first := refit(nil, days[0], p.resample(days[0]))
	if first.Model == nil {
		return nil, ShuffleRows.errorf("day 1: %s", first.Decision.Reason)
	}
	h := &History{Learner: p.WithDefaults().Learner, Classes: p.Classes}
	h.Frozen.Confusion = classify.NewConfusion(len(p.Classes))
	h.Retrained.Confusion = classify.NewConfusion(len(p.Classes))
	champion := first.Model
	for i, day := range days[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		record := Day{
			Number:    i + 2,
			Frozen:    p.scoreDay(first.Model, day, &h.Frozen),
			Retrained: p.scoreDay(champion, day, &h.Retrained),
		}
		labelled := int(math.Round(c.Labelled * float64(day.Len())))
		record.Outcome = refit(champion, day, day.Pick(random.Perm(day.Len())[:labelled]))
		record.ToLabel = nil // the labels here are drawn at random
		champion, record.Model = record.Model, nil
		h.Days = append(h.Days, record)
		p.step()
	}
	return h, nil
}

func (c Calendar) cut(e classify.Examples, seed uint64) []classify.Examples {
	order := num.Sequence[int](e.Len())
	if c.Shuffle {
		order = slices.Concat(shuffledGroups(e, random(seed, "days"))...)
	}
	days := make([]classify.Examples, c.Days)
	for i := range days {
		days[i] = e.Pick(order[i*len(order)/c.Days : (i+1)*len(order)/c.Days])
		factor := min(math.Pow(1+c.Growth, float64(i)), math.MaxFloat32)
		for j, x := range days[i].Values {
			days[i].Values[j] = classify.Cell(float64(x) * factor)
		}
	}
	return days
}

// scoreDay scores a model on a day, and adds that to a running total. It charges the stated
// costs, or 1 a mistake, because searched costs differ from one model to the next.
func (p Protocol) scoreDay(model *classify.Model, day classify.Examples, total *classify.Scores) classify.Scores {
	scores := classify.Scores{Confusion: classify.NewConfusion(len(p.Classes))}
	costs := classify.CostMatrix(p.Costs, p.Classes)
	for i, label := range decide(model, day.Table) {
		actual := slices.Index(p.Classes, day.Labels[i])
		predicted := slices.Index(p.Classes, label)
		tally(&scores, actual, predicted, costs)
		tally(total, actual, predicted, costs)
	}
	scores.Summarize()
	total.Summarize()
	return scores
}
