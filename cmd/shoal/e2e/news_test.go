package e2e_test

import (
	"cmp"
	"slices"

	"shoal/stages/changelog"
)

// wantOnlyNews checks the changes of a load in which no user ever lapses. Whatever faults there were, nobody may
// have had a tombstone, and no move may be told again under a new id: a consumer would act on it twice.
func (r *rig) wantOnlyNews() {
	r.Helper()
	changes := r.changes()
	slices.SortStableFunc(changes, func(a, b changelog.Message) int { return cmp.Compare(a.Version, b.Version) })
	known := map[string]changelog.Message{}
	for _, change := range changes {
		before := known[change.User]
		known[change.User] = change
		if change.ID == "" {
			r.Fatalf("%s, who is active, had a tombstone with version %d", change.User, change.Version)
		}
		isMove := change.Cause == changelog.Activity || change.Cause == changelog.Time
		if !isMove || change.ID == before.ID {
			continue
		}
		if change.From == nil || *change.From != before.Segments[change.Segmentation] {
			r.Fatalf("%+v is a move from where consumers did not have the user: %+v", change, before)
		}
	}
}
