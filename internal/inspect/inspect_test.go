package inspect_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/remedy"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "My Orders.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func check(t *testing.T, specText string, paths ...string) (string, error) {
	t.Helper()
	s, err := spec.Parse("spec.yaml", []byte(specText), nil)
	if err == nil {
		_, err = aggregate.Compile(s)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, specText)
	}
	var inputs []files.Input
	for _, path := range paths {
		inputs = append(inputs, files.Input{Path: path, Sources: []int{0}})
	}
	findings, err := inspect.Check(t.Context(), s, inputs, remedy.Remap)
	if findings == nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := findings[len(findings)-1].Write(&out); err != nil {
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
	got, err := check(t, "extends: hotel", write(t, `
reservation_no,guest_id,booked_at,checkin,checkout,rooms,revenue,Booking Status
1,007.0,2026-01-05,2026-02-01,2026-02-04,1,420.5,ok
2,008,2026-01-06,2026-02-01,2026-02-02,1,99,cancelled
3,009,03/04/2026,2026-05-01,2026-05-02,1,99,ok
`))
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, got, "2 used, 0 filtered, 0 skipped, 1 rejected", "guest_id (user) 007.0 008",
		"looks like a formatted number", "nights 3 1", "1 bad_time line 5:", "layout: DD/MM/YYYY",
		"--map booking_id=reservation_no", "--map status=Booking Status")
}

func TestCheckExplainsAFileThatFails(t *testing.T) {
	got, err := check(t, "extends: video", write(t, `{"userId": 1, "started_at": "2026-01-05", "video_id": "v"}`))
	if !errors.Is(err, files.ErrMostRejected) {
		t.Errorf("got %v", err)
	}
	wantAll(t, got, "1 no_user", "--map user_id=userId")
}

func TestHintsAtWhatIsValidButNotMeant(t *testing.T) {
	const shop = `{name: shop, features: {web: {op: count, where: 'channel in ["web"]'}}, sources: {orders:
		{user: user, time: at, fields: {channel: text, due: {type: time, optional: true}}}}}`
	orders := func(from, to int, user func(i int) string, channel string) string {
		text := "booking_no,user,at,channel,due\n"
		for i := from; i < to; i++ {
			text += fmt.Sprintf("%d,%s,2026-01-01,%s,2026-01-02\n", i, user(i), channel)
		}
		return write(t, text)
	}
	even := func(i int) string { return fmt.Sprint("u", i%30) }
	guests := func(i int) string { return fmt.Sprint("u", i%2*(i%61)) }
	for hint, paths := range map[string][]string{
		`the user "u0" has 51% of the records`:       {orders(0, 200, guests, "web")},
		"each of the 200 users has one record":       {orders(0, 200, strconv.Itoa, "web")},
		`but is "Web" in 200 records`:                {orders(0, 200, even, " Web")},
		"50 records are exact copies of earlier one": {orders(0, 200, even, "web"), orders(150, 300, even, "web")},
		"give the source `id: booking_no`":           {orders(0, 200, even, "web"), orders(150, 300, even, "web")},
		"no record has a value at due":               {write(t, "user,at,channel,due\na,2026-01-01,web,\n")},
		"in the first days of 1970":                  {write(t, "user,at,channel,due\na,2026-01-01,web,9000\n")},
	} {
		got, err := check(t, shop, paths...)
		if err != nil || strings.Count(got, "Hint:") != 1 {
			t.Errorf("got %s, %v", got, err)
		}
		wantAll(t, got, hint)
	}
	if got, _ := check(t, shop, orders(0, 200, even, "web")); strings.Contains(got, "Hint:") {
		t.Errorf("a clean file gives %s", got)
	}
}

func TestATopicsKeysAreOfferedAsTheUser(t *testing.T) {
	s, err := spec.Parse("s.yaml", []byte("{name: s, sources: {s: {user: id}}, features: {n: {op: count}}}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	keyed := inspect.SampledRecord{Message: decode.Message{Key: []byte("c1"), Value: []byte(`{"n": 1}`), Timestamp: 1}}
	sample := inspect.Sample{Topic: "s", Records: []inspect.SampledRecord{keyed}}
	finding, err := inspect.CheckTopic(s, sample, nil, remedy.Remap)
	if !errors.Is(err, files.ErrMostRejected) || !strings.Contains(finding.Hints[0], "`user: $key`") {
		t.Errorf("got %+v, %v", finding, err)
	}
}

func TestCancellationsAreNotTakenForTheLinesOfAnOrder(t *testing.T) {
	const text = `{name: s, features: {n: {op: count}},
sources: {s: {user: user, time: at, id: order, fields: {status: text}, where: status != "cancelled"}}}`
	for status, wantsHint := range map[string]bool{"cancelled": false, "booked": true} {
		content := "user,at,order,status\n"
		for i := range 40 {
			content += fmt.Sprintf("u%d,2024-03-01,o%d,booked\n", i%9, i)
		}
		for i := range 12 {
			content += fmt.Sprintf("u%d,2024-03-01,o%d,%s\n", i%9, i, status)
		}
		got, err := check(t, text, write(t, content))
		wantAll(t, got, "12 replaced")
		if err != nil || strings.Contains(got, "`id`") != wantsHint {
			t.Errorf("with repeats that are %s, got %v and\n%s", status, err, got)
		}
	}
}
