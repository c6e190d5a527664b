package state_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"shoal/internal/connect"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/state"
)

var firstGeneration = &state.Generation{Name: "g1", Spec: &spec.Spec{Shards: 2}}

func open(t *testing.T) (redis.UniversalClient, string, *state.Keyspace) {
	env, name := testenv.Servers(t), testenv.Name(t)
	client, err := connect.Redis{URL: env.Redis, Cluster: env.RedisCluster, Sentinel: env.RedisSentinel}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client, name, state.Open(client, name).Keyspace(firstGeneration)
}

func claim(t *testing.T, shard *state.Shard, previous *state.Owner) (*state.Owner, *state.Claimed) {
	t.Helper()
	owner, claimed, err := shard.Claim(t.Context(), 0, previous)
	if err != nil {
		t.Fatal(err)
	}
	return owner, claimed
}

func addUsers(t *testing.T, owner *state.Owner, had, n int) error {
	var writes state.Writes
	for i := range n {
		writes.PutRow(fmt.Append(nil, "u", had+i), []byte{0, 255, byte(i)}, 300)
	}
	return owner.Commit(t.Context(), &writes, &state.Progress{Offset: 1<<53 + 1}, 7, []byte("outbox"))
}

// commitSizes are of a commit that goes through the script, and of one that goes round it.
var commitSizes = []int{3, 9000}

func TestACommitIsWhatTheNextOwnerFinds(t *testing.T) {
	_, _, build := open(t)
	owner, _ := claim(t, build.Shard(1), nil)
	if err := addUsers(t, owner, 0, 9000); err != nil {
		t.Fatal(err)
	}
	next, claimed := claim(t, build.Shard(1), owner)
	progressKept := claimed.Progress.Offset == 1<<53+1 && claimed.Progress.Rows == 9000
	if !progressKept || claimed.Published != 7 || string(claimed.Outbox) != "outbox" || !claimed.Unchanged {
		t.Errorf("%+v", claimed)
	}
	rows, err := next.Get(t.Context(), state.Rows, []string{"u8999", "nobody"})
	if err != nil || string(rows[0].Value) != "\x00\xff\x27" || rows[0].Position != 300 || len(rows[1].Value) != 0 {
		t.Errorf("%+v, %v", rows, err)
	}
	if _, claimed := claim(t, build.Shard(1), owner); claimed.Unchanged {
		t.Error("a cache is trusted after another claim")
	}
}

func TestARepeatedCommitAppliesOnce(t *testing.T) {
	for _, n := range commitSizes {
		_, _, build := open(t)
		owner, _ := claim(t, build.Shard(0), nil)
		unanswered := *owner
		err := errors.Join(addUsers(t, &unanswered, 0, n), addUsers(t, owner, 0, n), addUsers(t, owner, n-1, n))
		if err != nil {
			t.Fatal(err)
		}
		if _, claimed := claim(t, build.Shard(0), nil); claimed.Progress.Rows != int64(2*n-1) {
			t.Errorf("%d rows after commits of %d", claimed.Progress.Rows, n)
		}
		err = addUsers(t, owner, 2*n, n)
		page, _, _ := build.Shard(0).Scan(t.Context(), state.Rows, 0, 4*n)
		if !errors.Is(err, state.ErrFenced) || len(page) != 2*n-1 {
			t.Errorf("a former owner's commit of %d gave %v, and left %d rows", n, err, len(page))
		}
	}
}

func TestFences(t *testing.T) {
	client, name, build := open(t)
	ctx, shard := t.Context(), build.Shard(0)
	former, _ := claim(t, shard, nil)
	owner, _ := claim(t, shard, nil)
	_, reading := former.Get(ctx, state.Rows, []string{"u0"})
	training := build.SaveControl(ctx, former, 0, &state.Control{}, nil, nil)
	for _, err := range []error{reading, addUsers(t, former, 0, 1), former.Trim(ctx, 1), training} {
		if !errors.Is(err, state.ErrFenced) {
			t.Errorf("a former owner got %v", err)
		}
	}

	if err := errors.Join(addUsers(t, owner, 0, 1), addUsers(t, owner, 1, 1)); err != nil {
		t.Fatal(err)
	}
	client.HSet(ctx, "shoal:2:{"+name+":0}:g1:shard", "commit", 1)
	if err := addUsers(t, owner, 2, 1); !errors.Is(err, state.ErrFenced) {
		t.Errorf("after a rollback: %v", err)
	}

	owner, _ = claim(t, shard, nil)
	client.HDel(ctx, fmt.Sprintf("shoal:2:{%s:0}:g1:rows:%d", name, state.StripeOf([]byte("u0"))), "u0")
	_, loading := owner.Get(ctx, state.Rows, []string{"u0"})
	_, _, scanning := owner.Scan(ctx, state.Rows, 0, 10)
	for _, err := range []error{loading, scanning, addUsers(t, owner, 0, 9000)} {
		if err == nil || !strings.Contains(err.Error(), "evicted") || state.Retriable(err) {
			t.Errorf("after an eviction: %v", err)
		}
	}

	if err := errors.Join(build.Freeze(ctx, 0), build.SaveControl(ctx, owner, 1, &state.Control{}, nil, nil)); err != nil {
		t.Fatal(err)
	}
	if err := build.SaveControl(ctx, owner, 0, &state.Control{}, nil, nil); !errors.Is(err, state.ErrFrozen) {
		t.Errorf("a frozen trainer got %v", err)
	}
	lost := &state.Control{Revision: "lost", Epoch: 1}
	if err := build.SaveControl(ctx, owner, 1, lost, nil, nil); !errors.Is(err, state.ErrFenced) {
		t.Errorf("a trainer whose last save was lost got %v", err)
	}
	if err := shard.Seal(ctx, 0); err != nil {
		t.Fatal(err)
	}
	_, _, err := shard.Claim(ctx, 0, nil)
	if !errors.Is(err, state.ErrSealed) || !errors.Is(addUsers(t, owner, 1, 1), state.ErrFenced) {
		t.Errorf("a sealed shard gave %v", err)
	}
	if _, _, err := shard.Claim(ctx, 1, nil); err != nil {
		t.Errorf("in the next term: %v", err)
	}
}

func TestConcurrentCatalogEditsAllLand(t *testing.T) {
	client, name, _ := open(t)
	store := state.Open(client, name)
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			_, err := store.EditCatalog(t.Context(), func(c *state.Catalog) error {
				c.Generations[fmt.Sprint(i)] = &state.Generation{}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if catalog, err := store.Catalog(t.Context()); err != nil || len(catalog.Generations) != 8 {
		t.Errorf("%+v, %v", catalog, err)
	}
}
