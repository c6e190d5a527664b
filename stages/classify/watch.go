package classify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/stages/boost"
)

const (
	// maxPopulation bounds the unlabelled users that a refit looks at.
	maxPopulation = 5000
	// labelRequests is the length of Outcome.ToLabel.
	labelRequests = 50

	// An alarm needs a change of this many standard errors, and of a size that matters.
	alarmErrors = 4
	driftShare  = 0.15 // of the users, crossing one of a column's former quartiles
	driftFactor = 1.25 // in usage overall
	classShift  = 0.25 // of a class's former share
)

// Alarm is something that an operator should look at.
type Alarm struct {
	// Kind is one of AlarmKinds.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// The kinds of alarm.
const (
	AlarmDrift      = "drift"
	AlarmClassShare = "class_share"
	AlarmLabels     = "labels"
)

// AlarmKinds lists the kinds of alarm, for metrics.
var AlarmKinds = []string{AlarmDrift, AlarmClassShare, AlarmLabels}

// population is a bounded sample of the users, in the random order of their keys.
type population struct {
	Table
	users []string
	keys  []uint64
	at    int64
}

func samplePopulation(in Input) population {
	keys, rows := make([]uint64, in.Population.Len()), num.Sequence[int](in.Population.Len())
	for i := range keys {
		keys[i] = userKey(in.Users, i)
	}
	// Mixed again, so that the order is unrelated to any sampling by the same hash.
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(num.Mix(keys[a]), num.Mix(keys[b])) })
	rows = rows[:min(len(rows), maxPopulation)]
	return population{in.Population.Pick(rows), pickOptional(in.Users, rows), num.Pick(keys, rows), in.At}
}

// baseline is the population that a model was fitted for.
type baseline struct {
	Users   int                    `json:"users"`
	Shares  []float64              `json:"shares"`
	Columns wire.Packed[quartiles] `json:"columns"`
}

// quartiles holds a column's quartiles, and the share of users above each. Ties make that less than it sounds.
type quartiles struct{ Cuts, Above [3]float32 }

func (b baseline) fits(s shape) bool {
	return b.Users == 0 || len(b.Shares) == s.classes && len(b.Columns) == s.columns
}

func newBaseline(m *Model, t Table, probabilities [][]float64) baseline {
	if t.Len() == 0 {
		return baseline{}
	}
	t = t.Align(m.Columns)
	b := baseline{t.Len(), m.shares(probabilities), make([]quartiles, len(m.Columns))}
	for j := range b.Columns {
		b.Columns[j] = quartilesOf(t.column(j))
	}
	return b
}

func quartilesOf(values []float32) (q quartiles) {
	sorted := boost.SortedSample(values)
	for i := range q.Cuts {
		if len(sorted) > 0 {
			q.Cuts[i] = sorted[len(sorted)*(i+1)/4]
		}
		q.Above[i] = float32(shareAbove(values, q.Cuts[i]))
	}
	return q
}

// crossed reports whether many of the values have crossed one of the quartiles, which were those of so many users.
func (q quartiles) crossed(users int, values []float32) bool {
	for i, cut := range q.Cuts {
		if sharesDiffer(float64(q.Above[i]), shareAbove(values, cut), users, len(values), driftShare) {
			return true
		}
	}
	return false
}

// Shifted is the test behind a drift alarm, for one column at two times.
func Shifted(then, now []float32) bool { return quartilesOf(then).crossed(len(then), now) }

// sharesDiffer reports whether two samples' shares are further apart than least, and than sampling could explain.
func sharesDiffer(then, now float64, usersThen, usersNow int, least float64) bool {
	mean := (then + now) / 2
	standardError := math.Sqrt(mean * (1 - mean) * (1/float64(usersThen) + 1/float64(usersNow)))
	return math.Abs(now-then) > max(least, alarmErrors*standardError)
}

func shareAbove(values []float32, cut float32) (share float64) {
	for _, x := range values {
		share += num.Indicator(x > cut)
	}
	return share / float64(len(values))
}

func (m *Model) shares(probabilities [][]float64) []float64 {
	shares := make([]float64, len(m.Classes))
	for _, p := range probabilities {
		shares[LeastRisk(p, m.Costs)]++
	}
	normalize(shares)
	return shares
}

// alarms compares the population, and the model's probabilities for it, with the baseline.
func (m *Model) alarms(t Table, probabilities [][]float64) (alarms []Alarm) {
	b := m.Memory.Baseline
	if b.Users == 0 || t.Len() == 0 {
		return nil
	}
	t = t.Align(m.Columns)
	signs := m.signsOfDrift(t)
	if len(signs) > 0 {
		message := "since the model was fitted, " + strings.Join(signs, ", and ") + ": label some current users"
		alarms = append(alarms, Alarm{AlarmDrift, message})
	}
	for class, now := range m.shares(probabilities) {
		then := b.Shares[class]
		if sharesDiffer(then, now, b.Users, t.Len(), classShift*min(then, 1-then)) {
			const text = "class %q went from %.1f%% to %.1f%% of users since the model was fitted"
			alarms = append(alarms, Alarm{AlarmClassShare, fmt.Sprintf(text, m.Classes[class], 100*then, 100*now)})
		}
	}
	return alarms
}

func (m *Model) signsOfDrift(t Table) (signs []string) {
	history := m.Memory.Levels
	if len(history) > 0 {
		g := growthBetween(history[len(history)-1], measureLevels(t, 0))
		if g.clear && math.Abs(g.common) > math.Log(driftFactor) {
			signs = append(signs, fmt.Sprintf("usage is %.2f times what it was", math.Exp(g.common)))
		}
	}
	var moved []string
	for j, q := range m.Memory.Baseline.Columns {
		if q.crossed(m.Memory.Baseline.Users, t.column(j)) {
			moved = append(moved, m.Columns[j])
		}
	}
	if len(moved) > 0 {
		signs = append(signs, some(moved)+" shifted")
	}
	return signs
}

// worthLabelling alternates the unlabelled users whom the model is least sure of with random ones,
// who find the mistakes that it is sure of. With no model, all are random.
func worthLabelling(now population, probabilities [][]float64, in Input) (users []string) {
	taken := map[string]bool{}
	if !in.Provisional {
		for _, user := range in.Trusted.Users {
			taken[user] = true
		}
	}
	random := num.Sequence[int](len(now.users))
	uncertain, leads := slices.Clone(random), make([]float64, now.Len())
	for i, p := range probabilities {
		sorted := slices.Sorted(slices.Values(p))
		leads[i] = sorted[len(p)-1] - sorted[len(p)-2]
	}
	slices.SortStableFunc(uncertain, func(a, b int) int { return cmp.Compare(leads[a], leads[b]) })
	for queues := [2][]int{uncertain, random}; len(users) < labelRequests; {
		queue := &queues[len(users)%2]
		if len(*queue) == 0 {
			break
		}
		user := now.users[(*queue)[0]]
		if !taken[user] {
			users, taken[user] = append(users, user), true
		}
		*queue = (*queue)[1:]
	}
	return users
}
