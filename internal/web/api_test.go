package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"shoal/pipeline/query"
	"shoal/stages/changelog"
	"shoal/stages/compare"
	"shoal/state"
)

const shoppers = 900

func wantProblem(t *testing.T, url string, status int, words string) {
	t.Helper()
	got, body := fetch(t, url)
	var problem struct{ Error string }
	if json.Unmarshal(body, &problem) != nil || got != status || !strings.Contains(problem.Error, words) {
		t.Errorf("%s: got %d %s, want %d and %q", url, got, body, status, words)
	}
}

func TestAPI(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	wantProblem(t, s.api+"/users/u1", http.StatusServiceUnavailable, "shoal run")
	s.start()
	s.stock(shoppers)
	var small string
	eventually(t, "u0 has a named segment", func() bool {
		user := get[query.User](t, s.api+"/users/u0")
		small = user.Segments["value"].String()
		return user.Names["value"] != ""
	})
	smallSpenders := int64(shoppers/3 + len(oddUsers))
	members := s.api + "/segmentations/value/segments/" + small + "/members"

	t.Run("any id can be looked up", func(t *testing.T) {
		for _, id := range oddUsers {
			user := get[query.User](t, s.api+"/users/"+url.PathEscape(id))
			isSmall := user.Features["spend"] == 10.0 && user.Segments["value"].String() == small
			if user.User != id || user.Version == 0 || !isSmall {
				t.Errorf("%q: %+v", id, user)
			}
		}
	})

	t.Run("a thousand users can be looked up at once", func(t *testing.T) {
		known := slices.Clone(oddUsers)
		for i := range shoppers {
			known = append(known, fmt.Sprint("u", shoppers-1-i))
		}
		var strangers []string
		for i := range 1000 - len(known) {
			strangers = append(strangers, fmt.Sprint("nobody+", i, "@example.com"))
		}
		ids := url.Values{"id": slices.Concat(strangers, known)}.Encode()
		found := get[query.Users](t, s.api+"/users?"+ids)
		if !slices.Equal(found.Unknown, strangers) || len(found.Users) != len(known) {
			t.Fatalf("found %d, and not %q", len(found.Users), found.Unknown)
		}
		for i, user := range found.Users {
			if user.User != known[i] {
				t.Fatalf("answer %d is about %q, not %q", i, user.User, known[i])
			}
		}
		alone := get[query.User](t, s.api+"/users/u0")
		if last := found.Users[len(known)-1]; !reflect.DeepEqual(*last, alone) {
			t.Errorf("got %+v, and alone %+v", last, alone)
		}
		wantProblem(t, s.api+"/users?id=more&"+ids, 400, "from 1 to 1000 ids")
		wantProblem(t, s.api+"/users", 400, "?id=A&id=B")
		wantProblem(t, s.api+"/users?id=u1&id=50%", 400, "percent-encode")
	})

	t.Run("pages give each member once", func(t *testing.T) {
		want := slices.Clone(oddUsers)
		for i := 0; i < shoppers; i += 3 {
			want = append(want, fmt.Sprint("u", i))
		}
		slices.Sort(want)
		for _, limit := range []int{7, 100, 10_000} {
			got := allMembers(t, members, limit, func() {})
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("by %d: got %d members, want %d", limit, len(got), len(want))
			}
		}
	})

	t.Run("errors name the cause", func(t *testing.T) {
		first := get[query.MemberPage](t, members+"?limit=1")
		other := get[query.User](t, s.api+"/users/u1").Segments["value"].String()
		otherMembers := strings.Replace(members, "/"+small+"/", "/"+other+"/", 1)
		wantProblem(t, otherMembers+"?cursor="+first.Next, 400, "not from this list")
		wantProblem(t, members+"?cursor=nonsense", 400, "not from this list")
		wantProblem(t, members+"?limit=10001", 400, "from 1 to 10000")
		wantProblem(t, s.api+"/users/nobody", 404, `"nobody"`)
		wantProblem(t, s.api+"x", 404, "did you mean")
		wantProblem(t, s.api+"/segmentations/valeu", 404, `did you mean "value"`)
		wantProblem(t, s.api+"/segmentations/value/segments/s99/members", 404, "no segment s99")
		wantProblem(t, s.api+"/segmentations/value/segments/big/members", 400, "not a segment id")
		wantProblem(t, s.api+"/segmentations/value/shows/x/similar", 404, "not affinity")
		wantProblem(t, s.api+"/offers", 404, "no offers")
		wantProblem(t, s.api+"/history?span=1y", 400, "10m, 24h, 30d")
		wantProblem(t, s.api+"/changes?rate=0", 400, "rate")
		wantProblem(t, s.api+"/generations/g9/diff", 404, `unknown generation "g9"`)
		wantProblem(t, s.api+"/generations/g1/diff", 400, "the live one")
		wantProblem(t, s.url+"/v2", 404, "/openapi.json")
	})

	t.Run("history is stored and ends now", func(t *testing.T) {
		for _, span := range state.Spans {
			moments := get[struct{ Moments []state.Moment }](t, s.api+"/history?span="+span.Name).Moments
			if len(moments) < 2 {
				t.Fatalf("%s has only %v", span.Name, moments)
			}
			now := moments[len(moments)-1]
			if now.Users != int64(shoppers+len(oddUsers)) || now.Sizes["value"][small] != smallSpenders {
				t.Errorf("%s ends with %+v", span.Name, now)
			}
		}
	})

	t.Run("a diff compares a candidate with the live generation", func(t *testing.T) {
		s.candidate()
		diff := get[compare.Diff](t, s.api+"/generations/next/diff")
		if len(diff.Features) != 1 || diff.Features[0].Feature != "spend" || diff.Features[0].Users != smallSpenders {
			t.Errorf("got %+v", diff.Features)
		}
	})

	t.Run("the stream has changes and erasures", func(t *testing.T) {
		response := must(http.Get(s.api + "/changes"))(t)
		defer response.Body.Close()
		lines := bufio.NewScanner(response.Body)
		after := func(prefix string) string {
			for lines.Scan() {
				if rest, found := strings.CutPrefix(lines.Text(), prefix); found {
					return rest
				}
			}
			t.Fatal("the stream ended before", prefix)
			return ""
		}
		s.order("u0", "tea", 190)
		s.settle()
		var change changelog.Message
		ok(t, json.Unmarshal([]byte(after("data: ")), &change))
		if change.User != "u0" || *change.From != small || change.Version != get[query.User](t, s.api+"/users/u0").Version {
			t.Errorf("got %+v", change)
		}
		_, err := s.Admin.Forget(t.Context(), "u3")
		ok(t, err)
		after("event: erased")
		if after("data: ") != `{"user":"u3"}` {
			t.Errorf("got %s", lines.Text())
		}
	})

	t.Run("pages miss nobody while users arrive", func(t *testing.T) {
		want, added := allMembers(t, members, 10_000, func() {}), 0
		got := allMembers(t, members, 60, func() {
			for end := min(added+600, 1800); added < end; added++ {
				s.order(fmt.Sprint("new", added), "tea", 100)
			}
			s.settle()
		})
		for _, user := range want {
			if !slices.Contains(got, user) {
				t.Fatal("missed", user)
			}
		}
	})
}

func allMembers(t *testing.T, list string, limit int, between func()) (all []string) {
	for cursor := ""; ; between() {
		page := get[query.MemberPage](t, fmt.Sprintf("%s?limit=%d&cursor=%s", list, limit, cursor))
		if len(page.Members) > limit {
			t.Fatalf("a page of %d has %d members", limit, len(page.Members))
		}
		all = append(all, page.Members...)
		cursor = page.Next
		if cursor == "" {
			return all
		}
	}
}
