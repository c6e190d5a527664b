package formula_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"shoal/stages/feature"
	"shoal/stages/formula"
)

func resolveTier(name string) ([]string, error) {
	ids, ok := map[string][]string{"small": {"s1", "s3"}, "large": {"s2", "s4"}}[name]
	if !ok {
		return nil, fmt.Errorf("no band %q", name)
	}
	return ids, nil
}

var memberVariables = []formula.Variable{
	{Name: "genres", Type: formula.Vector},
	{Name: "tier", Type: formula.Segment, Resolve: resolveTier},
	{Name: "rfm.recency", Type: formula.Number},
	{Name: "user", Type: formula.Text},
}

func memberEnv() *formula.Env {
	return &formula.Env{Values: []formula.Value{
		{Vector: []feature.Entry{{Key: "7", Value: 1}, {Key: "comedy", Value: 2}, {Key: "drama", Value: 6}}},
		{Text: []byte("s4")},
		{Number: 5},
		{Text: []byte("ana")},
	}}
}

func TestVectorsAndSegmentationsInConditions(t *testing.T) {
	for _, condition := range []string{
		`len(genres) == 3`,
		`genres["drama"] / (genres["drama"] + genres.comedy) == 0.75`,
		`genres["horror"] == 0 and genres[7] == 1`,
		`"drama" in genres and "horror" not in genres`,
		`tier == "large" and "small" != tier`,
		`tier in ["small", "large"] and tier not in ["small", nil]`,
		`present(tier) and not missing(tier) and tier != nil`,
		`rfm.recency == 5`,
		`bucket(user, "spring") != bucket(user, "autumn")`,
	} {
		program, err := formula.Compile(condition, memberVariables, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		env, holds := memberEnv(), false
		allocations := testing.AllocsPerRun(3, func() {
			env.Reset()
			holds = program.Bool(env)
		})
		if !holds || allocations > 0 {
			t.Errorf("%s is %v, with %v allocations", condition, holds, allocations)
		}
	}
}

func TestMisusedVectorsAndSegmentationsAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		`genres > 1`:          `len(genres)`,
		`tier == "lrage"`:     `no band "lrage"`,
		`tier startsWith "l"`: `tier == "NAME"`,
		`tier > 2`:            `tier == "NAME"`,
		`tier.spend == 2`:     `tier has no scores`,
		`rfm.spend == 2`:      `the scores of rfm are rfm.recency`,
	} {
		_, err := formula.Compile(source, memberVariables, time.UTC)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", source, err, want)
		}
	}
}

func TestBucketsAreEvenAndSaltsIndependent(t *testing.T) {
	program, err := formula.Compile(`bucket(user, "a") < 0.2 and bucket(user, "b") < 0.5`, memberVariables, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	const users = 20_000
	env, drawn := memberEnv(), 0.0
	for user := range users {
		env.Values[3].Text = fmt.Append(nil, user)
		drawn += program.Number(env)
	}
	if share := drawn / users; math.Abs(share-0.1) > 0.007 {
		t.Errorf("%.3f of the users are in both draws, want 0.1", share)
	}
}

// The figure must never change, or users would leave their holdouts on an upgrade.
func ExampleCompile_bucket() {
	program, _ := formula.Compile(`bucket("ana", "spring")`, nil, time.UTC)
	fmt.Printf("%.6f\n", program.Number(&formula.Env{}))
	// Output: 0.989689
}
