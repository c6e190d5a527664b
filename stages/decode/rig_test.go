package decode_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/formula"
)

var latest = time.Date(2026, 6, 2, 0, 0, 0, 0, time.UTC).UnixMicro()

// compile compiles the body of a source. Each of files is a name and then its text.
func compile(body string, files ...string) (*decode.Source, error) {
	text := "name: test\nsources:\n  events:\n    " + strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n    ") +
		"\nfeatures: {n: {op: count}}\n"
	s, err := spec.Parse("test.yaml", []byte(text), func(name string) ([]byte, error) {
		for i := 0; i < len(files); i += 2 {
			if files[i] == name {
				return []byte(files[i+1]), nil
			}
		}
		return os.ReadFile(name)
	})
	if err != nil {
		return nil, err
	}
	return decode.Compile(s, s.Sources[0])
}

func decoder(t testing.TB, body string, files ...string) *decode.Decoder {
	t.Helper()
	source, err := compile(body, files...)
	if err != nil {
		t.Fatal(err)
	}
	return source.NewDecoder()
}

// show writes an outcome as one line: the fields that are present, or the error.
func show(d *decode.Decoder, r *decode.Record, err error) string {
	switch {
	case errors.Is(err, decode.ErrFiltered):
		return "filtered"
	case errors.Is(err, decode.ErrSkipped):
		return "skipped"
	case err != nil && !errors.As(err, new(*decode.Reject)):
		return "retry: " + err.Error()
	case err != nil:
		return err.Error()
	case r.Removed:
		return fmt.Sprintf("removed %s of %s", r.ID, r.User)
	}
	var parts []string
	for i, variable := range d.Source().Variables() {
		switch v := r.Env.Values[i]; {
		case variable.Type == formula.Text && len(v.Text) > 0:
			parts = append(parts, variable.Name+"="+string(v.Text))
		case variable.Type == formula.Text || math.IsNaN(v.Number):
		case variable.Type == formula.Time:
			parts = append(parts, variable.Name+"="+time.UnixMicro(int64(v.Number)).UTC().Format(time.RFC3339Nano))
		default:
			parts = append(parts, fmt.Sprintf("%s=%v", variable.Name, v.Number))
		}
	}
	return strings.Join(parts, " ")
}

// events shows all that a message gives.
func events(d *decode.Decoder, m decode.Message) string {
	records, err := d.Decode(&m, latest)
	if err != nil {
		return show(d, nil, err)
	}
	shown := make([]string, len(records))
	for i := range records {
		shown[i] = show(d, &records[i], nil)
	}
	return strings.ReplaceAll(strings.Join(shown, " + "), decode.ListSeparator, "¦")
}

func outcome(d *decode.Decoder, value []byte) string { return events(d, decode.Message{Value: value}) }

func headers(name string, value []byte) func(string) []byte {
	return func(asked string) []byte { return map[string][]byte{name: value}[asked] }
}

// fits compares an outcome with a wanted one, in which … stands for anything.
func fits(got, want string) bool {
	parts := strings.Split(want, "…")
	rest, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		_, after, found := strings.Cut(rest, part)
		rest, ok = after, ok && found
	}
	return ok && (rest == "" || strings.HasSuffix(want, "…"))
}

func want(t *testing.T, d *decode.Decoder, message []byte, wanted string) {
	t.Helper()
	if got := outcome(d, message); !fits(got, wanted) {
		t.Errorf("%.200q\n got %.400s\nwant %s", message, got, wanted)
	}
}

// transcript runs lines of the form `message => outcome` through one decoder.
func transcript(t *testing.T, d *decode.Decoder, script string) {
	t.Helper()
	script = strings.ReplaceAll(script, "\n\t\t\t=>", " =>") // a long line goes on below
	for line := range strings.Lines(strings.TrimSpace(script)) {
		message, wanted, _ := strings.Cut(line, "=>")
		want(t, d, []byte(strings.TrimSpace(message)), strings.TrimSpace(wanted))
	}
}
