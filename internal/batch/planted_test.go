package batch

import (
	"flag"
	"fmt"
	"testing"

	"shoal/internal/generate"
	"shoal/stages/cluster"
	"shoal/stages/describe"
)

var seeds = flag.Uint64("seeds", 3, "how many generated histories each preset must recover")

// Each preset runs as it ships, so k is its own choice wherever it says auto.
func TestPresetsRecoverPlantedSegments(t *testing.T) {
	populations := map[string]int{"video": 600, "hotel": 1500, "retail": 800, "telecom": 600, "ott": 600}
	for preset, users := range populations {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("%s/%d", preset, seed+1), func(t *testing.T) {
				job, g := generated(t, preset, generate.Options{Seed: seed + 1, Users: users})
				run := must(Events(t.Context(), job))
				if err := run.survey.Assign(run.Set, run.at); err != nil {
					t.Fatal(err)
				}
				in, plans := run.survey.Input(run.Set, run.at, nil), g.Truth("plan")
				report, _ := describe.Describe(in)
				for slot, segmentation := range job.Spec.Segmentations {
					truth := g.Truth(segmentation.Name)
					if truth == nil {
						continue
					}
					silhouette := report.Segmentation(segmentation.Name).Criteria.Independence.Silhouette
					if slot == 0 && silhouette > 0.75 {
						t.Errorf("the planted segments are too far apart to test anything: silhouette %.2f", silhouette)
					}
					// Plans are scored apart, since telling them apart takes no skill.
					var planted, found [2][]int32
					for i, user := range in.Users {
						plan := plans[user.ID]
						planted[plan] = append(planted[plan], int32(truth[user.ID]))
						found[plan] = append(found[plan], int32(in.Segments[i][slot]))
					}
					for plan := range run.Set.Model(segmentation.Name).Parts {
						index := cluster.AdjustedRand(planted[plan], found[plan])
						t.Logf("%s: adjusted Rand index %.3f, silhouette %.2f", segmentation.Name, index, silhouette)
						if index < 0.9 {
							t.Errorf("%s missed the planted segments", segmentation.Name)
						}
					}
				}
			})
		}
	}
}
