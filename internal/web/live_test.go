package web_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"shoal/internal/codec"
	"shoal/internal/web"
	"shoal/pipeline/query"
)

// alter serves the shop's answers, but a given one for a path.
func (f *front) alter(s *shop, path string, answer any) {
	mux := http.NewServeMux()
	mux.Handle("/", web.NewHandler(s.t.Context(), s.config, web.Access{}))
	mux.HandleFunc("/v1/pipelines/"+s.Name()+path, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(answer) // the page may have gone
	})
	f.serve(mux)
}

func TestLiveViews(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	f := s.front()
	s.start()
	awkward := []string{"=1+1", "-5", "+call", `say "hi", then; go`}
	for _, user := range awkward {
		s.order(user, "tea", 10)
	}
	const users = 31_000 // so that a segment takes two pages
	s.stock(users)
	b := newBrowser(t)
	user := get[query.User](t, s.api+"/users/u0")

	t.Run("a segment downloads whole, and as text", func(t *testing.T) {
		b.open(f.URL + "/#view=segment&name=value&id=" + user.Segments["value"].String())
		file := evaluate[string](b, `new Promise((done) => {
			saveFile = (_, blob) => done(blob.text());
			document.querySelector(".download button").click();
		})`)
		var got []string
		for _, row := range must(csv.NewReader(strings.NewReader(file)).ReadAll())(t)[1:] {
			got = append(got, row[0])
		}
		slices.Sort(got)
		want := (users+2)/3 + len(oddUsers) + len(awkward)
		if len(got) != want || len(slices.Compact(got)) != want {
			t.Errorf("got %d members, want %d", len(got), want)
		}
		for _, user := range slices.Concat(awkward, oddUsers) {
			if line := fmt.Sprintf("\n%s,value,", codec.AppendCSV(nil, user)); !strings.Contains(file, line) {
				t.Errorf("no line starts %q", line)
			}
		}
	})

	t.Run("a pending move is shown with its date", func(t *testing.T) {
		other := get[query.User](t, s.api+"/users/u1")
		due := time.Date(2024, 5, 4, 12, 0, 0, 0, time.UTC)
		move := query.PendingMove{To: other.Segments["value"], Name: other.Names["value"], Since: user.At, Due: due}
		user.Pending = map[string]query.PendingMove{"value": move}
		f.alter(s, "/users/u0", user)
		b.visit("#view=user&id=u0")
		b.sees(".notice", other.Names["value"]+" at 2024-05-04 12:00 UTC")
	})

	t.Run("lag counts the events that wait to be folded", func(t *testing.T) {
		status := get[query.Status](t, s.api)
		status.Records.Accepted += 98_000
		status.Lag.Batches = 49
		f.alter(s, "", status)
		b.visit("#")
		b.sees(".tile", "Lag≈ 98,000")
	})
}
