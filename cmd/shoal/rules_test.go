package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"shoal/internal/testenv"
)

// members returns, sorted, the users whose segment has a name.
func members(t *testing.T, out, segmentation, name string) (users []string) {
	t.Helper()
	file, err := os.Open(filepath.Join(out, "assignments.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if row[1] == segmentation && row[3] == name {
			users = append(users, row[0])
		}
	}
	slices.Sort(users)
	return users
}

func TestRulesOverScoresNameTheChampions(t *testing.T) {
	path := testenv.Case(t, "rfm-named-segments/orders.csv")
	folder := t.TempDir()
	mustRun(t, "segment", "--spec", filepath.Join(filepath.Dir(path), "spec.yaml"), "--out", folder, path)

	// Most have ordered once, so the four frequency scores in use stand for 1, 2, 3 and 12 orders.
	users := byUser(t, filepath.Join(folder, "features.csv"), "recency", "frequency")
	var want []string
	for user, own := range users {
		moreRecent := 0
		for _, other := range users {
			if other[0] < own[0] {
				moreRecent++
			}
		}
		if own[1] == 12 && 5*moreRecent < 2*len(users) {
			want = append(want, user)
		}
	}
	slices.Sort(want)
	if got := members(t, folder, "named", "champions"); len(want) != 9 || !slices.Equal(got, want) {
		t.Errorf("the champions are %v, want the nine %v", got, want)
	}
	if rest := members(t, folder, "named", "rest"); len(rest) != len(users)-len(want) {
		t.Errorf("the rest are %d of %d users", len(rest), len(users))
	}
}
