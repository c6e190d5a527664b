package cluster

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"shoal/internal/num/matrix"
)

func checkChoice(t rapid.TB, c Choice, least, most int) {
	t.Helper()
	if _, err := json.Marshal(c); err != nil || c.K < least || c.K > most {
		t.Fatalf("want k from %d to %d and finite curves, got %+v", least, most, c)
	}
	for _, candidate := range c.Curve {
		if candidate.Evidence < 0 || candidate.Evidence > 1 || c.Usual && c.Surplus(candidate.K) >= 0 {
			t.Fatalf("chose %d from %+v", c.K, c.Curve)
		}
	}
}

func TestChooseKFindsPlantedGroups(t *testing.T) {
	for _, k := range []int{2, 4, 7} {
		rng := seeded(uint64(k))
		overlapping, _ := mixture(3000, 5, k, 4, false, rng)
		heavy, _ := mixture(3000, 8, k, 5, true, rng)
		sparse, _ := viewers(2000, 1700, k, rng)
		for name, x := range map[string]*matrix.Matrix{"overlapping": overlapping, "heavy-tailed": heavy, "sparse": sparse} {
			t.Run(name, func(t *testing.T) {
				c := ChooseK(x, 2, 12, Options{Spherical: x.Sparse()})
				checkChoice(t, c, k, k)
				if len(c.Curve) != 11 {
					t.Errorf("%d candidates", len(c.Curve))
				}
			})
		}
	}
}

func TestChooseKKeepsToItsRange(t *testing.T) {
	x, _ := mixture(1000, 3, 6, 8, false, seeded(1))
	checkChoice(t, ChooseK(x, 2, 4, Options{}), 2, 4)
	checkChoice(t, ChooseK(x, 6, 9, Options{}), 6, 6)
	checkChoice(t, ChooseK(x, 2, 6, Options{}), 6, 6)
	checkChoice(t, ChooseK(x, 8, 9, Options{}), 8, 9)
}

func TestChooseKGivesStraysNoClustersOfTheirOwn(t *testing.T) {
	patterns := rowsOf(
		[]float32{1, 0, 0, 1, 0, 0},
		[]float32{0, 0, 0, 0, 0, 0},
		[]float32{0, 1, 0, 0, 1, 1},
		[]float32{0, 0, 1, 0, 0, 1},
	)
	x, rng := matrix.NewDense(0, 6), seeded(1)
	for i := range 600 {
		x.Append(patterns.Row(i % 4))
		if rng.IntN(20) == 0 {
			flipped := &x.Row(i).Value[rng.IntN(6)]
			*flipped = 1 - *flipped
		}
	}
	checkChoice(t, ChooseK(x, 2, 20, Options{}), 4, 4)
}

func TestChooseKSeesTwoGroupsBesideAColumnOfNoise(t *testing.T) {
	x := scatter(2000, 2, 1, seeded(1))
	for i := range x.Rows / 2 {
		x.Row(i).Value[0] += 8
	}
	checkChoice(t, ChooseK(standardise(x), 2, 20, Options{}), 2, 2)
}

func TestChooseKSaysWhenThereAreNoGroups(t *testing.T) {
	x := scatter(1500, 3, 1, seeded(1))
	for least, want := range map[int]int{2: usualK, 6: 6} {
		if c := ChooseK(x, least, 12, Options{}); c.K != want || !c.Usual {
			t.Errorf("from %d: chose %d, usual %v", least, c.K, c.Usual)
		}
	}
}
