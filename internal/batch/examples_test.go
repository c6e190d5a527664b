package batch

import (
	"os"
	"path/filepath"
	"testing"

	"shoal/internal/spec"
	"shoal/internal/testenv"
)

// The users and totals were counted from the files with pandas.
func TestExamplesRunOnThePublicDataAsItIs(t *testing.T) {
	for example, want := range map[string]struct {
		files   []string
		users   int
		feature string
		total   float64
	}{
		"cdnow":          {[]string{"cdnow.txt"}, 23_570, "frequency", 69_659},
		"movietweetings": {[]string{"movietweetings/ratings.dat"}, 16_554, "starts", 100_000},
		"hotel-bookings": {[]string{"hotel_bookings.csv.zip"}, 314, "room_nights", 225_434},
		"copenhagen":     {[]string{"copenhagen/calls.csv", "copenhagen/sms.csv"}, 608, "sms_in", 24_333},
	} {
		t.Run(example, func(t *testing.T) {
			var paths []string
			for _, name := range want.files {
				paths = append(paths, testenv.Data(t, name))
			}
			text := must(os.ReadFile("../../examples/" + example + ".yaml"))
			s := must(spec.Parse(example+".yaml", text, func(path string) ([]byte, error) {
				return os.ReadFile(filepath.Join(filepath.Dir(paths[0]), path))
			}))
			for _, g := range s.Segmentations {
				g.K = spec.ExactK(3) // quicker than choosing
			}
			run := must(Events(t.Context(), jobOn(s, paths...)))
			column, _ := run.Schema.Find(want.feature)
			sampled := run.survey.Sample.Users
			total := 0.0
			for _, user := range sampled {
				total += user.Numbers[column.Index]
			}
			if len(sampled) != want.users || total != want.total || len(run.Set.Models) != len(s.Segmentations) {
				t.Errorf("%d users with %v %s, and %d models", len(sampled), total, want.feature, len(run.Set.Models))
			}
		})
	}
}
