package state_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"shoal/internal/testenv"
	"shoal/state"
)

func ExampleStripeOf() {
	fmt.Printf("shoal:2:{hotel:7}:g1:rows:%d\n", state.StripeOf([]byte("g-17")))
	// Output: shoal:2:{hotel:7}:g1:rows:66
}

func TestNoKeyHoldsMuchOfAShard(t *testing.T) {
	const users, parts = 20_000, 5000
	client, name, keys := open(t)
	owner, _ := claim(t, keys.Shard(0), nil)
	var writes state.Writes
	for number := range uint32(parts) {
		writes.Put(state.Parts, state.PartKey(nil, []byte("busy"), number), []byte("page"))
	}
	if err := owner.Commit(t.Context(), &writes, &state.Progress{}, 0, nil); err != nil {
		t.Fatal(err)
	}
	if err := addUsers(t, owner, 0, users); err != nil {
		t.Fatal(err)
	}
	for table, total := range map[string]int64{"rows": users, "parts": parts} {
		var sum int64
		for stripe := range state.Stripes {
			n := client.HLen(t.Context(), fmt.Sprintf("shoal:2:{%s:0}:g1:%s:%d", name, table, stripe)).Val()
			if n > total/100 {
				t.Errorf("stripe %d holds %d of %d %s", stripe, n, total, table)
			}
			sum += n
		}
		if sum != total {
			t.Errorf("the stripes hold %d of %d %s", sum, total, table)
		}
	}
}

func TestAScanMissesNobodyWhileUsersAreAdded(t *testing.T) {
	const users = 3000
	_, _, keys := open(t)
	owner, _ := claim(t, keys.Shard(0), nil)
	if err := addUsers(t, owner, 0, users); err != nil {
		t.Fatal(err)
	}
	seen := map[string]int{}
	for stripe, added := 0, users; stripe < state.Stripes; added += 500 {
		page, next, err := keys.Shard(0).Scan(t.Context(), state.Rows, stripe, 1000)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range page {
			seen[string(entry.Key)]++
		}
		stripe = next
		if err := addUsers(t, owner, added, 500); err != nil {
			t.Fatal(err)
		}
	}
	for i := range users {
		if n := seen[fmt.Sprint("u", i)]; n != 1 {
			t.Fatalf("u%d was seen %d times", i, n)
		}
	}
}

func TestTheLastWriteOfAKeyWins(t *testing.T) {
	_, _, keys := open(t)
	owner, _ := claim(t, keys.Shard(0), nil)
	var writes state.Writes
	for _, write := range []string{"back=a", "gone=a", "back=", "gone=", "back=b"} {
		user, head, _ := strings.Cut(write, "=")
		writes.PutRow([]byte(user), []byte(head), 1)
	}
	progress := &state.Progress{}
	if err := owner.Commit(t.Context(), &writes, progress, 0, nil); err != nil {
		t.Fatal(err)
	}
	rows, err := owner.Get(t.Context(), state.Rows, []string{"back", "gone"})
	if err != nil || string(rows[0].Value) != "b" || len(rows[1].Value) > 0 || progress.Rows != 1 {
		t.Errorf("%+v, %d rows, %v", rows, progress.Rows, err)
	}
}

func TestADeniedCommandIsNamedAndChangesNothing(t *testing.T) {
	env := testenv.Servers(t)
	if !env.Real || env.RedisCluster || env.RedisSentinel != "" {
		t.Skip("this needs the ACLs of a single real Redis")
	}
	for i, denied := range []string{"hset", "hset", "hdel", "hdel", "hincrby", "hincrby", "hlen", "eval"} {
		admin, name, keys := open(t)
		setUser := func(rules ...any) {
			if err := admin.Do(t.Context(), append([]any{"acl", "setuser", name}, rules...)...).Err(); err != nil {
				t.Fatal(err)
			}
		}
		setUser("on", ">secret", "~*", "+@all")
		options, err := redis.ParseURL(env.Redis)
		if err != nil {
			t.Fatal(err)
		}
		options.Username, options.Password = name, "secret"
		limited := redis.NewClient(options)
		owner, _ := claim(t, state.Open(limited, name).Keyspace(firstGeneration).Shard(0), nil)
		setUser("-" + denied)
		_, err = owner.Get(t.Context(), state.Rows, []string{"u0"})
		if err == nil {
			err = addUsers(t, owner, 0, commitSizes[i%2])
		}
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), denied) || state.Retriable(err) {
			t.Errorf("without %s: %v", denied, err)
		}
		rows, err := keys.Shard(0).Get(t.Context(), state.Rows, []string{"u0"})
		if err != nil || len(rows[0].Value) > 0 {
			t.Errorf("without %s, half a commit was made: %+v, %v", denied, rows, err)
		}
		_ = limited.Close()
		admin.Do(t.Context(), "acl", "deluser", name)
	}
}
