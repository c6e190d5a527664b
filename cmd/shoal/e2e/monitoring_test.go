package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/testenv"
)

func TestOnePipelinesFailureLeavesTheOthersServed(t *testing.T) {
	r := newRig(t, shop)
	want, broken := r.fill(300), testenv.Name(t)
	r.write("broken.yaml", strings.ReplaceAll(shop, "NAME", broken))
	process := r.watch("--spec", "spec.yaml", "--spec", "broken.yaml")
	r.wantSettled(want)
	r.wantPhrases(process.log(), "the pipeline has stopped", "source topic "+broken+" does not exist")
	_, metrics := process.get("/metrics")
	r.wantPhrases(metrics, fmt.Sprintf("shoal_stopped{pipeline=%q} 1\n", broken),
		fmt.Sprintf("shoal_stopped{pipeline=%q} 0\n", r.name), fmt.Sprintf("shoal_users{pipeline=%q} 300\n", r.name))
	for _, path := range []string{"/readyz", "/healthz", "/v1/pipelines/" + r.name + "/users/u1"} {
		status, body := process.get(path)
		if status != http.StatusOK {
			t.Errorf("%s gave %d: %s", path, status, body)
		}
	}
	r.wantPhrases(r.failing("run", "--spec", "broken.yaml"), "does not exist")
}

// labelledShop has both kinds of model, so that it exports every metric.
const labelledShop = `
name: NAME
shards: 2
sources:
  orders: {topic: NAME, user: user, time: at, fields: {amount: number}}
  labels: {topic: NAME-labels, user: user, time: at, fields: {label: text}}
features:
  orders: {op: count, source: orders}
  spend: {op: sum, of: amount, source: orders}
  label: {op: last, of: label, source: labels}
segmentations:
  value: {method: kmeans, features: [spend], k: 3}
  tier: {method: classifier, features: [spend], label: label}
`

func deployed(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Checkout, "deploy", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// startPrometheus scrapes a process with the shipped rules, and returns a count of the series that a query gives.
func (r *rig) startPrometheus(target string) (count func(query string) int) {
	if _, err := exec.LookPath("prometheus"); err != nil && os.Getenv("CI") != "true" {
		r.Skip("prometheus is not installed")
	}
	r.write("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: shoal, static_configs: [{targets: [%q]}]}]
`, filepath.Join(testenv.Checkout, "deploy/prometheus/alerts.yml"), target))
	server := &watched{rig: r, address: r.freeAddress()}
	cmd := r.command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series",
		"--web.listen-address="+server.address)
	r.ok(cmd.Start())
	r.Cleanup(func() {
		r.ok(cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
	})
	r.eventually("Prometheus to start", func() bool { return server.answers("/-/ready", http.StatusOK) })
	return func(query string) int {
		status, body := server.get("/api/v1/query?query=" + url.QueryEscape(query))
		var answer struct{ Data struct{ Result []any } }
		if status != http.StatusOK {
			r.Fatalf("%s: %s", query, body)
		}
		r.ok(json.Unmarshal([]byte(body), &answer))
		return len(answer.Data.Result)
	}
}

func TestPrometheusFindsAllThatTheAlertsGrafanaAndKEDAAskFor(t *testing.T) {
	r := newRig(t, labelledShop)
	var labels strings.Builder
	for i := range 600 {
		fmt.Fprintf(&labels, `{"user":"u%d","at":"2026-03-02","label":"tier%d"}`+"\n", i, i%3)
	}
	r.write("labels.jsonl", labels.String())
	r.orders("orders.jsonl", 600, map[string]map[string]float64{})
	r.shoal("send", "orders=orders.jsonl", "labels=labels.jsonl")
	r.produce("a dead letter")
	process := r.watch()
	count := r.startPrometheus(process.address)
	r.shoal("wait")

	alerts, grafana := deployed(t, "prometheus/alerts.yml"), deployed(t, "grafana/shoal.json")
	scaling := deployed(t, "kubernetes/scaling.yaml")
	queries := map[string]bool{regexp.MustCompile(`query: (.*)`).FindStringSubmatch(scaling)[1]: true}
	for _, name := range regexp.MustCompile(`\b(shoal|process)_\w+`).FindAllString(alerts+grafana+scaling, -1) {
		queries[name] = true
	}
	variables := strings.NewReplacer(`\"`, `"`, "$pipeline", r.name, "$__rate_interval", "1m")
	for _, match := range regexp.MustCompile(`"expr": "(.*)"`).FindAllStringSubmatch(grafana, -1) {
		queries[variables.Replace(match[1])] = true
	}
	if len(queries) < 40 {
		t.Fatalf("found only %d queries", len(queries))
	}
	defer func() { t.Log("without an answer:", slices.Sorted(maps.Keys(queries))) }()
	r.eventually("an answer to every query", func() bool {
		maps.DeleteFunc(queries, func(query string, _ bool) bool { return count(query) > 0 })
		return len(queries) == 0
	})

	r.ok(process.process.Kill())
	vanished := fmt.Sprintf(`ALERTS{alertname="ShoalPipelineGone", pipeline=%q}`, r.name)
	r.eventually("an alert for the pipeline", func() bool { return count(vanished) == 1 })
}
