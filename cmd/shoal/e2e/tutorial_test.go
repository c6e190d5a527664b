package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"shoal/internal/testenv"
)

func TestTheTutorialPrintsWhatItShows(t *testing.T) {
	r := newRig(t, "")

	// This stands for the page's first block, which installs the commands and copies the file.
	consumer := filepath.Join(filepath.Dir(binary), "consumer")
	r.output(exec.CommandContext(r.ctx, "go", "build", "-o", consumer, "shoal/examples/consumer"))
	orders, err := os.ReadFile(filepath.Join(testenv.Checkout, "examples", "orders.csv"))
	r.ok(err)
	r.write("orders.csv", string(orders))
	// The page starts a sandbox of its own.
	r.variables = append(r.variables, "SHOAL_REDIS_SENTINEL=", "SHOAL_REDIS_CLUSTER=false")

	out := r.script("exec 2>&1\n" + r.codeBlocks("tutorial.md", "sh"))
	rest := strings.Split(out, "\n")
	for line := range strings.Lines(r.codeBlocks("tutorial.md", "text")) {
		shown, cut := strings.CutSuffix(strings.TrimSuffix(line, "\n"), "…")
		at := slices.IndexFunc(rest, func(printed string) bool {
			return printed == shown || cut && strings.HasPrefix(printed, shown)
		})
		if at < 0 {
			t.Fatalf("the page shows %q, but the commands printed:\n%s", line, out)
		}
		rest = rest[at+1:]
	}
}
