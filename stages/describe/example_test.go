package describe_test

import (
	"fmt"
	"math/rand/v2"

	"shoal/stages/describe"
)

func ExampleDescribe() {
	shoppers := crowd(300, func(i int, _ *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": float64(i)}
	})
	input := fitted(withFeatures("  tier: {method: bands, features: [spend], bins: 3}"), shoppers)
	report, _ := describe.Describe(input)
	for _, segment := range report.Segmentation("tier").Segments {
		fmt.Println(segment.ID, segment.Users, segment.Detail.Description)
	}
	// Output:
	// s1 100 LOW spend
	// s2 100 MEDIUM spend
	// s3 100 HIGH spend
}
