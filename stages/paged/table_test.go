package paged_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"shoal/internal/wire"
	"shoal/stages/paged"
)

var layout = paged.Layout{Index: 1, Tables: 3, InlineBytes: 100, PageBytes: 64, ShareKeys: true}

// shelf stores each user's one table.
type shelf struct {
	paged.Memory
	heads map[string][]byte
	shard *paged.Shard
	pages paged.Pages
	table *paged.Table
}

func newShelf() *shelf {
	s := &shelf{heads: map[string][]byte{}}
	s.shard = paged.NewShard(s)
	s.table = paged.NewTable(&s.pages, layout)
	return s
}

func (s *shelf) open(shard *paged.Shard, user string) {
	s.pages.Reset(shard, []byte(user))
	s.table.Reset()
	if head := s.heads[user]; head != nil {
		r := wire.NewReader(head)
		s.table.Read(&r)
		s.pages.Read(&r)
		s.pages.Fail(r.Err())
	}
}

func (s *shelf) save(user string) {
	s.heads[user] = s.pages.Append(s.table.Append(nil))
	s.Store([]byte(user), s.pages.Changes(nil))
	s.Store(nil, s.shard.Unsaved())
}

func (s *shelf) put(user, key, value string) {
	s.open(s.shard, user)
	s.table.Put(paged.Place{}, key, []byte(value))
	s.save(user)
}

func (s *shelf) contents() map[string]string {
	all := map[string]string{}
	for key, value := range s.table.All {
		all[strings.Clone(key)] += string(value) // so that a key that is there twice shows
	}
	return all
}

func ExampleTable() {
	var pages paged.Pages
	table := paged.NewTable(&pages, paged.Layout{Tables: 1, InlineBytes: 100, PageBytes: 100})
	for i := range 50 {
		table.Put(paged.Place{}, fmt.Sprint("booking-", i), []byte("paid"))
	}
	value, _ := table.Get("booking-7")
	fmt.Println(string(value), "in one of", table.PageCount(), "pages")
	// Output: paid in one of 8 pages
}

func TestATableActsAsAMapAsItGrowsAndShrinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	s := newShelf()
	models := map[string]map[string]string{"ana": {}, "bo": {}}
	for step := range 6000 {
		user := []string{"ana", "bo"}[step%2]
		number := random.IntN(400)
		key := fmt.Sprint(strings.Repeat("k", number%7*number%150), number)
		value := strings.Repeat("v", 1+random.IntN(1<<random.IntN(9)))
		if removals := step / 1000 % 2 * 9; random.IntN(10) < removals {
			value = ""
		}
		if step%500 == 0 {
			s.shard = paged.NewShard(s) // another owner
		}
		s.put(user, key, value)
		models[user][key] = value
		maps.DeleteFunc(models[user], func(_, value string) bool { return value == "" })
		if step%97 == 0 {
			s.open(paged.NewShard(s), user)
			if got := s.contents(); !maps.Equal(got, models[user]) || s.pages.Err() != nil {
				t.Fatalf("step %d: %d entries, want %d (%v)", step, len(got), len(models[user]), s.pages.Err())
			}
		}
	}
	s.open(s.shard, "ana")
	s.table.Rewrite(func([]byte) []byte { return nil })
	s.save("ana")
	s.open(s.shard, "bo")
	s.table.Clear()
	s.save("bo")
	if left := len(s.Parts([]byte("ana"))) + len(s.Parts([]byte("bo"))); left > 0 {
		t.Errorf("%d parts are left", left)
	}
}

func TestOnlyAKeyThatTwoUsersHaveIsShared(t *testing.T) {
	s := newShelf()
	s.put("ana", "ana@example.com", "1")
	s.put("ana", "ana@example.com", "2")
	for _, user := range []string{"ana", "bo", "cy"} {
		s.put(user, "Paper River", "1")
	}
	shared := s.Parts(nil)
	if len(shared) != 1 || string(shared[0].Data[1:]) != "Paper River" || len(s.heads["cy"]) > 5 {
		t.Errorf("%v is shared, and a head is %q", shared, s.heads["cy"])
	}
}

func TestPartsMoveOutOfAHeadOnceThereIsAShard(t *testing.T) {
	s := newShelf()
	s.open(nil, "ana")
	for i := range 100 {
		s.table.Put(paged.Place{}, fmt.Sprint("key-", i), []byte("value"))
	}
	want := s.contents()
	s.heads["ana"] = s.pages.Append(s.table.Append(nil))
	s.open(s.shard, "ana")
	s.save("ana")
	s.open(s.shard, "ana")
	if !maps.Equal(s.contents(), want) || len(s.heads["ana"]) > 10 {
		t.Errorf("%d entries, and a head of %d bytes", len(s.contents()), len(s.heads["ana"]))
	}
}

var errDown = errors.New("the store is down")

type failing struct{}

func (failing) Load([]byte, []uint32) ([][]byte, error) { return nil, errDown }

func TestAFailedLoadIsAnError(t *testing.T) {
	s := newShelf()
	for i := range 100 {
		s.put("ana", fmt.Sprint("key-", i), "value")
	}
	s.open(paged.NewShard(failing{}), "ana")
	s.table.Put(paged.Place{}, "key-1", []byte("other"))
	if !errors.Is(s.pages.Err(), errDown) {
		t.Errorf("got %v", s.pages.Err())
	}
}
