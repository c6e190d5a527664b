package console

import (
	"strings"
	"testing"

	"shoal/stages/compare"
)

func TestADiffSaysWhoseIdsAreOnTheRight(t *testing.T) {
	stay := compare.Move{From: 4, FromName: "low", To: 1, ToName: "low", Same: true}
	value := compare.Segmentation{Name: "value", Moves: []compare.Move{stay}}
	var out strings.Builder
	if err := Diff(&out, &compare.Diff{From: "g1", To: "g2", Segmentations: []compare.Segmentation{value}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"s4 low", "→ g2's s1 low", "g2's ids are provisional"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
