package fold_test

import (
	"slices"
	"testing"

	"shoal/stages/fold"
	"shoal/stages/paged"
)

func TestRowsStaySmall(t *testing.T) {
	for _, c := range []struct {
		job                  string
		users, history, most int
	}{
		{"video", 1000, 50, 400},
		{"telecom", 100, 500, 499},
	} {
		row, shared := newWorkload(t, c.job, c.users, c.history).meanSize()
		if row+shared > c.most {
			t.Errorf("%s: a user takes %d bytes, and %d more for shared keys", c.job, row, shared)
		}
	}
}

// recorder notes which of a user's parts are loaded.
type recorder struct {
	*paged.Memory
	loaded []uint32
}

func (r *recorder) Load(user []byte, numbers []uint32) ([][]byte, error) {
	if len(user) > 0 {
		r.loaded = append(r.loaded, numbers...)
	}
	return r.Memory.Load(user, numbers)
}

func TestNeedsNamesNearlyEveryPartThatIsLoaded(t *testing.T) {
	for _, job := range []string{"video", "hotel"} {
		w := newWorkload(t, job, 100, 200)
		parts := &recorder{Memory: &w.parts}
		w.folder.Shard = fold.NewShard(parts)
		foreseen, loaded := 0, 0
		for _, next := range w.next {
			needs := w.folder.Needs(nil, w.heads[string(next.user)], next.events)
			parts.loaded = nil
			w.apply(next.user, next.events)
			loaded += len(parts.loaded)
			for _, number := range parts.loaded {
				if slices.Contains(needs, number) {
					foreseen++
				}
			}
		}
		if loaded < len(w.next)/2 || loaded > 3*len(w.next) || foreseen < loaded*8/10 {
			t.Errorf("%s: %d events loaded %d parts, of which %d were foreseen", job, len(w.next), loaded, foreseen)
		}
	}
}

func TestErasingAUserDeletesEveryPart(t *testing.T) {
	w := newWorkload(t, "hotel", 100, 100)
	user := w.next[0].user
	had := len(w.parts.Parts(user))
	result, err := w.folder.Erase(user, w.heads[string(user)])
	check(t, err)
	w.parts.Store(user, result.Parts)
	if left := len(w.parts.Parts(user)); had == 0 || left > 0 || len(result.Row) > 0 {
		t.Errorf("%d of %d parts are left, and a head of %d bytes", left, had, len(result.Row))
	}
}
