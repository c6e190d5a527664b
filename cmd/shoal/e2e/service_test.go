package e2e_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
)

const shop = `
name: NAME
shards: 6
sources:
  orders: {topic: NAME, user: user, time: at, fields: {amount: number}}
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
segmentations:
  value: {method: kmeans, features: [spend], k: 3}
`

// orders writes n orders by 3,000 users to a file, and adds them to want.
func (r *rig) orders(file string, n int, want map[string]map[string]float64) {
	var lines strings.Builder
	for i := range n {
		user, amount := fmt.Sprint("u", i%3000), float64(1+i%3*10+i%7)/4
		fmt.Fprintf(&lines, `{"user":%q,"at":"2026-03-01","amount":%v}`+"\n", user, amount)
		want[user] = map[string]float64{"orders": want[user]["orders"] + 1, "spend": want[user]["spend"] + amount}
	}
	r.write(file, lines.String())
}

func TestTotalsAreExactWhenOneOfThreeProcessesIsKilled(t *testing.T) {
	r, want := newRig(t, shop), map[string]map[string]float64{}
	r.orders("first.jsonl", 3000, want)
	r.shoal("send", "first.jsonl")
	victim := r.run() // the first has shard 0, and so the trainer
	r.shoal("wait")
	r.run()
	r.run()
	r.eventually("three members have shards", func() bool {
		members := r.status().Members
		return len(members) == 3 && !slices.ContainsFunc(members, func(m query.Process) bool { return len(m.Shards) == 0 })
	})
	for round := range 6 {
		r.orders("more.jsonl", 30_000, want)
		r.shoal("send", "more.jsonl")
		if round == 2 { // while it is still working on that load
			r.ok(victim.Process.Kill())
			_ = victim.Wait()
		}
	}
	r.shoal("wait")
	r.shoal("export", "--out", "out")
	r.wantFeatures("out", want)
	r.wantChangesToMatch("out")
	if user := r.shoal("user", "u7"); !strings.Contains(user, "61") {
		t.Errorf("u7 has 61 orders:\n%s", user)
	}
}

func TestResettingTheGroupsOffsetsChangesNoTotal(t *testing.T) {
	r, want := newRig(t, shop), map[string]map[string]float64{}
	if !r.env.Real {
		t.Skip("Kafka's own tool needs real servers")
	}
	r.orders("orders.jsonl", 9000, want)
	r.shoal("send", "orders.jsonl")
	first := r.run()
	r.shoal("wait")
	r.ok(first.Process.Signal(os.Interrupt))
	r.ok(first.Wait())
	script, err := filepath.Abs("../../../deploy/services.sh")
	r.ok(err)
	reset := r.output(r.command(script, "tool", "consumer-groups",
		"--group", topology.RouterGroup(r.name, "g1"), "--reset-offsets", "--to-earliest", "--all-topics", "--execute"))
	if !regexp.MustCompile(r.name + ` +7 +0`).MatchString(reset) {
		t.Fatal(reset)
	}
	r.run()
	r.shoal("wait")
	r.shoal("export", "--out", "out")
	r.wantFeatures("out", want)
}

func TestDemoPrintsLiveChangesForEveryPreset(t *testing.T) {
	r := newRig(t, "")
	if r.env.Real {
		t.Skip("the demo has its own sandbox")
	}
	r.variables = append(r.variables, "SHOAL_SPEC=")
	demo := r.command(binary, "demo")
	out, err := demo.StdoutPipe()
	r.ok(err)
	r.ok(demo.Start())
	waiting := spec.PresetNames()
	for lines := bufio.NewScanner(out); len(waiting) > 0 && lines.Scan(); {
		if line := lines.Text(); strings.Contains(line, "→") && !strings.Contains(line, "(first") {
			waiting = slices.DeleteFunc(waiting, func(preset string) bool { return strings.HasPrefix(line, preset+" ") })
		}
	}
	r.ok(demo.Process.Signal(os.Interrupt))
	if err := demo.Wait(); err != nil || len(waiting) > 0 {
		t.Errorf("no move for %v; %v", waiting, err)
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	r := newRig(t, shop)
	r.write("bad.yaml", strings.NewReplacer("NAME", "shop", "op: sum", "op: summ").Replace(shop))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	closed := listener.Addr().String()
	r.ok(listener.Close())
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"run --spec bad.yaml", "bad.yaml:8", 1},
		{"run", "does not exist", 1},
		{"run --brokers " + closed, closed, 1},
		{"run --redis redis://" + closed, closed, 1},
		{"status", "shoal run", 1},
		{"wait --timeout 1s", "shoal run", 1},
		{"promote", "--generation", 2},
		{"replay --generation Next", "lower-case", 2},
		{"rnu", "run", 2},
	} {
		out, err := r.command(binary, strings.Fields(c.args)...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](
			err,
		); !ok || exit.ExitCode() != c.status || !strings.Contains(string(out), c.want) ||
			c.args != "rnu" && strings.Count(string(out), "\n") != 1 {
			t.Errorf("shoal %s: %v\n%s", c.args, err, out)
		}
	}
}

// TestTheBackfillWalkThrough runs the page's shell blocks in order, under a name of the test's own.
func TestTheBackfillWalkThrough(t *testing.T) {
	r := newRig(t, "")
	page, err := os.ReadFile("../../../docs/backfills.md")
	r.ok(err)
	script := "set -euo pipefail\ntrap 'kill $(jobs -p); wait' EXIT\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script += strings.NewReplacer("name: guests", "name: "+r.name, "guest-bookings", r.name).Replace(string(block[1]))
	}
	r.variables = append(r.variables, "SHOAL_SPEC=")
	out := r.output(r.command("bash", "-c", script))
	for _, want := range []string{
		"has caught up", "frequency differs", "would move", "Generation recent is live", "Generation g1 is gone",
		"Every shared feature agrees", "2 users are forgotten",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}
