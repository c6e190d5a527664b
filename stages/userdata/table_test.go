package userdata_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"shoal/stages/userdata"
)

func TestTableActsAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var table userdata.Table
	model := map[string]string{}
	for i := range 50_000 {
		key, value := fmt.Sprint(random.IntN(3000)), strings.Repeat(string(rune('a'+i%26)), random.IntN(1+i/500))
		table.Put([]byte(key), []byte(value))
		model[key] = value
	}
	agree := func() (n int) {
		for key, value := range table.All() {
			got, ok := table.Get(key)
			if !ok || string(got) != model[string(key)] || string(value) != string(got) {
				t.Fatalf("%s: %q, want %q", key, got, model[string(key)])
			}
			n++
		}
		return n
	}
	if n := agree(); n != len(model) || table.Len() != n {
		t.Fatalf("%d entries, want %d", n, len(model))
	}
	table.Shrink(50_000)
	if n := agree(); n == 0 || n > len(model)/2 || table.Len() != n {
		t.Fatalf("%d entries are left", n)
	}
}

func TestValuesLargerThanAChunkSurviveGrowthAndReuse(t *testing.T) {
	var table userdata.Table
	for round := range 2 {
		table.Reset()
		want := map[string]string{}
		for i := range 200 {
			key, value := fmt.Sprint(i%20), strings.Repeat(fmt.Sprint(round, i), i*i%7*i*50)
			table.Put([]byte(key), []byte(value))
			want[key] = value
		}
		got := map[string]string{}
		for key, value := range table.All() {
			got[string(key)] = string(value)
		}
		if !maps.Equal(got, want) {
			t.Fatalf("round %d: the table differs from what was put", round)
		}
		if fresh := table.Edit([]byte("new"), 8); string(fresh) != string(make([]byte, 8)) {
			t.Errorf("a new user's value is %q", fresh)
		}
	}
}

func TestPrefetchingYieldsEveryUserInOrderUntilStopped(t *testing.T) {
	var table userdata.Table
	var users userdata.Entries
	for i := range 150 {
		users.Add(fmt.Append(nil, i), []byte{byte(i)})
		table.Put(fmt.Append(nil, 2*i), nil)
	}
	for _, stop := range []int{1, 64, 65, 150, 151} {
		seen := 0
		for user, value := range table.Prefetched(users.All) {
			if string(user) != fmt.Sprint(seen) || int(value[0]) != seen {
				t.Fatalf("user %s with %d came as number %d", user, value[0], seen)
			}
			seen++
			if seen == stop {
				break
			}
		}
		if seen != min(stop, 150) {
			t.Errorf("%d users came before a stop at %d", seen, stop)
		}
	}
}
