// Package e2e_test runs the built command as its users do, on the sandbox or on real servers.
package e2e_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"shoal/internal/testenv"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shoal-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "shoal")
	if out, err := exec.Command("go", "build", "-o", binary, "shoal/cmd/shoal").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

// rig is a folder with a spec, and the environment that points the command at it and at the servers.
type rig struct {
	testing.TB
	ctx       context.Context
	env       testenv.Env
	name, dir string
	variables []string
}

func newRig(t *testing.T, spec string) *rig {
	t.Parallel()
	return newLongRig(t, spec, testenv.Servers(t), 5*time.Minute)
}

func newLongRig(t testing.TB, spec string, env testenv.Env, limit time.Duration) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	r := &rig{TB: t, ctx: ctx, env: env, name: testenv.Name(t), dir: t.TempDir()}
	r.variables = append(os.Environ(), "SHOAL_SPEC=spec.yaml", "SHOAL_LISTEN=off", "SHOAL_SESSION_TIMEOUT=6s",
		"SHOAL_BROKERS="+strings.Join(r.env.Brokers, ","), "SHOAL_REDIS="+r.env.Redis,
		"SHOAL_REDIS_SENTINEL="+r.env.RedisSentinel, fmt.Sprint("SHOAL_REDIS_CLUSTER=", r.env.RedisCluster),
		"PATH="+filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	r.write("spec.yaml", strings.ReplaceAll(spec, "NAME", r.name))
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	r.ok(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *rig) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, program, args...)
	cmd.Dir, cmd.Env = r.dir, r.variables
	return cmd
}

func (r *rig) output(cmd *exec.Cmd) string {
	r.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return string(out)
}

func (r *rig) shoal(args ...string) string {
	r.Helper()
	return r.output(r.command(binary, args...))
}

// run starts the service. Unless the test ends it first, it must drain on SIGTERM and exit with status 0.
func (r *rig) run(flags ...string) *exec.Cmd {
	var log bytes.Buffer
	cmd := r.command(binary, append([]string{"run"}, flags...)...)
	cmd.Stderr = &log
	r.ok(cmd.Start())
	r.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			if err := cmd.Wait(); err != nil {
				r.Errorf("shoal run: %v", err)
			}
		}
		if r.Failed() {
			r.Log(&log)
		}
	})
	return cmd
}

func (r *rig) status() (status query.Status) {
	r.Helper()
	r.ok(json.Unmarshal([]byte(r.shoal("status", "--json")), &status))
	return status
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.Fatal("never happened:", what)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (r *rig) kcat(input string, args ...string) string {
	r.Helper()
	if _, err := exec.LookPath("kcat"); err != nil && os.Getenv("CI") != "true" {
		r.Skip("kcat is not installed")
	}
	cmd := r.command("kcat", append([]string{"-q", "-b", strings.Join(r.env.Brokers, ",")}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	return r.output(cmd)
}

func (r *rig) table(path string) [][]string {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, path))
	r.ok(err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	r.ok(err)
	return rows
}

// wantFeatures checks the named columns of features.csv for exactly the users in want.
func (r *rig) wantFeatures(dir string, want map[string]map[string]float64) {
	r.Helper()
	rows := r.table(filepath.Join(dir, "features.csv"))
	if len(rows)-1 != len(want) {
		r.Fatalf("%s has %d users, want %d", dir, len(rows)-1, len(want))
	}
	for _, row := range rows[1:] {
		checked := 0
		for i, name := range rows[0] {
			if w, wanted := want[row[0]][name]; wanted {
				if got, err := strconv.ParseFloat(row[i], 64); err != nil || math.Abs(got-w) > 1e-9*math.Abs(w) {
					r.Fatalf("%s: %s of %s is %s, want %v", dir, name, row[0], row[i], w)
				}
				checked++
			}
		}
		if checked == 0 || checked != len(want[row[0]]) {
			r.Fatalf("%s: user %s has %d of the features wanted", dir, row[0], checked)
		}
	}
}

// changes reads the changes topic with kcat. A tombstone has only its user and version.
func (r *rig) changes() (messages []changelog.Message) {
	r.Helper()
	for line := range strings.Lines(r.kcat("", "-C", "-e", "-t", topology.ChangesTopic(r.name), "-f", `%k\t%h\t%s\n`)) {
		parts := strings.SplitN(line, "\t", 3)
		_, version, _ := strings.Cut(parts[1], ",version=")
		m := changelog.Message{User: parts[0]}
		_, err := fmt.Sscanf(version, "%d", &m.Version)
		if r.ok(err); parts[2] != "\n" {
			r.ok(json.Unmarshal([]byte(parts[2]), &m))
		}
		messages = append(messages, m)
	}
	return messages
}

// wantChangesToMatch checks that a consumer of the changes ends up with assignments.csv.
func (r *rig) wantChangesToMatch(dir string) {
	r.Helper()
	last, highest, held := map[string]changelog.Message{}, map[string]int64{}, 0
	for _, m := range r.changes() {
		held += len(m.Segments) - len(last[m.User].Segments)
		last[m.User], highest[m.User] = m, max(highest[m.User], m.Version)
	}
	for user, m := range last {
		if m.Version != highest[user] {
			r.Fatalf("%s ends with version %d, after %d", user, m.Version, highest[user])
		}
	}
	rows := r.table(filepath.Join(dir, "assignments.csv"))[1:]
	if held != len(rows) || held == 0 {
		r.Fatalf("the changes give %d assignments, and the export %d", held, len(rows))
	}
	for _, row := range rows {
		if last[row[0]].Segments[row[1]] != row[2] {
			r.Fatalf("exported %v, and published %+v", row, last[row[0]])
		}
	}
}
