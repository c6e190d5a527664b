package userdata_test

import (
	"fmt"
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
