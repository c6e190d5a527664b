package results

import (
	"os"
	"testing"
)

func TestARunThatDiesLeavesNothingBehind(t *testing.T) {
	path := t.TempDir()
	probe, err := createUnnamed(path + "/probe")
	if err != nil {
		t.Skip("the file system has no unnamed files:", err)
	}
	defer probe.Close()
	d, err := Create(path, CSV)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Discard()
	if err := d.JSON(ReportFile, "half"); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(path); err != nil || len(left) > 0 {
		t.Errorf("before the commit the directory holds %v (%v)", left, err)
	}
}
