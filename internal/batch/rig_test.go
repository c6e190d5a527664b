package batch

import (
	"os"
	"path/filepath"
	"testing"

	"shoal/internal/files"
	"shoal/internal/generate"
	"shoal/internal/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// generated writes a history to a file for each topic, and returns the preset's job on them.
func generated(t *testing.T, preset string, o generate.Options) (Job, *generate.Generator) {
	t.Helper()
	g, s := must(generate.New(preset, o)), must(spec.Preset(preset))
	lines := map[string][]byte{}
	for range g.Len() {
		e := g.Next()
		lines[e.Topic] = append(append(lines[e.Topic], e.Value...), '\n')
	}
	var paths []string
	for _, source := range s.Sources {
		paths = append(paths, writeFile(t, source.Topic+".jsonl", lines[source.Topic]))
	}
	return jobOn(s, paths...), g
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func jobOn(s *spec.Spec, paths ...string) Job {
	return Job{Job: files.Job{Spec: s, Inputs: must(files.Resolve(s, paths))}}
}
