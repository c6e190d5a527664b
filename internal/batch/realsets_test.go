package batch

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"shoal/internal/num"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/stages/learn"
)

var allSamples = flag.Bool("samples", false, "choose k on ten samples of each real set, not one")

func TestAutoKIsHandyAndSteadyOnRealSets(t *testing.T) {
	runs := map[string]func(t *testing.T) *Run{}
	for example, names := range map[string][]string{
		"cdnow":          {"cdnow.txt"},
		"movietweetings": {"movietweetings/ratings.dat"},
		"hotel-bookings": {"hotel_bookings.csv.zip"},
		"copenhagen":     {"copenhagen/calls.csv", "copenhagen/sms.csv"},
	} {
		runs[example] = func(t *testing.T) *Run { return runWithAutoK(t, example, names) }
	}
	tables := []string{"weather.csv", "unicauca-2019.csv"}
	if *allSamples {
		tables = append(tables, "hotel_bookings.csv.zip")
	}
	for _, name := range tables {
		runs[name] = func(t *testing.T) *Run {
			out := must(results.Create(t.TempDir(), results.CSV))
			defer out.Discard()
			return must(Table(t.Context(), TableJob{Path: testenv.Data(t, name), Seed: 1, Out: out}))
		}
	}
	for name, run := range runs {
		t.Run(name, func(t *testing.T) { checkSteadyK(t, run(t)) })
	}
}

func runWithAutoK(t *testing.T, example string, names []string) *Run {
	var paths []string
	for _, name := range names {
		paths = append(paths, testenv.Data(t, name))
	}
	beside := func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(filepath.Dir(paths[0]), path)) }
	s := must(spec.Parse(example+".yaml", must(os.ReadFile("../../examples/"+example+".yaml")), beside))
	for _, g := range s.Segmentations {
		g.K = spec.AutoK
	}
	return must(Events(t.Context(), jobOn(s, paths...)))
}

func checkSteadyK(t *testing.T, run *Run) {
	samples := 1
	if *allSamples {
		samples = 10
	}
	sampled := run.survey.Sample.Users
	same := map[string]int{}
	for seed := range uint64(samples) {
		users := num.Pick(sampled, num.Sample(len(sampled), len(sampled)*8/10, seed))
		for _, m := range must(learn.New(run.Spec, run.Schema)).Refit(users, nil, 0).Set.Models {
			same[m.Segmentation] += num.OneIf(len(m.Segments) == len(run.Set.Model(m.Segmentation).Segments))
		}
	}
	for _, m := range run.Set.Models {
		k, kept := len(m.Segments), same[m.Segmentation]
		t.Logf("%s: k is %d, and so on %d of %d samples", m.Segmentation, k, kept, samples)
		if k < 3 || k > 8 || kept < samples-samples/10 {
			t.Fail()
		}
	}
}

func TestAutoKDoesMoreThanPartDormantUsersFromTheRest(t *testing.T) {
	const windowed = `
extends: cdnow.yaml
features:
  orders: {op: count, window: 6 months}
  spend: {op: sum, of: amount, window: 6 months}
segmentations:
  value: null
  recent: {features: [orders, spend, recency]}
`
	example := func(path string) ([]byte, error) { return os.ReadFile(filepath.Join("../../examples", path)) }
	s := must(spec.Parse("windowed.yaml", []byte(windowed), example))
	checkSteadyK(t, must(Events(t.Context(), jobOn(s, testenv.Data(t, "cdnow.txt")))))
}
