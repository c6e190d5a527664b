package inspect_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "My Orders.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func check(t *testing.T, specText, path string) (string, error) {
	t.Helper()
	s, err := spec.Parse("spec.yaml", []byte(specText), nil)
	if err == nil {
		_, err = aggregate.Compile(s)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, specText)
	}
	finding, err := inspect.Check(t.Context(), s, files.Input{Path: path, Sources: []int{0}})
	if finding == nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := finding.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String(), err
}

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestCheckShowsRecordsRejectsAndHints(t *testing.T) {
	got, err := check(t, "extends: hotel", write(t, `reservation_no,guest_id,booked_at,checkin,checkout,rooms,revenue,Booking Status
1,007.0,2026-01-05,2026-02-01,2026-02-04,1,420.5,ok
2,008,2026-01-06,2026-02-01,2026-02-02,1,99,cancelled
3,009,03/04/2026,2026-05-01,2026-05-02,1,99,ok
`))
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, got, "2 used, 0 filtered, 0 skipped, 1 rejected", "guest_id (user) 007.0 008", "looks like a formatted number", "nights 3 1", "1 bad_time line 4:", "layout: DD/MM/YYYY",
		"--map booking_id=reservation_no", "--map status=Booking Status")
}

func TestCheckExplainsAFileThatFails(t *testing.T) {
	got, err := check(t, "extends: video", write(t, `{"userId": 1, "started_at": "2026-01-05", "video_id": "v"}`))
	if !errors.Is(err, files.ErrMostRejected) {
		t.Errorf("got %v", err)
	}
	wantAll(t, got, "1 no_user", "--map user_id=userId")
}

func TestDraftsReadTheirOwnSample(t *testing.T) {
	changes, err := os.ReadFile("../../examples/debezium/changes.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for sample, wanted := range map[string][]string{
		"Order No;Customer ID;Order Date;Total (€);in;Zip\n1;007;25/12/2025;1,5;web;01234\n2;007;03/04/2026;2;;04321\n": {
			"name: my-orders", `user: "Customer ID"`, "layout: DD/MM/YYYY", `decimal: ","`, "total: {type: number", "optional: true", "zip: {type: text", "2026-04-03T00:00:00Z", "2 used"},
		`{"ts": 1767225600123, "user": {"id": 5}, "items": [1], "paid": true, "price": 3}`: {"user: user.id", "time: ts", "paid: bool", "total_price", "1 used"},
		string(changes): {"envelope: debezium", "id: id", "user: guest_id", "(removal)"},
	} {
		path := write(t, sample)
		text, err := inspect.Draft(path, "", "")
		if err != nil {
			t.Fatal(err)
		}
		got, err := check(t, text, path)
		if wantAll(t, text+got, wanted...); err != nil {
			t.Error(err)
		}
	}
}

func TestDraftsDoNotGuessWhatTheSampleLeavesOpen(t *testing.T) {
	path := write(t, "who,day\nana,03/04/2026\n")
	if _, err := inspect.Draft(path, "", ""); err == nil || !strings.Contains(err.Error(), "--map user=COLUMN") {
		t.Errorf("got %v", err)
	}
	text, err := inspect.Draft(path, "who", "")
	if wantAll(t, text, "time: {from: day} # the sample does not settle the layout"); err != nil {
		t.Error(err)
	}
}
