package inspect

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"shoal/internal/files"
	"shoal/internal/spec"
)

// A file's first lines are all looked at closely, and then one in so many.
const (
	closeLines  = 20_000
	closeOneIn  = 64
	tableRows   = 2000
	tableCells  = 1 << 17
	maxFollowed = 1 << 20 // users, and records that may be copied
)

// Summary is what a Watcher found, beyond the counts of files.Decode.
type Summary struct {
	// Replaced counts the records that another version with the same user and id makes needless.
	Replaced int64    `json:"replaced"`
	Causes   []*Cause `json:"causes"`
	Hints    []string `json:"hints"`
}

// Cause is the rejects with one cause in one field, and the first of them.
type Cause struct {
	Cause  string `json:"cause"`
	Field  string `json:"field,omitempty"`
	Count  int    `json:"count"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Detail string `json:"detail"`
}

// Watcher looks over the shoulder of the decoders for what is valid but probably not meant.
type Watcher struct {
	// Until is the time after which events replace nothing.
	Until int64

	spec    *spec.Spec
	sources []*sourceWatch
	causes  []*Cause
}

// sourceWatch is what has been seen of one source.
type sourceWatch struct {
	spec     *spec.Source
	remap    Remap
	literals []literal
	// isDated says that a version's `updated` is the time at which it became known.
	isDated bool
	// isSample says that the records are only the latest of a topic, and isLabels that each user needs only one.
	isSample, isLabels bool

	totals   evidence
	ids      hashSet
	replaced int64
	rejected int64
	rows     hashSet
	copies   int64
	// table is the source's first records.
	table    *files.Table
	hasTable atomic.Bool
}

// evidence is what some records show. Its counts are estimates once only some records are looked at closely.
type evidence struct {
	records, used int64
	removals      int64  // those of used that cancel or delete an id
	held          []bool // by field: whether any record has a value for it
	users         map[string]int64
	weight        int64 // of all users
	early         []int // by field: the times in the first weeks of 1970
	times         []int
	misses        map[miss]int64
}

func newEvidence(source *spec.Source) evidence {
	n := len(source.Fields)
	return evidence{
		held: make([]bool, n), early: make([]int, n), times: make([]int, n),
		users: map[string]int64{}, misses: map[miss]int64{},
	}
}

// take adds another's evidence, and empties it.
func (e *evidence) take(other *evidence) {
	e.records += other.records
	e.used += other.used
	e.removals += other.removals
	e.weight += other.weight
	for slot := range e.held {
		e.held[slot] = e.held[slot] || other.held[slot]
		e.early[slot] += other.early[slot]
		e.times[slot] += other.times[slot]
	}
	for _, user := range slices.Sorted(maps.Keys(other.users)) {
		if len(e.users) < maxFollowed || e.users[user] > 0 {
			e.users[user] += other.users[user]
		}
	}
	for m, count := range other.misses {
		e.misses[m] += count
	}
	other.records, other.used, other.removals, other.weight = 0, 0, 0, 0
	clear(other.early)
	clear(other.times)
	clear(other.users)
	clear(other.misses)
}

// Remap words, for a hint, what a user types to have a field read from another column.
type Remap func(field, column string) string

// NewWatcher returns a watcher whose Observe is for files.Job.
func NewWatcher(s *spec.Spec, remap Remap) *Watcher {
	w := &Watcher{Until: math.MaxInt64, spec: s, causes: []*Cause{}}
	for _, source := range s.Sources {
		w.sources = append(w.sources, &sourceWatch{
			spec:     source,
			remap:    remap,
			literals: comparedLiterals(s, source),
			isDated:  source.IsDated(),
			isLabels: !slices.ContainsFunc(s.Features, func(f *spec.Feature) bool {
				return f.Source == source.Name && f.Op != spec.Last
			}),
			totals: newEvidence(source),
		})
	}
	return w
}

// Summary is for once all records have been seen.
func (w *Watcher) Summary() Summary {
	summary := Summary{Causes: w.causes, Hints: []string{}}
	slices.SortStableFunc(summary.Causes, func(a, b *Cause) int { return cmp.Compare(b.Count, a.Count) })
	for _, source := range w.sources {
		summary.Replaced += source.replaced
		for _, hint := range source.hints() {
			if len(w.sources) > 1 {
				hint = "in source " + source.spec.Name + ", " + hint
			}
			summary.Hints = append(summary.Hints, hint)
		}
	}
	return summary
}
