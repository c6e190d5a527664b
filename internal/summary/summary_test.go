package summary_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"shoal/internal/batch"
	"shoal/internal/files"
	"shoal/internal/generate"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/stages/describe"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// summarise segments a preset's generated events, after editing them.
func summarise(t *testing.T, preset string, edit *strings.Replacer) string {
	t.Helper()
	s, dir := must(spec.Preset(preset)), t.TempDir()
	events := must(generate.New(preset, generate.Options{Seed: 1, Users: 200, Events: 8000}))
	lines := map[string][]byte{}
	for range events.Len() {
		e := events.Next()
		lines[e.Topic] = append(append(lines[e.Topic], e.Value...), '\n')
	}
	var args []string
	for _, source := range s.Sources {
		path := filepath.Join(dir, source.Name+".jsonl")
		if err := os.WriteFile(path, []byte(edit.Replace(string(lines[source.Topic]))), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, source.Name+"="+path)
	}
	out := must(results.Create(filepath.Join(dir, "out"), results.CSV))
	defer out.Discard()
	run := must(batch.Events(t.Context(), batch.Job{Job: files.Job{Spec: s, Inputs: must(files.Resolve(s, args))}}))
	var text strings.Builder
	if err := summary.Write(&text, must(run.Write(t.Context(), out))); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEachPresetShowsItsOwnFindings(t *testing.T) {
	criteria := []string{"understandable", "homogeneous", "independent", "stable", "actionable"}
	for preset, want := range map[string][]string{
		"video":   append([]string{"videos: ", "genres: ", "elbow curve"}, criteria...),
		"hotel":   append([]string{"of total_revenue", "clipped", "HIGH ", "value × premium"}, criteria...),
		"telecom": append([]string{" plan prepaid: ", "PCA", "left out", "smaller", "Offers: ", " ← "}, criteria...),
		"ott":     append([]string{"held-out macro F", "recall "}, criteria...),
		"ads":     {"have neighbours", "(the default)", "the ad's mean", "the show's mean"},
	} {
		text := summarise(t, preset, strings.NewReplacer())
		for _, phrase := range want {
			if !strings.Contains(text, phrase) {
				t.Errorf("%s lacks %q:\n%s", preset, phrase, text)
			}
		}
		for _, phrase := range []string{"NaN", "%!", "n/a"} {
			if strings.Contains(text, phrase) {
				t.Errorf("%s has %q:\n%s", preset, phrase, text)
			}
		}
	}
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	const hostile = `\u001b[2J\r\n\u009b\u202e%s`
	for preset, field := range map[string]string{"video": `"title":"`, "ads": `"show":"`} {
		text := summarise(t, preset, strings.NewReplacer(field, field+hostile))
		if !strings.Contains(text, `\x1b[2J\r\n\u009b\u202e%s`) || strings.ContainsAny(text, "\x1b\r\u009b\u202e") {
			t.Errorf("%s: %q", preset, text)
		}
	}
}

func TestSegmentationWithNoModelSaysWhy(t *testing.T) {
	var text strings.Builder
	r := &describe.Report{Name: "shop", Users: 1234, Sample: 1000, Notes: []string{"value: waiting"}}
	r.Segmentations = []*describe.Segmentation{{Name: "value", Method: "kmeans"}}
	want := "shop: 1,234 users, described from a sample of 1,000\n\nvalue (kmeans): no model\n\nNote: value: waiting\n"
	if err := summary.Write(&text, r); err != nil || text.String() != want {
		t.Errorf("got %q, %v", text.String(), err)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"Fantômas 東京", "a\tb\x00\x7f", "\xff\x9b", "\u2028\u2066"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		safe := summary.Text(text)
		steers := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, steers) {
			t.Errorf("%q became %q", text, safe)
		}
		if safe != text && utf8.ValidString(text) &&
			!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("harmless %q became %q", text, safe)
		}
	})
}
