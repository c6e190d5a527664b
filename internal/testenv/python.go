package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// Python returns the path of the interpreter that SHOAL_TEST_PYTHON names, or else of python3. If that cannot find
// the module, the test is skipped, or fails when CI=true.
func Python(t testing.TB, module string) string {
	t.Helper()
	const finds = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
	path, err := exec.LookPath(cmp.Or(os.Getenv("SHOAL_TEST_PYTHON"), "python3"))
	if err == nil {
		err = exec.CommandContext(t.Context(), path, "-c", finds, module).Run()
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("Python with %s is missing: %v", module, err)
	}
	if err != nil {
		t.Skipf("Python with %s is missing; install it, or set SHOAL_TEST_PYTHON: %v", module, err)
	}
	return path
}
