package migrate_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/testenv"
	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/migrate"
	"shoal/pipeline/query"
	"shoal/state"
)

// recording is a pipeline's hashes in format 1, with NAME in place of its name, and what it said of its users then.
type recording struct {
	Hashes map[string][][2][]byte
	Users  map[string]struct {
		Version  int64
		Segments map[string]string
		Features map[string]any
	}
}

type oldPipeline struct {
	*testing.T
	env       testenv.Env
	name      string
	recording recording
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func restore(t *testing.T, env testenv.Env) *oldPipeline {
	p := &oldPipeline{T: t, env: env, name: testenv.Name(t)}
	text, err := os.ReadFile("testdata/v1.json")
	must(t, err)
	must(t, json.Unmarshal(text, &p.recording))
	client := p.connect()
	for key, fields := range p.recording.Hashes {
		for _, field := range fields {
			must(t, client.HSet(t.Context(), strings.Replace(key, "NAME", p.name, 1), field[0], field[1]).Err())
		}
	}
	return p
}

func (p *oldPipeline) connect() redis.UniversalClient {
	settings := connect.Redis{URL: p.env.Redis, Cluster: p.env.RedisCluster, Sentinel: p.env.RedisSentinel}
	client, err := settings.Open(p.Context())
	must(p.T, err)
	p.Cleanup(func() { _ = client.Close() })
	return client
}

func (p *oldPipeline) migrate(client redis.UniversalClient) error {
	return p.migrateIf(client, func(*state.Catalog) error { return nil })
}

func (p *oldPipeline) migrateIf(client redis.UniversalClient, check func(*state.Catalog) error) error {
	return p.migration(client).Run(p.Context(), check)
}

func (p *oldPipeline) migration(client redis.UniversalClient) migrate.Migration {
	log := zap.NewNop()
	return migrate.Migration{
		Redis: client,
		Store: state.Open(client, p.name),
		Retry: control.Retrier{Log: log},
		Log:   log,
	}
}

func (p *oldPipeline) wantWhole() {
	p.Helper()
	client := p.connect()
	view, err := (&query.Reader{Pipeline: p.name, Store: state.Open(client, p.name)}).View(p.Context(), "")
	must(p.T, err)
	for id, want := range p.recording.Users {
		user, err := view.User(p.Context(), id)
		must(p.T, err)
		text, err := json.Marshal(user)
		must(p.T, err)
		got := want
		got.Segments, got.Features = nil, nil
		must(p.T, json.Unmarshal(text, &got))
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			p.Errorf("%s: %s", id, diff)
		}
	}
	report, err := view.Describe(p.Context())
	must(p.T, err)
	if report.Users != int64(len(p.recording.Users)) {
		p.Errorf("%d users, want %d", report.Users, len(p.recording.Users))
	}
	for key := range p.recording.Hashes {
		key = strings.Replace(key, "NAME", p.name, 1)
		if strings.HasSuffix(key, ":rows") && client.Exists(p.Context(), key).Val() != 0 {
			p.Errorf("%s is left", key)
		}
	}
}

// deathHook lets so many commands reach Redis, and loses the last one's reply.
type deathHook struct{ left int }

var errDied = errors.New("died")

func (h *deathHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h *deathHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *deathHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		h.left--
		if h.left > 0 {
			return err
		}
		cmd.SetErr(errDied)
		return errDied
	}
}

func TestAMigrationResumesAfterDeathAtAnyStep(t *testing.T) {
	env := testenv.Servers(t)
	for steps, finished := 1, false; !finished && !t.Failed(); steps++ {
		t.Run("", func(t *testing.T) {
			p := restore(t, env)
			dying := p.connect()
			dying.AddHook(&deathHook{left: steps})
			err := p.migrate(dying)
			finished = err == nil
			if !finished && !errors.Is(err, errDied) {
				t.Fatal(err)
			}
			must(t, p.migrate(p.connect()))
			p.wantWhole()
		})
	}
}

func TestSeveralProcessesMayMigrateAtOnce(t *testing.T) {
	p := restore(t, testenv.Servers(t))
	var running sync.WaitGroup
	for range 4 {
		client := p.connect()
		running.Go(func() {
			if err := p.migrate(client); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	p.wantWhole()
}

func TestTheEarlierReleaseIsLockedOut(t *testing.T) {
	p := restore(t, testenv.Servers(t))
	client := p.connect()
	must(t, p.migrate(client))
	prefix := "shoal:1:{" + p.name + ":0}:"
	var catalog state.Catalog
	err := json.Unmarshal([]byte(client.HGet(t.Context(), prefix+"catalog", "catalog").Val()), &catalog)
	if err == nil || !strings.Contains(err.Error(), "needs a newer Shoal") {
		t.Errorf("reading the old catalog gives %v", err)
	}
	shard := client.HGetAll(t.Context(), prefix+"g1:shard").Val()
	if shard["token"] != "" || shard["sealed"] == "" {
		t.Errorf("the old shard can still be written: %v", shard)
	}
}

func TestARefusedSpecLeavesTheEarlierReleaseRunning(t *testing.T) {
	p := restore(t, testenv.Servers(t))
	client := p.connect()
	err := p.migrateIf(client, func(old *state.Catalog) error {
		edited := *old.Generations[old.Live].Spec
		edited.Shards++
		plan, err := admin.Compile(&edited)
		must(t, err)
		return admin.CheckSpec(old, plan)
	})
	if err == nil || !strings.Contains(err.Error(), "fixed for its life") {
		t.Fatalf("another shard count gives %v", err)
	}
	for key, fields := range p.recording.Hashes {
		stored := client.HGetAll(t.Context(), strings.Replace(key, "NAME", p.name, 1)).Val()
		for _, field := range fields {
			if stored[string(field[0])] != string(field[1]) {
				t.Fatalf("%s has changed in %s", field[0], key)
			}
		}
	}
}

func TestAPipelineAwaitingItsUpgradeIsNotTakenForLost(t *testing.T) {
	p := restore(t, testenv.Servers(t))
	client := p.connect()
	if err := p.migration(client).CheckDone(t.Context()); err == nil {
		t.Error("a pipeline in format 1 passes for upgraded")
	}
	must(t, p.migrate(client))
	must(t, p.migration(client).CheckDone(t.Context()))
}
