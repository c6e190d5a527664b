package pipeline_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"shoal/state"
)

var recordStored = flag.String("record", "", "write what this version stores to testdata/stored/`NAME`.json")

// stored is a pipeline's keys, with NAME in place of its name, and what it said of its users.
type stored struct {
	Hashes map[string][][2][]byte
	Users  map[string]any
}

func (r *rig) lookUp(user string) (answer any) {
	u, err := r.view("").User(r.ctx, user)
	r.ok(err)
	text, err := json.Marshal(u)
	r.ok(err)
	r.ok(json.Unmarshal(text, &answer))
	return answer
}

func TestWhatEarlierVersionsStoredStillOpens(t *testing.T) {
	paths, _ := filepath.Glob("testdata/stored/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := newRig(t)
			var s stored
			text, err := os.ReadFile(path)
			r.ok(err)
			r.ok(json.Unmarshal(text, &s))
			for key, fields := range s.Hashes {
				for _, field := range fields {
					r.ok(r.redis.HSet(r.ctx, strings.Replace(key, "NAME", r.name, 1), field[0], field[1]).Err())
				}
			}
			for user, want := range s.Users {
				if diff := cmp.Diff(want, r.lookUp(user), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
					t.Errorf("%s: %s", user, diff)
				}
			}
			report, err := r.view("").Describe(r.ctx)
			if r.ok(err); report.Users != int64(len(s.Users)) {
				t.Errorf("%d users, want %d", report.Users, len(s.Users))
			}
		})
	}
}

func TestRecordWhatIsStored(t *testing.T) {
	if *recordStored == "" {
		t.Skip("-record NAME runs this")
	}
	r := newRig(t, "fields: {amount: number}", "id: {from: order, optional: true}, fields: {amount: number, shop: text}", "  basket:", `  least: {op: min, of: amount}
  warmth: {op: sum, of: amount, half_life: 30d}
  first_shop: {op: first, of: shop}
  silence: {op: days_since_last}
  shops: {op: count, by: shop, window: 10 weeks}
  basket:`, "  value:", "  size: {method: bands, features: [spend], edges: [500]}\n  value:")
	for i := range 90 {
		order := [2]string{"", fmt.Sprintf(`"order":%d,`, i%50)}[i%10/5]
		r.send(r.raw(i%3, fmt.Sprintf(`{%s"user":"u%d","at":%d,"amount":%v,"shop":"s%d"}`, order, i%10, start.Unix()+int64(i)*100_000, float64(i%10*i)/7, i%4)))
	}
	running := r.serve()
	r.wait()
	r.ok(running.stop())
	s := stored{map[string][][2][]byte{}, map[string]any{}}
	for i := range 10 {
		s.Users[fmt.Sprint("u", i)] = r.lookUp(fmt.Sprint("u", i))
	}
	for _, key := range r.redis.Keys(r.ctx, state.KeyPattern(r.name)).Val() {
		general := strings.Replace(key, r.name, "NAME", 1)
		for field, value := range r.redis.HGetAll(r.ctx, key).Val() {
			s.Hashes[general] = append(s.Hashes[general], [2][]byte{[]byte(field), []byte(value)})
		}
	}
	text, err := json.Marshal(s)
	r.ok(err)
	r.ok(os.WriteFile("testdata/stored/"+*recordStored+".json", append(text, '\n'), 0o600))
}
