package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"shoal/internal/evaluate"
)

func runEvaluate(t *testing.T, args string) (string, error) {
	t.Helper()
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	root.PersistentFlags().Bool("json", false, "")
	root.AddCommand(evaluateCommand())
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(strings.Fields("evaluate " + args))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

// enterLabelledFiles moves to a folder of tables in which a user is high if they use much, and medium if they are on
// contract.
func enterLabelledFiles(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	train := "id,plan,gigabytes,tier\n"
	for i := range 120 {
		train += fmt.Sprintf(
			[]string{"u%d,prepaid,1.%d,low\n", "u%d,contract,1.%d,medium\n", "u%d,prepaid,9.%d,high\n"}[i%3], i, i%10)
	}
	for name, text := range map[string]string{
		"train.csv":   train,
		"formula.csv": strings.ReplaceAll(train, "high", "=high"),
		"new.csv":     "gigabytes,plan\n9.4,prepaid\n1.2,contract\n1.1,prepaid\n",
		"scored.csv":  "gigabytes,plan,tier\n9.4,prepaid,high\n1.2,contract,vip\n",
		"narrow.csv":  "plan\nprepaid\n",
		"stray.csv":   train + "x,prepaid,lots,high\n",
		"blank.csv":   train + "x,prepaid,1,\n",
		"same.csv":    strings.NewReplacer("high", "low", "medium", "low").Replace(train),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEvaluateScoresAndPredicts(t *testing.T) {
	enterLabelledFiles(t)
	out, err := runEvaluate(t, "train.csv --label tier --preset ott --learner tree --cost high=10,medium=2 --json")
	var result evaluate.Result
	if err := errors.Join(err, json.Unmarshal([]byte(out), &result)); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(result.Classes, result.CostSensitive.Confusion, result.Models[9].Costs[2])
	if got != "[low medium high] [[40 0 0] [0 40 0] [0 0 40]] [10 10 0]" {
		t.Errorf("classes, confusion and the costs of missing high: %s", got)
	}

	if _, err := runEvaluate(t, "formula.csv --label tier --test new.csv --out results"); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(
		filepath.Join("results", "predictions.csv"),
	); string(
		got,
	) != "row,label\n1,'=high\n2,medium\n3,low\n" {
		t.Errorf("predictions.csv holds %q", got)
	}

	for args, want := range map[string]string{
		"--test scored.csv":  "vip 1 0.000 0.000 0.000",
		"--folds 3":          "macro 1.000 1.000 1.000 1.000",
		"--days 3 --shuffle": "all 1.000 1.000 0 1.000 1.000 0",
	} {
		if out, err := runEvaluate(
			t,
			"train.csv --label tier --learner knn "+args,
		); !strings.Contains(
			strings.Join(strings.Fields(out), " "),
			want,
		) {
			t.Errorf("%s printed\n%s%v\nwant %s", args, out, err, want)
		}
	}
}

func TestEvaluateNamesWhatIsWrong(t *testing.T) {
	enterLabelledFiles(t)
	for _, c := range []struct {
		args, want string
		usage      bool
	}{
		{"train.csv --label teir", `did you mean "tier"`, false},
		{"train.csv --label id", "too few usable labels", false},
		{"train.csv --label tier --group plan", "2 rows or groups cannot fill 10 folds; lower --folds", false},
		{"train.csv --label tier --days 500", "cannot fill 500 days; lower --days", false},
		{"train.csv --label tier --ignore plan,gigabytes", "no column to learn from", false},
		{"train.csv --label tier --test narrow.csv --out results", `no column "gigabytes"`, false},
		{"stray.csv --label tier", `stray.csv:122: column "gigabytes" holds "lots"`, false},
		{"blank.csv --label tier", `blank.csv:122: the label "tier" is empty`, false},
		{"same.csv --label tier", "all of one class", false},
		{"train.csv --label tier --learner jungle", "unknown learner", true},
		{"train.csv --label tier --cost vip=3", `a cost names "vip"`, true},
		{"train.csv --label tier --cost high=-1", "must be from 0", true},
		{"train.csv --label tier --thin low=1", "each of the classes", true},
		{"train.csv --label tier --smote low=1e9", "not low=1e+09; correct --smote", true},
		{"train.csv --label tier --growth 0.1", "--days", true},
		{"train.csv --label tier --test new.csv", "add --out", true},
	} {
		if _, err := runEvaluate(
			t,
			c.args,
		); err == nil || !strings.Contains(err.Error(), c.want) ||
			errors.As(err, new(usageError)) != c.usage {
			t.Errorf("%s: got %v, want %s", c.args, err, c.want)
		}
	}
}
