package describe_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"shoal/stages/describe"
)

func BenchmarkDescribe(b *testing.B) {
	numbers := []string{"spend", "orders", "recency", "rooms", "suite", "lead", "noise", "data"}
	for _, size := range []int{300, 10_000, 100_000} {
		records := crowd(size, func(i int, rng *rand.Rand) map[string]float64 {
			values := map[string]float64{}
			for j, name := range numbers {
				values[name] = math.Exp(2*math.Sin(float64((i%8+1)*(j+1))) + rng.NormFloat64()/2)
			}
			return values
		})
		titles := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 10, 211)
		for i := range records {
			records[i].Vectors["videos"] = map[string]float64{}
			for j := range 20 {
				records[i].Vectors["videos"][fmt.Sprint(int(titles.Uint64())*8+(i+j%2*j)%8)] = 1
			}
		}
		shapes := [][2]string{
			{"numbers", "features: [" + strings.Join(numbers, ", ") + "]"},
			{"videos", "method: spherical, features: [videos]"},
		}
		for _, shape := range shapes {
			b.Run(fmt.Sprint(shape[0], "/", size), func(b *testing.B) {
				in := fitted(withFeatures("  s: {k: 8, "+shape[1]+"}"), records)
				for b.Loop() {
					_, in.Previous = describe.Describe(in)
				}
			})
		}
	}
}
