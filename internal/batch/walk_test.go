package batch

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"shoal/internal/generate"
	"shoal/internal/results"
	"shoal/stages/changelog"
)

// written runs a job to its end, and returns a function that reads its files.
func written(t *testing.T, job Job) func(name string) []byte {
	t.Helper()
	dir := t.TempDir()
	job.Out = must(results.Create(dir, results.CSV))
	must(must(Events(t.Context(), job)).Write(t.Context(), job.Out))
	must(job.Out.Commit())
	return func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
}

func TestAWalksChangesLeadToItsAssignments(t *testing.T) {
	for preset, days := range map[string]int{"hotel": 150, "ott": 25, "ads": 7} {
		t.Run(preset, func(t *testing.T) {
			job, _ := generated(t, preset, generate.Options{Users: 150, Events: 9000, Drift: generate.AllDrift})
			once := written(t, job)
			job.Every = time.Duration(days) * 24 * time.Hour
			walk := written(t, job)
			if !bytes.Equal(once("features.csv"), walk("features.csv")) {
				t.Error("the walk ends in other features than a single run")
			}

			heard, versions, moves := map[[2]string]string{}, map[string]int64{}, 0
			for line := range bytes.Lines(walk(results.ChangesFile)) {
				var m changelog.Message
				if err := json.Unmarshal(line, &m); err != nil {
					t.Fatal(err)
				}
				key := [2]string{m.User, m.Segmentation}
				from, placed := heard[key]
				if placed != (m.From != nil) || placed && from != *m.From || m.Version <= versions[m.User] {
					t.Fatalf("%s follows %q at version %d", line, from, versions[m.User])
				} else if placed {
					moves++
				}
				versions[m.User] = m.Version
				delete(heard, key)
				if m.To != nil {
					heard[key] = *m.To
				}
			}
			assigned := map[[2]string]string{}
			for _, row := range must(csv.NewReader(bytes.NewReader(walk("assignments.csv"))).ReadAll())[1:] {
				assigned[[2]string{row[0], row[1]}] = row[2]
			}
			if moves == 0 || !maps.Equal(heard, assigned) {
				t.Errorf("%d moves lead to %d segments, which differ from the %d assigned", moves, len(heard), len(assigned))
			}
		})
	}
}

func TestAStrayDateDoesNotEmptyTheWindows(t *testing.T) {
	start := time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)
	job, _ := generated(t, "video", generate.Options{Users: 30, Events: 900, Start: start})
	stray := writeFile(t, "stray.csv", []byte("user_id,started_at,video_id\nu-1,2025-01-01,v-1\n"))
	run := must(Events(t.Context(), jobOn(job.Spec, job.Inputs[0].Path, stray)))
	sampled := run.survey.Sample.Users
	if len(sampled) != 30 || time.UnixMicro(run.at).Year() != 2019 || len(run.Notes) == 0 {
		t.Errorf("%d users at %s, with notes %q", len(sampled), timeText(run.at), run.Notes)
	}
	if must(run.User("u-2")) == nil || must(run.User("nobody")) != nil {
		t.Error("User does not tell who has events")
	}
}
