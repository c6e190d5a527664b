package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/testenv"
)

func TestTheRecipesWork(t *testing.T) {
	python := testenv.Python(t, "duckdb")
	r := newRig(t, "")
	r.variables = append(r.variables, "PYTHON="+python)
	commands := r.codeBlocks("recipes.md", "sh")
	out := r.script(strings.NewReplacer("teashop", r.name, "python3", `"$PYTHON"`).Replace(commands))
	shown := r.codeBlocks("recipes.md", "text")
	if !strings.HasSuffix(out, shown) || !regexp.MustCompile(`trend +s\d+ +growing`).MatchString(out) {
		t.Errorf("the commands printed:\n%s", out)
	}

	users := func(dir string) (ids []string) {
		for _, row := range r.table(dir + "/features.csv")[1:] {
			ids = append(ids, row[0])
		}
		return ids
	}
	var want []string
	for n := 180; n <= 298; n += 2 {
		want = append(want, fmt.Sprint("c", n))
	}
	emailed, held := users("campaign"), users("control")
	got := slices.Sorted(slices.Values(slices.Concat(emailed, held)))
	if !slices.Equal(got, want) || len(held) < 4 || len(held) > 20 {
		t.Errorf("emailed %v, and held out %v", emailed, held)
	}
}
