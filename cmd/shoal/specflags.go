package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/spec"
)

// specFlags are the flags that choose a command's spec.
type specFlags struct {
	files, presets, maps []string
}

func (f *specFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.files, "spec", nil, "the pipeline's spec, a YAML `FILE`")
	cmd.Flags().
		StringSliceVar(&f.presets, "preset", nil, "a built-in spec by `NAME`: "+strings.Join(spec.PresetNames(), ", "))
	cmd.Flags().StringSliceVar(&f.maps, "map", nil, "read a field, or user or time, from another column: `FIELD=COLUMN`")
}

func (f *specFlags) given() bool { return len(f.files)+len(f.presets) > 0 }

// load returns the one spec that the flags name.
func (f *specFlags) load() (*spec.Spec, error) {
	if len(f.files)+len(f.presets) != 1 {
		return nil, usagef("give one --spec FILE or --preset NAME (%s)", strings.Join(spec.PresetNames(), ", "))
	}
	specs, err := f.loadAll()
	if err != nil {
		return nil, err
	}
	return specs[0], nil
}

// loadAll returns every spec that the flags name, which may be none.
func (f *specFlags) loadAll() ([]*spec.Spec, error) {
	var specs []*spec.Spec
	for _, name := range f.presets {
		s, err := spec.Preset(name)
		if err != nil {
			return nil, usageError{err}
		}
		specs = append(specs, s)
	}
	for _, path := range f.files {
		text, err := readSpecFile(path)
		if err != nil {
			return nil, err
		}
		s, err := spec.Parse(path, text, readSpecFile)
		if err != nil {
			return nil, err
		}
		specs = append(specs, s)
	}
	names := map[string]bool{}
	for _, s := range specs {
		if names[s.Name] {
			return nil, usagef("two specs are named %q; each pipeline needs a name of its own", s.Name)
		}
		names[s.Name] = true
	}
	return specs, f.applyMaps(specs)
}

// applyMaps applies each --map to every spec that has its field.
func (f *specFlags) applyMaps(specs []*spec.Spec) error {
	for _, pair := range f.maps {
		field, column, ok := strings.Cut(pair, "=")
		if !ok {
			return usagef("--map takes FIELD=COLUMN, not %q", pair)
		}
		var failures []error
		for _, s := range specs {
			if err := s.Map(field, column); err != nil {
				failures = append(failures, err)
			}
		}
		if len(failures) > 0 && len(failures) == len(specs) {
			return usagef("--map %s: %w", pair, failures[0])
		}
	}
	return nil
}

// readSpecFile reads just enough of a file for the spec to see that it is too large.
func readSpecFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, spec.MaxInlinedBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return text, nil
}
