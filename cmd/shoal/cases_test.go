package main

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"shoal/internal/testenv"
)

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	root.PersistentFlags().Bool("json", false, "")
	addCommands(root)
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(args)
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return out.String()
}

// byUser reads some columns of a table whose first is the user.
func byUser(t *testing.T, path string, names ...string) map[string][]float64 {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	users := map[string][]float64{}
	for _, name := range names {
		column := slices.Index(rows[0], name)
		if column < 0 {
			t.Fatalf("%s has no %s among %v", path, name, rows[0])
		}
		for _, row := range rows[1:] {
			n, _ := strconv.ParseFloat(row[column], 64)
			users[row[0]] = append(users[row[0]], n)
		}
	}
	return users
}

func segmentWith(t *testing.T, specText string, paths ...string) (out string) {
	t.Helper()
	out = t.TempDir()
	specPath := filepath.Join(out, "spec.yaml")
	if err := os.WriteFile(specPath, []byte(specText), 0o600); err != nil {
		t.Fatal(err)
	}
	mustRun(t, append([]string{"segment", "--spec", specPath, "--k", "2", "--out", out}, paths...)...)
	return out
}

func wantTruth(t *testing.T, folder, out string, count, total string) {
	t.Helper()
	got := byUser(t, filepath.Join(out, "features.csv"), count, total)
	truth := byUser(t, filepath.Join(folder, "truth.csv"), "n", "total")
	for user, want := range truth {
		if !slices.EqualFunc(got[user], want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Fatalf("%s has %v, want %v", user, got[user], want)
		}
	}
	if len(got) != len(truth) {
		t.Errorf("got %d users, want %d", len(got), len(truth))
	}
}

func TestUneditedDraftsGiveTheRightTotals(t *testing.T) {
	for file, features := range map[string]string{
		"amplitude-zip/export.zip":                    "orders spend",
		"currency-symbol/sales.csv":                   "orders spend",
		"ga4-event-params/events.ndjson":              "events total_engagement_time_msec",
		"jackson-array-time/events.jsonl":             "orders spend",
		"json-in-a-string/events.jsonl":               "orders spend",
		"netflix-duration/ViewingActivity.csv":        "events total_duration",
		"nfdump-draft/flows.csv":                      "events total_ibyt",
		"order-id-drops-line-items/orders_export.csv": "orders spend",
		"retail-latin1-lines/data.csv":                "orders spend",
		"segment-anonymous/events.jsonl":              "orders spend",
		"shopify-wrong-user/orders_export.csv":        "orders spend",
		"stripe-failed-charges/unified_payments.csv":  "orders spend",
		"zeek-conn-log/conn.log":                      "events total_resp_bytes",
	} {
		t.Run(file, func(t *testing.T) {
			path := testenv.Case(t, file)
			count, total, _ := strings.Cut(features, " ")
			wantTruth(t, filepath.Dir(path), segmentWith(t, mustRun(t, "init", "--from", path), path), count, total)
		})
	}
}

func TestDraftsNameTheDecisionThatTheyCannotMake(t *testing.T) {
	for file, c := range map[string]struct{ question, total string }{
		"asterisk-no-header/Master.csv": {"column13 (from 0 to 352, in all 10603)", "column13"},
		"jellyfin-no-header/backup.tsv": {"`total: {op: sum, of: column9}`", "column9"},
		"olist-per-order-id/orders.csv": {question: "customer_id differs in every one of the 300 records"},
		"line-items-list/orders.json":   {question: "name another in `user`: billing.email"},
	} {
		t.Run(file, func(t *testing.T) {
			path := testenv.Case(t, file)
			var drafted struct {
				YAML      string
				Questions []string
			}
			err := json.Unmarshal([]byte(mustRun(t, "init", "--json", "--from", path)), &drafted)
			if err != nil || !strings.Contains(strings.Join(drafted.Questions, " "), c.question) {
				t.Fatalf("got %q, %v", drafted.Questions, err)
			}
			if c.total != "" {
				answered := strings.Replace(drafted.YAML, "\nfeatures:\n", "\nfeatures:\n  total: {op: sum, of: "+c.total+"}\n", 1)
				wantTruth(t, filepath.Dir(path), segmentWith(t, answered, path), "events", "total")
			}
		})
	}
}

func TestADraftTakesRefundsOffTheSpend(t *testing.T) {
	path := filepath.Join(t.TempDir(), "till.csv")
	receipts := `customer,date,type,amount
ana,2026-01-01,Sale,100
ana,2026-01-02,Sale,50
ana,2026-01-03,Refund,30
ben,2026-01-01,Sale,80
ben,2026-01-04,Credit Note,-5
cy,2026-01-05,,7
`
	if err := os.WriteFile(path, []byte(receipts), 0o600); err != nil {
		t.Fatal(err)
	}
	out := segmentWith(t, mustRun(t, "init", "--from", path), path)
	got := byUser(t, filepath.Join(out, "features.csv"), "orders", "spend")
	want := map[string][]float64{"ana": {2, 120}, "ben": {1, 75}, "cy": {1, 7}}
	if !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func caseSpec(t *testing.T, file string) (text, path string) {
	path = testenv.Case(t, file)
	written, err := os.ReadFile(filepath.Join(filepath.Dir(path), "spec.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(written), path
}

func TestExportsAreReadWithTheSpecsThatUsersWrite(t *testing.T) {
	for _, file := range []string{
		"amplitude-zip/export.zip", "ga4-event-params/events.ndjson", "jackson-array-time/events.jsonl",
		"jellyfin-no-header/backup.tsv", "json-in-a-string/events.jsonl", "zeek-conn-log/conn.log",
	} {
		t.Run(file, func(t *testing.T) {
			text, path := caseSpec(t, file)
			wantTruth(t, filepath.Dir(path), segmentWith(t, text, path), "n", "total")
		})
	}
}

func TestTheReportSaysWhatBecameOfTheRecords(t *testing.T) {
	for file, want := range map[string]string{
		"order-id-drops-line-items/orders_export.csv": `"records":539,"used":300,"filtered":0,"skipped":0,"rejected":0,` +
			`"replaced":239,"causes":[],"hints":["239 of 539 records are replaced by another with the same Name;`,
		"shopify-multiline-notes/orders_export.csv": `"skipped":0,"rejected":0,`,
		"line-items-list/orders.json":               `"rejected":0,"replaced":0,"causes":[],"hints":[]`,
	} {
		text, path := caseSpec(t, file)
		written, err := os.ReadFile(filepath.Join(segmentWith(t, text, path), "report.json"))
		var report struct{ Input json.RawMessage }
		if err != nil || json.Unmarshal(written, &report) != nil {
			t.Fatal(err)
		}
		if compact, _ := json.Marshal(report.Input); !strings.Contains(string(compact), want) {
			t.Errorf("%s: got %s", file, compact)
		}
	}
}
