package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"shoal/stages/describe"
)

// These tests are about what is learned from the past: predictions, and labels that come late.

const customers = 300

var withPredictions = []string{"segmentations:\n", `predictions:
  returns: {chance_of: {op: count}, within: 14d}
  next_spend: {expected: {op: sum, of: amount * 2, where: amount > 0}, within: 14d}
segmentations:
  offer: {method: bands, features: [returns], costs: {missed_leaver: 1, needless_offer: 1}}
`}

// habits makes the orders of a stretch of days. Each customer has a rate, and every second one leaves on some day.
func (s *store) habits(from, to int) (records []storedRecord) {
	for day := from; day < to; day++ {
		random := rand.New(rand.NewPCG(uint64(day), 1))
		for n := range customers {
			left := n%2 == 0 && day > n*7%180
			if day == 0 || random.Float64() < float64(1+n%5)/20 && !left {
				const order = `{"user":"u%d","id":"o%d-%d","at":%q,"amount":%d}`
				at := opening.AddDate(0, 0, day).Format("2006-01-02T15:04:05Z")
				records = append(records, s.raw(order, n, n, day, at, 5+random.IntN(40)))
			}
		}
	}
	return records
}

func (s *store) writeLines(name string, records []storedRecord) {
	var lines []string
	for _, record := range records {
		lines = append(lines, string(record.Value))
	}
	s.write(name, strings.Join(lines, "\n"))
}

func (s *store) report(dir string) (report describe.Report) {
	text, err := os.ReadFile(filepath.Join(s.dir, dir, "report.json"))
	s.ok(err)
	s.ok(json.Unmarshal(text, &report))
	return report
}

func (s *store) wantPredictionsOf(dir string, flags ...string) {
	s.Helper()
	for _, name := range []string{"returns", "next_spend"} {
		got, want := s.feature(name, flags...), s.column(dir, name)
		if len(want) < customers-1 || !reflect.DeepEqual(got, want) {
			s.Errorf("%s %v adds up to %v, and on files to %v", name, flags, sum(got), sum(want))
		}
	}
}

func TestPredictionsAreTheSameLiveReplayedAndOnFiles(t *testing.T) {
	s := newStore(t, withPredictions...)
	records := s.habits(0, 120)
	var cancellations []storedRecord
	for n := range 40 {
		cancellations = append(cancellations, s.raw(`{"user":"u%d","id":"o%d-0","cancelled":true}`, 2*n+1, 2*n+1))
	}
	s.writeLines("orders.jsonl", slices.Concat(records, cancellations))
	s.shoal("segment", "orders.jsonl", "--out", "files")
	if r := s.report("files").Predictions[0]; *r.Validations[0].AUC < 0.75 || r.Alarms != nil {
		t.Errorf("%s %v", r.Verdict, r.Alarms)
	}

	s.send(records[2000:]...)
	s.run()
	s.shoal("wait")
	s.send(records[:2000]...) // late
	s.send(cancellations...)
	s.wantPredictionsOf("files")
	s.shoal("replay", "--generation", "again")
	s.wantPredictionsOf("files", "--generation", "again")

	if said := s.shoal("user", "u4"); !strings.Contains(said, "target") || !strings.Contains(said, "next_spend") {
		t.Errorf("a customer who left long ago is:\n%s", said)
	}
	hasExamples := func(user string) bool {
		s.shoal("export", "--examples", "--out", "out")
		return slices.ContainsFunc(s.table("out/examples_returns.csv"), func(row []string) bool { return row[0] == user })
	}
	before := hasExamples("u7")
	s.shoal("forget", "u7")
	if !before || hasExamples("u7") {
		t.Error("a customer's examples must be exported until they are forgotten")
	}
}

func TestLaterEventsChangeNoPrediction(t *testing.T) {
	s := newStore(t, withPredictions...)
	s.writeLines("all.jsonl", s.habits(0, 120))
	s.writeLines("some.jsonl", s.habits(0, 80))
	asOf := opening.AddDate(0, 0, 79).Format("2006-01-02T15:04:05Z")
	s.shoal("segment", "all.jsonl", "--as-of", asOf, "--out", "all")
	s.shoal("segment", "some.jsonl", "--out", "some")
	s.shoal("segment", "some.jsonl", "--model", "all/model.json", "--out", "applied")
	for _, dir := range []string{"some", "applied"} {
		if !reflect.DeepEqual(s.table("all/features.csv"), s.table(dir+"/features.csv")) {
			t.Errorf("the predictions in %s differ", dir)
		}
	}
}

func TestAnAddedPredictionLearnsFromThenOn(t *testing.T) {
	s := newStore(t)
	s.send(s.habits(0, 60)...)
	process := s.run()
	s.shoal("wait")
	news := s.follow()
	s.stop(process)

	added := s.variant("added.yaml", withPredictions...)
	s.run(added)
	s.eventually("a note on the missing history", func() bool {
		return strings.Contains(strings.Join(s.status().Notes, "\n"), "returns: waits")
	})
	s.shoal("wait")
	if changes := news(); len(changes) > 0 {
		t.Errorf("adding a prediction published %v", changes)
	}

	s.send(s.habits(60, 120)...)
	s.shoal("wait")
	s.shoal("export", "--examples", "--out", "out")
	r := s.report("out").Predictions[0]
	if v := r.Validations[0]; *v.AUC < 0.75 || v.Predicted < 0.8*v.Actual || v.Predicted > 1.2*v.Actual {
		t.Error(r.Verdict)
	}
	for _, row := range s.table("out/examples_returns.csv")[1:] {
		if row[1] < opening.AddDate(0, 0, 59).Format("2006-01-02") {
			t.Fatalf("an example is from before the outcome was known: %v", row)
		}
	}
}

var withLabels = []string{
	"features:\n", `  labels: {topic: NAME-labels, user: user, time: at, fields: {label: text}}
features:
  label: {source: labels, op: last, of: label}
  recency: {source: orders, op: days_since_last}
`,
	"{op:", "{source: orders, op:",
	"segmentations:\n",
	"segmentations:\n  churn: {method: classifier, features: [recency, orders, recent], label: label}\n",
}

// churnLabels say on day 90 who will order nothing more. The last is of a stranger.
func (s *store) churnLabels() (records []storedRecord) {
	for n := range customers + 1 {
		label := map[bool]string{true: "churned", false: "stays"}[n%2 == 0 && n*7%180 < 100]
		at := opening.AddDate(0, 0, 90).Format("2006-01-02T15:04:05Z")
		value := fmt.Appendf(nil, `{"user":"u%d","at":%q,"label":%q}`, n, at, label)
		records = append(records, storedRecord{Topic: s.name + "-labels", Value: value})
	}
	return records
}

func TestLateLabelsGiveTheSameClassifierLiveReplayedAndOnFiles(t *testing.T) {
	s := newStore(t, withLabels...)
	s.servers.create(storedTopic{Name: s.name + "-labels", Partitions: 1})
	orders, labels := s.habits(0, 180), s.churnLabels()
	s.writeLines("orders.jsonl", orders)
	s.writeLines("labels.jsonl", labels)
	s.shoal("segment", "orders=orders.jsonl", "labels=labels.jsonl", "--out", "files")
	s.shoal("segment", "orders=orders.jsonl", "labels=labels.jsonl", "--out", "then", "--as-of", "2024-05-30T12:00:00Z")

	s.send(orders...)
	s.run()
	s.shoal("wait")
	s.send(labels...)
	s.shoal("wait")
	s.shoal("export", "--examples", "--out", "live")
	s.shoal("replay", "--generation", "again")
	s.shoal("wait", "--generation", "again")
	s.shoal("export", "--examples", "--out", "replayed", "--generation", "again")

	sorted := func(path string) [][]string {
		return slices.SortedFunc(slices.Values(s.table(path)[1:]), slices.Compare)
	}
	for _, dir := range []string{"live", "replayed"} {
		examples := sorted(dir + "/examples.csv")
		for i := range examples {
			examples[i] = slices.Delete(examples[i], 1, 2) // the time
		}
		if len(examples) != customers || !reflect.DeepEqual(examples, sorted("then/features.csv")) {
			t.Errorf("the examples in %s are not the features at the labels' time", dir)
		}
		if !reflect.DeepEqual(sorted(dir+"/probabilities.csv"), sorted("files/probabilities.csv")) {
			t.Errorf("the classifier in %s is not the one on files", dir)
		}
	}
	if alarms := strings.Join(s.status().Alarms, "\n"); !strings.Contains(alarms, "1 of 301 labels are left out") {
		t.Errorf("the alarms are %q", alarms)
	}
	if said := s.shoal("user", "u4"); !strings.Contains(said, "probabilities: churned") {
		t.Errorf("a customer who left long ago is:\n%s", said)
	}
}

func TestLabelsThatAreAllUnusableRaiseAnAlarm(t *testing.T) {
	s := newStore(t, withLabels...)
	s.servers.create(storedTopic{Name: s.name + "-labels", Partitions: 1})
	s.send(append(s.everyone(customers, 100), s.churnLabels()...)...)
	s.run()
	s.shoal("wait")
	if alarms := strings.Join(s.status().Alarms, "\n"); !strings.Contains(alarms, "301 of 301 labels are left out") {
		t.Errorf("the alarms are %q", alarms)
	}
}
