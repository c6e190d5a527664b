package batch

import (
	"fmt"
	"os"
	"path/filepath"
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
	s.clock = seen.last
	if s.draft(t.Context()) != nil {
		t.Fatal("cannot fold")
	}
	size, users := 0, 0
	for i := range s.subshards {
		for user, row := range s.subshards[i].drafts.All() {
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

func TestWaitingEventsAreNotHeldInMemory(t *testing.T) {
	const events = 400_000
	file := []byte("user_id,started_at,video_id,title\n")
	for i := range events {
		file = fmt.Appendf(file, "u%d,2026-01-05,%d,The rather long title of film %[2]d\n", i%2, i%10)
	}
	job := jobOn(must(spec.Preset("video")), writeFile(t, "starts.csv", file))
	s := newStore(must(aggregate.Compile(job.Spec)), nil)
	s.spill.file = must(os.Create(filepath.Join(t.TempDir(), "spill")))
	defer s.spill.file.Close()
	s.clock = must(s.read(t.Context(), job, &Tally{})).last
	held := 0
	for i := range s.subshards {
		held += cap(s.subshards[i].waiting.tail)
	}
	if int64(held) > s.spill.size.Load()/10 {
		t.Errorf("%d bytes are in memory, and %d set aside", held, s.spill.size.Load())
	}
	if err := s.draft(t.Context()); err != nil {
		t.Fatal(err)
	}
	var starts float64
	for _, user := range must(s.Sample(t.Context())).Users {
		starts += user.Numbers[0]
	}
	if starts != events {
		t.Errorf("%v starts", starts)
	}
}
