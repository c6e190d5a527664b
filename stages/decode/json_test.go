package decode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"shoal/stages/decode"
)

// FuzzJSON checks the scanner against encoding/json, on what is valid and on what each path holds.
// It decodes two documents in a row, as the scanner remembers the shape of the one before.
func FuzzJSON(f *testing.F) {
	seeds := []string{
		`{"a":"x","b":{"c":1.5e3,"d":[true,"y"]}}`, `{ "a" : "\u00e9\ud83d\ude00\ud83d\n\/" , "z":[{},[],null,-0.1] }`,
		`{"\u0061":false,"a":null}`,
		`{"b":{"c":1},"b":{"d":[0,2]}}`, `{"a":"0123456789abcdéf\"","b":7}`, `{"a":01}`, `{"a":1,}`, `{,"a":1}`,
		`{"a":"\x"}`, `{"a":1.}`, `{"a":"x""b":1}`, `[1]`, ` null `, "{\"a\":\"\t\"}",
	}
	for _, seed := range seeds {
		f.Add([]byte(seeds[0]), []byte(seed))
	}
	source, err := compile(`
user: {value: u}
time: {value: "2026-01-01"}
fields:
  a: {type: text, optional: true}
  c: {type: text, optional: true, from: b.c}
  d: {type: text, optional: true, from: b.d.1}`)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := source.NewDecoder()
		agreeWithStandard(t, d, first)
		agreeWithStandard(t, d, second)
	})
}

func agreeWithStandard(t *testing.T, d *decode.Decoder, data []byte) {
	records, err := d.JSON(data, latest)
	cause := ""
	if reject, ok := errors.AsType[*decode.Reject](err); ok {
		cause = reject.Cause
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var document any
	standard := json.NewDecoder(bytes.NewReader(data))
	standard.UseNumber()
	valid := json.Valid(data) && standard.Decode(&document) == nil
	object, isObject := document.(map[string]any)
	switch {
	case cause == decode.TooLarge && len(data) > decode.MaxDepth:
		return
	case valid && document == nil || len(bytes.Trim(data, " \t\r\n")) == 0:
		if !errors.Is(err, decode.ErrSkipped) {
			t.Fatalf("%q: got %v, want it skipped", data, err)
		}
		return
	case (cause == decode.Malformed) == (valid && isObject):
		t.Fatalf("%q: got %v, but encoding/json says valid=%v", data, err, valid)
	case cause == decode.Malformed || !utf8.Valid(data) || object["b.c"] != nil || object["b.d.1"] != nil ||
		bytes.Count(data, []byte(`"b.`)) > 0:
		return // we reject what it would mend, and also read a path as one key
	}
	var wanted []string
	for _, path := range []string{"a", "b.c", "b.d.1"} {
		text, single := follow(document, path)
		if !single {
			if cause != decode.BadValue {
				t.Fatalf("%q: got %v, but %s is nested", data, err, path)
			}
			return
		}
		wanted = append(wanted, text)
	}
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	for i, text := range wanted {
		if got := string(records[0].Env.Values[i].Text); got != text {
			t.Fatalf("%q: field %d is %q, want %q", data, i, got, text)
		}
	}
}

func follow(value any, path string) (text string, single bool) {
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[step]
		if step == "1" && len(list) > 1 {
			value = list[1]
		}
	}
	switch v := value.(type) {
	case nil:
		return "", true
	case string:
		return v, true
	case json.Number, bool:
		written, _ := json.Marshal(v)
		return string(written), true
	}
	return "", false
}
