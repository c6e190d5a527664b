package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/testenv"
)

func TestTheRecipesWork(t *testing.T) {
	python := testenv.Python(t, "duckdb")
	r := newRig(t, "")
	page, err := os.ReadFile(filepath.Join(testenv.Checkout, "docs", "recipes.md"))
	r.ok(err)
	blocks := func(language string) (text string) {
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
			text += string(block[1])
		}
		return text
	}
	script := "set -euo pipefail\ntrap 'kill $(jobs -p); wait' EXIT\n" + blocks("sh")
	r.variables = append(r.variables, "SHOAL_SPEC=", "PYTHON="+python)
	script = strings.NewReplacer("teashop", r.name, "python3", `"$PYTHON"`).Replace(script)
	out := r.output(r.command("bash", "-c", script))
	if !strings.HasSuffix(out, blocks("text")) || !regexp.MustCompile(`trend +s\d+ +growing`).MatchString(out) {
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
