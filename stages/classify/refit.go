package classify

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
)

// refit is one attempt to replace the champion.
type refit struct {
	options  Options
	champion *Model
	classes  []string
	trusted  Examples
	labelled labelled
	// fresh lists the trusted examples that the champion has not learned from.
	fresh []int
	// superseded marks the trusted examples that newer labels have already overruled.
	superseded []bool
	// memory is the challenger's.
	memory memory
	now    population
	// standing holds the champion's probabilities for now.
	standing [][]float64
}

func newRefit(
	champion *Model, trusted Examples, classes []string, now population, standing [][]float64, o Options,
) *refit {
	trusted.Table = trusted.Align(slices.Sorted(slices.Values(trusted.Columns)))
	hashes, rows := exampleHashes(trusted), num.Sequence[int](trusted.Len())
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	trusted, hashes = trusted.Pick(rows), num.Pick(hashes, rows)
	all := label(trusted, classes, o.halfLife())
	rows = all.bounded(maxTrusted)

	r := &refit{
		options:  o,
		champion: champion,
		classes:  classes,
		trusted:  trusted.Pick(rows),
		labelled: all.pick(rows),
		now:      now,
		standing: standing,
	}
	settings, _ := json.Marshal(o.Classifier) // cannot fail: the options are plain, finite values
	r.memory.Settings = uint32(xxhash.Sum64(settings))
	var seen []uint32
	if champion != nil {
		seen = champion.Memory.Seen
	}
	for i, row := range rows {
		hash := uint32(hashes[row]>>32) &^ 1
		at, found := slices.BinarySearchFunc(seen, hash, func(entry, hash uint32) int { return cmp.Compare(entry&^1, hash) })
		r.memory.Seen = append(r.memory.Seen, hash)
		r.superseded = append(r.superseded, found && seen[at]&1 == 1)
		if !found {
			r.fresh = append(r.fresh, i)
		}
	}
	r.memory.Levels = extendHistory(champion, r.trusted, now)
	return r
}

// exampleHashes identifies each example by its user, label and features. Zeros are skipped,
// so that a new column changes nothing.
func exampleHashes(e Examples) []uint64 {
	names := make([]uint64, len(e.Columns))
	for j, name := range e.Columns {
		names[j] = xxhash.Sum64String(name)
	}
	hashes := make([]uint64, e.Len())
	for i := range hashes {
		hashes[i] = num.Mix(userKey(e.Users, i)) + xxhash.Sum64String(e.Labels[i])
		for j, x := range e.Row(i) {
			if x != 0 && !isMissing(x) {
				hashes[i] += num.Mix(names[j] + uint64(math.Float32bits(x)))
			}
		}
	}
	return hashes
}

// run returns the challenger, if one was worth fitting, and the decision on it.
func (r *refit) run(provisional bool) (*Model, Decision) {
	switch {
	case r.champion == nil:
		return r.unopposed("the first model")
	case r.champion.Memory.Settings != r.memory.Settings:
		return r.unopposed("the settings have changed")
	case len(r.fresh) > 0 && provisional: // a clustering's labels are all of today
		return r.contest(r.complete(r.candidate(training{})), r.fresh, false)
	case len(r.fresh) > 0:
		return r.contest(r.challenge(), r.fresh, r.champion.Provisional)
	case r.champion.Memory.Rescaled && hasGrown(r.memory.Levels, r.champion.Memory.Levels):
		return r.contest(r.complete(r.candidate(training{rescaled: true})), num.Sequence[int](r.trusted.Len()), false)
	}
	return nil, Decision{Reason: "no new labels"}
}

func (r *refit) unopposed(reason string) (*Model, Decision) {
	c := r.complete(r.candidate(training{rescaled: r.champion != nil && r.champion.Memory.Rescaled}))
	return c.model, Decision{
		Adopted:    true,
		Reason:     reason,
		Training:   c.describe(),
		Classes:    r.classes,
		Challenger: &c.model.Scores,
	}
}
