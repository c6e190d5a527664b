package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"shoal/stages/decode"
)

const bare = "user: u\ntime: t\n"

func TestUserIDsKeepEveryDigit(t *testing.T) {
	transcript(t, decoder(t, "user: {from: u, missing: [masked, '/\\*|^[xX]{3,}$/']}\ntime: t"), `
		{"u": 1780921717355446272, "t": "2026-01-01"} => u=1780921717355446272 …
		{"u": 1780921717355446273, "t": "2026-01-01"} => u=1780921717355446273 …
		{"u": "007", "t": "2026-01-01"}               => u=007 …
		{"u": 42, "t": "2026-01-01"}                  => u=42 …
		{"u": "42", "t": "2026-01-01"}                => u=42 …
		{"u": "Jos\u00e9", "t": "2026-01-01"}         => u=José …
		{"u": "NA", "t": "2026-01-01"}                => u=NA …
		{"u": "Xxavier", "t": "2026-01-01"}           => u=Xxavier …
		{"u": "1.78092E+18", "t": "2026-01-01"}       => bad_value: …spreadsheet…
		{"u": {"id": 1}, "t": "2026-01-01"}           => bad_value: …object…
		{"u": "NULL", "t": "2026-01-01"}              => no_user: …
		{"u": "  ", "t": "2026-01-01"}                => no_user: …
		{"u": "MASKED", "t": "2026-01-01"}            => no_user: …
		{"u": "jo***@x.com", "t": "2026-01-01"}       => no_user: …
		{"u": "XXXXXX", "t": "2026-01-01"}            => no_user: …`)
	transcript(t, decoder(t, "user: {from: u, optional: true}\ntime: t"), `{"u": null, "t": "2026-01-01"} => filtered`)
}

func TestBadRecordsAreRejectedAndTheNextIsRead(t *testing.T) {
	d := decoder(t, bare+"fields: {n: number}")
	transcript(t, d, `
		hello                                      => malformed: not valid JSON at byte 1…
		{"u": "a", "t": "2026-01-01", "n": 1       => malformed: the JSON is cut off…
		{"u": "a", "t": "2026-01-01", "n": 1} x    => malformed: …
		[{"u": "a"}]                               => malformed: a record must be a JSON object…
		{"t": "2026-01-01"}                        => no_user: …
		{"u": "a", "t": "2026-01-01"}              => missing_field: n …
		{"u": "a", "t": "2026-01-01", "n": "NaN"}  => bad_value: n is "NaN", not a finite number
		{"u": "a", "t": "2026-01-01", "n": 1e999}  => bad_value: …
		{"u": "a", "t": "2026-01-01", "n": "0x10"} => bad_value: …
		{"u": "a", "t": "2026-01-01", "n": true}   => bad_value: …
		{"u": "a", "t": "2026-01-01", "n": "1,5"}  => bad_value: …decimal…
		{"u": "a", "t": "2026-01-01", "n": -1.5e1} => n=-15 u=a t=2026-01-01T00:00:00Z
		null                                       => skipped
		                                           => skipped`)
	want(t, d, nil, "skipped")
	want(t, d, []byte("{\"u\": \"Jos\xe9\", \"t\": 1, \"n\": 1}"), "bad_value: …not UTF-8…")
}

func TestTimesOverADayAheadAreRejected(t *testing.T) {
	transcript(t, decoder(t, bare), `
		{"u": "a", "t": "2026-06-01T02:00:00Z"} => u=a t=2026-06-01T02:00:00Z
		{"u": "a", "t": "2099-01-01"}           => future_time: …
		{"u": "a", "t": "0001-01-01T00:00:00Z"} => bad_time: …before 1900`)
}

func TestSpellingsOfOneInstant(t *testing.T) {
	d := decoder(t, bare)
	for _, spelling := range []string{
		`"2026-03-01T00:00:00Z"`, `"2026-03-01T05:30:00+05:30"`, `"2026-02-28T19:00:00.000-0500"`,
		`"2026-03-01 00:00:00"`, `"2026-03-01"`,
		`20260301`, `"20260301"`, `1772323200`, `"1772323200"`, `1772323200.0`, `1772323200000`, `1772323200000000`,
		`1772323200000000121`,
	} {
		want(t, d, fmt.Appendf(nil, `{"u": "a", "t": %s}`, spelling), "u=a t=2026-03-01T00:00:00Z")
	}
	transcript(t, d, `
		{"u": "a", "t": 1767324720787460121} => u=a t=2026-01-02T03:32:00.78746Z
		{"u": "a", "t": "03/04/2026"}        => bad_time: …layout: DD/MM/YYYY…layout: MM/DD/YYYY…
		{"u": "a", "t": "2026-02-30"}        => bad_time: …`)
}

func TestStatedTimes(t *testing.T) {
	transcript(t, decoder(t, "user: u\ntime: {from: t, layout: DD/MM/YYYY}"), `
		{"u": "a", "t": "03/04/2026"} => t=2026-04-03T00:00:00Z u=a
		{"u": "a", "t": "04/13/2026"} => bad_time: …layout…`)
	transcript(t, decoder(t, "user: u\ntime: {from: t, since: 2014-01-01}"),
		`{"u": "a", "t": 184} => t=2014-01-01T00:03:04Z u=a`)
	transcript(t, decoder(t, "user: u\ntime: add_days(date(y, m, d), -lead)\nfields: {y: number, m: text, d: number, "+
		"lead: number}"), `
		{"u": "a", "y": 2015, "m": "July", "d": 3, "lead": 4} => … time=2015-06-29T00:00:00Z
		{"u": "a", "y": 2015, "m": "Julio", "d": 3, "lead": 4} => bad_time: …`)
}

func TestNumbersInTextAndListedValues(t *testing.T) {
	transcript(t, decoder(t, bare+"fields: {n: number, service: {values: [voice, sms]}}"), `
		{"u": "a", "t": 1, "n": "12.50", "service": "Voice"}   => n=12.5 service=voice …
		{"u": "a", "t": 1, "n": " 3 ", "service": " VOICE "}   => n=3 service=voice …
		{"u": "a", "t": 1, "n": 3, "service": "fax"}           => unlisted_value: service is "fax", not one of voice, sms`)
	transcript(t, decoder(t, bare+"decimal: ','\nfields: {n: number}"), `
		{"u": "a", "t": 1, "n": "1.234,5"} => n=1234.5 …
		{"u": "a", "t": 1, "n": 1.234}     => n=1.234 …
		{"u": "a", "t": 1, "n": "12.5"}    => bad_value: …`)
}

func TestFieldOptions(t *testing.T) {
	d := decoder(t, `
user: customer.id
time: t
fields:
  twice: {expr: net * 2}
  net: {expr: amount * 0.5}
  amount: {type: number, default: 10}
  side: {value: out}
  first: {type: text, from: "items[0].sku", optional: true}
  gift: {type: bool, optional: true}
  tags: {split: "|", optional: true}
  film: {type: text, optional: true}
  genre: {from: film, default: other,
    lookup: {file: films.dat, delimiter: "::", columns: [id, title, genre], value: genre}}`,
		"films.dat", "007::\"Heat\" (1995)::Crime|Drama\n")
	transcript(t, d, `
		{"customer": {"id": 5}, "t": 1} => twice=10 net=5 amount=10 side=out genre=other user=5 …
		{"customer.id": 5, "t": 1, "amount": "NULL", "gift": "Yes", "film": "007"}
			=> …amount=10 side=out gift=1 film=007 genre=Crime|Drama user=5 …
		{"customer": {"id": 5}, "t": 1, "items": [{"sku": "x"}, {"sku": "y"}], "tags": ["a", 2, null, "c"]}
			=> … first=x tags=a|2|c …
		{"customer": {"id": 5}, "t": 1, "customer": {}} => no_user: …`)
}

func TestWhereIsTestedBeforeOtherFields(t *testing.T) {
	const fields = "fields: {status: text, price: number}\nwhere: status != 'cancelled'\n"
	transcript(t, decoder(t, bare+fields), `
		{"status": "cancelled"}                     => filtered
		{"state": "ok", "u": 1, "t": 1, "price": 1} => missing_field: status …`)
	d := decoder(t, bare+fields+"id: {from: booking, optional: true}\nupdated: changed")
	transcript(t, d, `
		{"status": "cancelled", "u": "a", "booking": 7, "changed": 5} => removed 7 of a
		{"status": "cancelled", "u": "a", "changed": 5}               => filtered
		{"status": "cancelled", "booking": 7, "changed": 5}           => no_user: …`)
	r, err := d.Message([]byte(`{"status": "ok", "price": 1, "u": "a", "t": 2, "booking": 7, "changed": 5}`), latest)
	if err != nil || string(r.ID) != "7" || r.Updated != 5e6 || r.Time != 2e6 || r.Removed {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestCSVOnATopic(t *testing.T) {
	transcript(t, decoder(t, bare+"format: csv\ncolumns: [u, note, t]\nfields: {note: text}"), `
		007,"a, ""b""",2026-01-01 => note=a, "b" u=007 t=2026-01-01T00:00:00Z
		u,note,t                  => skipped
		007,x                     => malformed: the row has 2 cells…
		007,"x,2026-01-01         => malformed: …never closed`)
	want(t, decoder(t, bare+"format: csv"), []byte("a,1"), "retry: …columns…")
}

func TestLimits(t *testing.T) {
	d := decoder(t, bare+"fields: {note: {type: text, optional: true}}")
	record := func(user, rest string) []byte { return fmt.Appendf(nil, `{"u": "%s", "t": 1, %s}`, user, rest) }
	nested := func(depth int) string { return `"x": ` + strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	want(t, d, record(strings.Repeat("a", decode.MaxIDBytes), nested(decode.MaxDepth-1)), "u=aaa…")
	want(t, d, record(strings.Repeat("a", decode.MaxIDBytes+1), `"x": 1`), "too_large: …")
	want(t, d, record("a", nested(decode.MaxDepth)), "too_large: …nested…")
	want(t, d, record("a", `"note": "`+strings.Repeat("a", decode.MaxTextBytes+1)+`"`), "too_large: note …")
	want(t, d, record("a", `"x": "`+strings.Repeat("a", decode.MaxRecordBytes)+`"`), "too_large: …1 MiB")
}

func TestMistakesInASourceNameTheirLine(t *testing.T) {
	for body, wanted := range map[string]string{
		"fields:\n  amount: number\n  net: {expr: amuont * 2}": `test.yaml:8: field "net": unknown name "amuont"; ` +
			`did you mean "amount"?`,
		"fields:\n  a: {expr: b}\n  b: {expr: a}":     `test.yaml:7: field "a" is computed from itself…`,
		"fields:\n  a: {type: number, default: lots}": `test.yaml:7: the default does not fit…`,
		"fields:\n  a: {layout: soon}":                `test.yaml:7: layout "soon"…`,
		"fields:\n  a: {type: bool, expr: 1 + 1}": `test.yaml:7: field "a" is bool, ` +
			`but its expression gives number`,
		"where: 1 + 1":   `test.yaml:6: where: …not a condition`,
		"missing: [/(/]": `…missing closing )…`,
	} {
		if _, err := compile(bare + body); err == nil || !fits(err.Error(), wanted) {
			t.Errorf("%s\n got %v\nwant %s", body, err, wanted)
		}
	}
}
