package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// byMonth sums call detail records into one wide JSON object for each line and month.
func byMonth(t *testing.T, cdrs []byte) (wide []byte) {
	months := map[string]map[string]any{}
	for line := range strings.Lines(string(cdrs)) {
		r := struct {
			MSISDN, At, Plan, Service, Direction, Network, Packet string
			Seconds, Bytes, Charge                                float64
		}{Direction: "out", Network: "other"}
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		key := r.MSISDN + r.At[:7]
		if months[key] == nil {
			months[key] = map[string]any{"msisdn": r.MSISDN, "month": r.At[:7], "packets": ""}
		}
		row, route := months[key], "_"+r.Direction+"_"+r.Network
		sums := map[string]float64{"events": 1, "revenue": r.Charge, "data_bytes": r.Bytes}
		switch r.Service {
		case "voice":
			sums["calls"+route], sums["seconds"+route] = 1, r.Seconds
		case "sms":
			sums["sms"+route] = 1
		case "packet":
			row["packets"] = fmt.Sprint(row["packets"], "|", r.Packet)
		}
		row["plan"] = r.Plan
		for name, n := range sums {
			before, _ := row[name].(float64)
			row[name] = before + n
		}
	}
	for _, key := range slices.Sorted(maps.Keys(months)) {
		row, _ := json.Marshal(months[key])
		wide = append(append(wide, row...), '\n')
	}
	return wide
}

func TestMonthlyRowsGiveTheTelecomPresetsFeatures(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	mustRun(t, "generate", "--preset", "telecom", "--users", "60", "--out", dir)
	cdrs, err := os.ReadFile(in("cdrs.jsonl"))
	if err != nil || os.WriteFile(in("months.jsonl"), byMonth(t, cdrs), 0o600) != nil {
		t.Fatal(err)
	}
	mustRun(t, "segment", in("cdrs.jsonl"), "--preset", "telecom", "--k", "2", "--out", in("long"))
	mustRun(t, "segment", in("months.jsonl"), "--spec", "../../examples/telecom-monthly.yaml", "--k", "2", "--out",
		in("wide"))
	features := []string{"arpu", "frequency", "calls_out_on_net", "minutes_in_off_net", "sms_out_off_net", "kilobytes"}
	long, wide := byUser(t, in("long/features.csv"), features...), byUser(t, in("wide/features.csv"), features...)
	for line, want := range long {
		if !slices.EqualFunc(wide[line], want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*b }) {
			t.Fatalf("%s has %v, want %v", line, wide[line], want)
		}
	}
	assignments, _ := os.ReadFile(in("wide/assignments.csv"))
	for _, name := range []string{"voice", "sms", "data", "packets", "arpu", "rfm"} {
		if n := strings.Count(string(assignments), ","+name+","); n != len(long) || n == 0 {
			t.Errorf("%d of %d lines have a segment of %s", n, len(long), name)
		}
	}
}
