package draft_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"shoal/internal/draft"
	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/remedy"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/stages/aggregate"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "My Orders.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// drafted returns a file's draft, which must be valid, and then what `check` says of the file, all on one line.
func drafted(t *testing.T, path string) string {
	t.Helper()
	d, err := draft.FromFile(path, draft.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := compile(t, d)
	var out strings.Builder
	findings, err := inspect.Check(t.Context(), s, []files.Input{{Path: path, Sources: []int{0}}}, remedy.Remap)
	for _, finding := range findings {
		err = errors.Join(err, finding.Write(&out))
	}
	return strings.Join(strings.Fields(fmt.Sprint(d.YAML, d.Questions, &out, err)), " ")
}

func compile(t *testing.T, d draft.Draft) *spec.Spec {
	t.Helper()
	s, err := spec.Parse("spec.yaml", []byte(d.YAML), nil)
	if err == nil {
		_, err = aggregate.Compile(s)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, d.YAML)
	}
	return s
}

// wantAll takes a text that starts with ! for one that must not be there.
func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if text, unwanted := strings.CutPrefix(want, "!"); strings.Contains(got, text) == unwanted {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

// table writes 120 records for 12 users. Each is made from its number, its user's and a day.
func table(header string, row func(i, user int, day string) string) string {
	lines := []string{header}
	for i := range 120 {
		lines = append(lines, row(i, i*7%12, fmt.Sprintf("2025-%02d-%02d", i/28+1, i%28+1)))
	}
	return strings.Join(lines, "\n")
}

func pick(i int, choices ...string) string { return choices[i%len(choices)] }

func TestDraftsFindRolesInTheValues(t *testing.T) {
	for name, c := range map[string]struct {
		sample string
		wanted []string
	}{
		"codes are not summed": {
			table("member,day,zip,store_no,year,f7", func(i, user int, day string) string {
				return fmt.Sprintf("m%d,%s,%d,%d,2025,%d", user, day, 10000+i*37, i%9, 500+i)
			}),
			[]string{"user: member", "features: [recency, events]", "!op: sum"},
		},
		"a total on every line counts once": {
			table("ref,email,date,sku,order_total,qty", func(i, _ int, _ string) string {
				return fmt.Sprintf("R%d,u%d@x.org,2025-01-%02d,s%d,%d.5,%d", i/3, i/3%12, i/6+1, i%3, i/3, i%4+1)
			}),
			[]string{"user: email", "id: ref", "counts once", "40 used", "80 replaced", "!of: qty", "!by: sku"},
		},
		"overlapping exports": {
			table("booking_id,guest,booked,revenue", func(i, _ int, _ string) string {
				return fmt.Sprintf("%d,g%d,2025-01-%02d,%d", 100+i%100, i%100%12, i%100%28+1, i%100)
			}),
			[]string{"id: booking_id", "20 records have the booking_id of an earlier one", "100 used"},
		},
		"flags, currencies and guests": {
			table("customer,created,amount,currency,is_test", func(i, user int, day string) string {
				who := pick(i/7, fmt.Sprint("c", user), fmt.Sprint("c", user), "Guest")
				return fmt.Sprintf("%s,%s,%d.25,%s,%s", who, day, i, pick(i, "EUR", "eur", "USD"), pick(i, "0", "0", "0", "0", "1"))
			}),
			[]string{"missing: [Guest], optional: true", `where: is_test != true and lower(currency ?? "eur") == "eur"`,
				" 0 rejected"},
		},
		"a view has a price but is no purchase": {
			table("event_time,event_type,price,user_id", func(i, user int, day string) string {
				return fmt.Sprintf("%s,%s,%d.99,%d", day, pick(i, "view", "view", "cart", "view", "purchase"), i, user)
			}),
			[]string{`where: event_type in ["purchase"]`, "24 used"},
		},
		"a rate plan and an experiment void nothing": {
			table("guest,booked,amount,rate_plan,arm,payment", func(i, user int, day string) string {
				return fmt.Sprintf("g%d,%s,%d.5,%s,%s,%s", user, day, i, pick(i, "Free cancellation", "Saver"),
					pick(i, "control", "test", "test"), pick(i, "paid", "paid", "paid", "paid", "failed"))
			}),
			[]string{`where: payment not in ["failed"] fields:`, "96 used"},
		},
		"a draft invoice is no sale": {
			table("customer,date,total,status", func(i, user int, day string) string {
				return fmt.Sprintf("c%d,%s,%d.5,%s", user, day, i, pick(i, "Paid", "Paid", "Paid", "Draft"))
			}),
			[]string{`where: status not in ["Draft"]`, "90 used"},
		},
		"calls between telephone numbers, with charges below zero": {
			table("To,From,StartTime,Price", func(i, user int, day string) string {
				return fmt.Sprintf("+121255501%02d,+141555501%02d,%s,-0.%03d", i%40, user, day, i+1)
			}),
			[]string{"user: From", "spend: {op: sum, of: -price}", "its sign is turned", "120 used"},
		},
		"a price that is already for the quantity": {
			table("buyer,date,item_price,quantity", func(i, user int, day string) string {
				return fmt.Sprintf("b%d,%s,%.2f,%d", user, day, float64(i%3+1)*(9.99+float64(i%5)), i%3+1)
			}),
			[]string{"spend: {op: sum, of: item_price}", "!CHECK:"},
		},
		"a German spreadsheet": {
			table("Kundennr;Datum;Menge;Einzelpreis;PLZ", func(i, user int, _ string) string {
				return fmt.Sprintf("%d;%02d.04.2025;%d;1.0%02d,50 €;0%d", 700+user, i%30+1, i%4+1, i%100, 1000+user)
			}),
			[]string{"user: Kundennr", "layout: DD.MM.YYYY", `decimal: ","`, "of: menge * einzelpreis", "120 used"},
		},
		"money only in a list": {
			table("", func(i, user int, day string) string {
				return fmt.Sprintf(`{"id": "o%d", "user": {"id": %d}, "at": %q, "items": [{"id": 1, "unit_price": %d, "qty": 2}]}`,
					i, user, day, i+1)
			}),
			[]string{"each: items", `user: $.user.id`, "of: items_qty * items_unit_price", "op: distinct, of: id", "120 used"},
		},
		"an open order of day and month": {"customer,day\nana,03/04/2026\n",
			[]string{"`layout: DD/MM/YYYY` or", "ambiguous"}},
		"names that YAML would misread": {
			"Customer #;when?;Total (€);in;a: b\n007;25/12/2025;1,5;web;x\n007;03/04/2026;2;;y\n",
			[]string{"name: my-orders", "2026-04-03T00:00:00Z", "2 used"},
		},
	} {
		t.Run(name, func(t *testing.T) { wantAll(t, drafted(t, write(t, c.sample)), c.wanted...) })
	}
}

func TestDraftsOfTheExamples(t *testing.T) {
	wantAll(t, drafted(t, "../../examples/debezium/changes.jsonl"),
		"envelope: debezium", "id: id", "user: guest_id", "(removal)", "revenue 420 199.99", "Set `scale`")
	wantAll(t, drafted(t, "../../examples/goflow2/flows.jsonl"),
		"user: src_addr", "features: [recency, events, total_bytes]", "!of: dst_port", "!of: sampling_rate")
}

func TestDraftsOfPublicData(t *testing.T) {
	for name, wanted := range map[string][]string{
		"cdnow.txt":                  {"features: [recency, orders, spend]", "of: dollar_value", "69659 used", "!CHECK:"},
		"copenhagen/calls.csv":       {"user: caller", `missing: ["-1"]`, "state the real start", "3600 used"},
		"movietweetings/ratings.dat": {"user: column1", "time: column4", "features: [recency, events]", "100000 used"},
		"hotel_bookings.csv.zip":     {"Is agent the user?", `not in ["Canceled", "No-Show"]`, "amounts: adr", "!spend"},
	} {
		wantAll(t, drafted(t, testenv.Data(t, name)), wanted...)
	}
}

func TestADraftNeedsAUser(t *testing.T) {
	path := write(t, "who,day\nana,2026-04-03\n")
	_, err := draft.FromFile(path, draft.Options{})
	if noRole, ok := errors.AsType[*draft.NoRoleError](err); !ok || noRole.Role != "user" {
		t.Errorf("got %v", err)
	}
	if d, err := draft.FromFile(path, draft.Options{User: "who"}); err != nil || !strings.Contains(d.YAML, "user: who") {
		t.Errorf("got %s, %v", d.YAML, err)
	}
}

// FuzzDraft checks that whatever a file holds, its draft is a valid spec.
func FuzzDraft(f *testing.F) {
	f.Add("user,time,amount,status,order_id\na,2026-01-01,$5,failed,1\nb,2026-01-02,7,ok,1\n")
	f.Add(`{"user": "a", "ts": 1767225600, "items": [{"price": 3, "qty": 2}], "p": [{"key": "ms", "value": 1}]}`)
	f.Fuzz(func(t *testing.T, content string) {
		if d, err := draft.FromFile(write(t, content), draft.Options{}); err == nil {
			compile(t, d)
		}
	})
}
