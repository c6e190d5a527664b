package e2e_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"shoal/internal/testenv"
	"shoal/stages/changelog"
)

func readData(t *testing.T, name string) string {
	text, err := os.ReadFile(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(err)
	}
	return value
}

// liveAndOnFile produces JSON lines, unkeyed, with kcat, and checks both ways of running against want.
func (r *rig) liveAndOnFile(lines []string, want map[string]map[string]float64) {
	r.write("first.jsonl", lines[0])
	r.write("all.jsonl", strings.Join(lines, "\n"))
	r.shoal("send", "first.jsonl") // which creates the topic
	r.kcat(strings.Join(lines[1:], "\n")+"\n", "-P", "-t", r.name, "-X", "sticky.partitioning.linger.ms=0")
	r.run()
	r.shoal("wait")
	r.shoal("export", "--out", "live")
	r.shoal("segment", "all.jsonl", "--out", "file")
	r.wantFeatures("live", want)
	r.wantFeatures("file", want)
	r.wantChangesToMatch("live")
}

// The purchases are Fader and Hardie's.
func TestCDNOW(t *testing.T) {
	r := newRig(t, `
name: NAME
shards: 6
sources:
  purchases: {topic: NAME, user: id, time: date, fields: {cds: number, dollars: number}}
features:
  recency: {op: days_since_last}
  frequency: {op: count}
  spend: {op: sum, of: dollars}
  mean_cds: {op: mean, of: cds}
  spend_1998: {op: sum, of: dollars, window: 6 months}
segmentations:
  value: {method: kmeans, features: [recency, frequency, spend, mean_cds], k: 5, clip: iqr, scale: minmax}
`)
	var lines []string
	want, end := map[string]map[string]float64{}, time.Date(1998, 6, 30, 0, 0, 0, 0, time.UTC)
	for _, line := range strings.Split(strings.TrimSpace(readData(t, "cdnow.txt")), "\n")[1:] {
		cells := strings.Fields(line)
		lines = append(
			lines,
			fmt.Sprintf(`{"id":%q,"date":%s,"cds":%s,"dollars":%s}`, cells[0], cells[1], cells[2], cells[3]),
		)
		date, err := time.Parse("20060102", cells[1])
		r.ok(err)
		if want[cells[0]] == nil {
			want[cells[0]] = map[string]float64{"recency": 1e9, "spend_1998": 0}
		}
		f := want[cells[0]]
		f["recency"] = min(f["recency"], end.Sub(date).Hours()/24)
		f["frequency"]++
		f["spend"] += number(cells[3])
		f["mean_cds"] += (number(cells[2]) - f["mean_cds"]) / f["frequency"]
		if date.Year() == 1998 {
			f["spend_1998"] += number(cells[3])
		}
	}
	r.liveAndOnFile(lines, want)
}

// The ratings are those of Dooms et al.
func TestMovieTweetings(t *testing.T) {
	r := newRig(t, `
name: NAME
shards: 6
sources:
  ratings: {topic: NAME, user: user, time: at, fields: {film: text, rating: number}}
features:
  ratings: {op: count}
  mean_rating: {op: mean, of: rating}
  best: {op: max, of: rating}
  tenure: {op: days_since_first}
  films: {op: count, by: film, window: 12 months}
segmentations:
  taste: {method: spherical, features: [films], k: 6}
`)
	var lines []string
	want, end := map[string]map[string]float64{}, 0.0
	for line := range strings.Lines(readData(t, "movietweetings/ratings.dat")) {
		cells := strings.Split(strings.TrimSpace(line), "::")
		lines = append(
			lines,
			fmt.Sprintf(`{"user":%s,"film":%q,"rating":%s,"at":%s}`, cells[0], cells[1], cells[2], cells[3]),
		)
		if want[cells[0]] == nil {
			want[cells[0]] = map[string]float64{"tenure": 1e12}
		}
		f := want[cells[0]]
		f["ratings"]++
		f["mean_rating"] += (number(cells[2]) - f["mean_rating"]) / f["ratings"]
		f["best"], f["tenure"], end = max(
			f["best"],
			number(cells[2]),
		), min(
			f["tenure"],
			number(cells[3]),
		), max(
			end,
			number(cells[3]),
		)
	}
	for _, f := range want {
		f["tenure"] = (end - f["tenure"]) / 86400
	}
	r.liveAndOnFile(lines, want)
}

// The users and their labels are those of Rojas, Pekar, Rendón and Corrales.
func TestUnicaucaUsersGetClassesThatFollowTheLabels(t *testing.T) {
	r := newRig(
		t,
		"extends: ott\nname: NAME\nshards: 4\ninterval: 3s\n"+
			"sources: {flows: {topic: NAME-flows}, labels: {topic: NAME-labels}}\n",
	)
	rows, err := csv.NewReader(strings.NewReader(readData(t, "unicauca-2019.csv"))).ReadAll()
	r.ok(err)
	var flows, labels strings.Builder
	truth := map[string]string{}
	for n, row := range rows[1:] {
		user := fmt.Sprint("row-", n)
		for i, column := range rows[0] {
			if app, ok := strings.CutSuffix(column, "_time_occupation"); ok && number(row[i]) > 0 {
				bytes := row[i+56] // the 56 applications come twice, in one order
				fmt.Fprintf(&flows, `{"user_id":%q,"started_at":"2019-06-01T12:00:00Z","app":%q,"seconds":%s,"bytes":%s}`+"\n",
					user, app, row[i], bytes)
			}
		}
		truth[user] = []string{"low", "medium", "high"}[int(number(row[slices.Index(rows[0], "cluster")]))]
		if n%2 == 0 {
			fmt.Fprintf(&labels, `{"user_id":%q,"at":"2019-06-02","label":%q}`+"\n", user, truth[user])
		}
	}
	r.write("flows.jsonl", flows.String())
	r.write("labels.jsonl", labels.String())
	r.shoal("send", "flows=flows.jsonl", "labels=labels.jsonl")
	r.run()
	classes := func() map[string]string {
		r.shoal("export", "--out", "out")
		classes := map[string]string{}
		for _, row := range r.table("out/assignments.csv") {
			if row[1] == "consumption" {
				classes[row[0]] = row[3]
			}
		}
		return classes
	}
	rightAmongUnlabelled := func(classes map[string]string) float64 {
		right := 0.0
		for n := 1; n < len(truth); n += 2 {
			if user := fmt.Sprint("row-", n); classes[user] == truth[user] {
				right++
			}
		}
		return right / float64(len(truth)/2)
	}
	r.shoal("wait")
	before, published := classes(), r.changes()
	if right := rightAmongUnlabelled(before); right < 0.9 {
		t.Fatalf("%.3f of the unlabelled users have the right class", right)
	}

	// The labellers change their minds about two classes. Only the interval's refit can follow them: nothing calls wait.
	swap := strings.NewReplacer("medium", "high", "high", "medium", "06-02", "06-03")
	for user, label := range truth {
		truth[user] = swap.Replace(label)
	}
	r.write("labels.jsonl", swap.Replace(labels.String()))
	r.shoal("send", "labels=labels.jsonl")
	r.eventually("the classes follow", func() bool { return rightAmongUnlabelled(classes()) > 0.9 })
	r.shoal("wait")
	after, moved := classes(), map[string]bool{}
	for _, m := range r.changes() {
		if m.Segmentation == "consumption" &&
			!slices.ContainsFunc(published, func(old changelog.Message) bool { return old.ID == m.ID }) {
			if moved[m.User] = true; m.Cause != changelog.Model {
				t.Fatalf("%+v", m)
			}
		}
	}
	for user := range after {
		if moved[user] != (before[user] != after[user]) {
			t.Errorf("%s went from %s to %s; published: %v", user, before[user], after[user], moved[user])
		}
	}
	r.wantChangesToMatch("out")
}
