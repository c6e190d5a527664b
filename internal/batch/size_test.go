package batch

import (
	"fmt"
	"testing"

	"shoal/internal/generate"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
)

// meanRow returns the mean size of the job's rows, ids included.
func meanRow(t *testing.T, job Job) int {
	t.Helper()
	s := newStore(must(aggregate.Compile(job.Spec)), nil)
	seen := must(s.read(t.Context(), job, &Tally{}))
	if s.clock = seen.last; s.draft(t.Context()) != nil {
		t.Fatal("cannot fold")
	}
	size, users := 0, 0
	for i := range s.parts {
		for user, row := range s.parts[i].drafts.All() {
			size, users = size+len(user)+len(row), users+1
		}
	}
	t.Logf("%d users, %d bytes each", users, size/users)
	return size / users
}

// Redis and the segments add about 100 bytes, and a line must fit in 600.
func TestABusyTelecomLineStaysSmall(t *testing.T) {
	job, _ := generated(t, "telecom", generate.Options{Users: 100, Events: 100_000})
	if size := meanRow(t, job); size > 490 {
		t.Errorf("a line takes %d bytes", size)
	}
}

func TestAVideoRowGrowsOnlyWithItsDistinctVideos(t *testing.T) {
	const starts = 50_000
	for videos, most := range map[int]int{starts: 50 * starts, 100: 50 * 100} {
		file := []byte("user_id,started_at,video_id,title\n")
		for i := range starts {
			file = fmt.Appendf(file, "u,2026-01-05,%d,The title of film %[1]d\n", i%videos)
		}
		if size := meanRow(t, jobOn(must(spec.Preset("video")), writeFile(t, "starts.csv", file))); size > most {
			t.Errorf("%d videos take %d bytes", videos, size)
		}
	}
}
