// Package panel keeps what it takes to look back in time, which a row's aggregates cannot do.
//
// Every user has a History of each outcome that is predicted. The members of the panel, who are chosen by hash to fit
// a budget, also have a Log of their packed events, from which their features at any past moment can be worked out.
// Neither depends on the order in which events arrive. Both live in the user's row, and so share its fate.
package panel

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/predict"
)

const (
	// storageOverhead is what Redis takes for each byte of a log, with the names of its pages.
	storageOverhead = 1.3
	// A user whose log would take over this share of the budget leaves the panel, rather than crowd out many others.
	largestShare = 0.005
	// labelDays is how late a label may be, for a user who has gone quiet.
	labelDays = 366
)

// Panel is the settings that follow from a plan. It is immutable.
type Panel struct {
	plan        *aggregate.Plan
	summarizers []*predict.Summarizer // by prediction
	memory      []int32               // by outcome: the days of history that can matter
	// retention is for how many days after a user's last event their log can matter.
	retention   int32
	shardBudget float64
	largestLog  int64
}

// New returns nil for a plan that has neither predictions nor labels.
func New(plan *aggregate.Plan) *Panel {
	s := plan.Spec()
	p := &Panel{
		plan:        plan,
		memory:      make([]int32, len(plan.Outcomes())),
		shardBudget: float64(s.PanelSize()) / storageOverhead / float64(max(s.Shards, 1)),
		largestLog:  int64(largestShare * float64(s.PanelSize())),
	}
	for _, g := range s.Segmentations {
		if g.Label != "" {
			p.retention = labelDays
		}
	}
	for _, prediction := range plan.Predictions() {
		summarizer := predict.NewSummarizer(prediction.Spec.Days())
		p.summarizers = append(p.summarizers, summarizer)
		// The earliest cut-off needs a whole summary of its own.
		needed := summarizer.Memory() + predict.Reach(prediction.Spec)
		p.memory[prediction.Outcome] = max(p.memory[prediction.Outcome], needed)
		p.retention = max(p.retention, predict.Reach(prediction.Spec))
	}
	if p.retention == 0 {
		return nil
	}
	p.retention += longestWindow(s)
	return p
}

// longestWindow is in days, rounded up.
func longestWindow(s *spec.Spec) (days int32) {
	daysIn := map[spec.Unit]float64{spec.Hours: 1.0 / 24, spec.Days: 1, spec.Weeks: 7, spec.Months: 31}
	for _, f := range s.Features {
		days = max(days, int32(math.Ceil(float64(f.Window.Periods)*daysIn[f.Window.Unit])))
	}
	return days
}

// MemoryBySource gives, for each source of an outcome, the days for which an event stays in a History.
func (p *Panel) MemoryBySource() map[int]int32 {
	days := map[int]int32{}
	for i, o := range p.plan.Outcomes() {
		days[o.Source] = max(days[o.Source], p.memory[i])
	}
	return days
}

// Share is the share of users who are members, once a shard has been offered that many bytes of events.
// It only ever falls, so whoever is a member at the end has been one all along, whatever the order of events.
func (p *Panel) Share(volume int64) float64 { return min(1, p.shardBudget/float64(max(volume, 1))) }

// Admits reports whether a user is among that share of all users.
func Admits(user []byte, share float64) bool {
	// The hash is mixed again, so that membership is unrelated to any sampling by the same hash.
	return share >= 1 || num.Unit(num.Mix(xxhash.Sum64(user))) < share
}

// Summarize describes the outcome of the plan's i-th prediction, as it stood on a day.
func (p *Panel) Summarize(dst []float64, i int, r *Record, day int32) {
	p.summarizers[i].Summarize(dst, r.Histories[p.plan.Predictions()[i].Outcome], day)
}
