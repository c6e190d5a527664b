// Package results writes the files of `segment` and `export`. They are streamed to a hidden
// directory and moved into place together, so a run that fails leaves nothing half written.
package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files that are JSON in every format.
const (
	ReportFile  = "report.json"
	ModelFile   = "model.json"
	ChangesFile = "changes.jsonl"
	LineageFile = "lineage.jsonl"
)

// Directory is a set of result files in the making. It is not safe for concurrent use.
type Directory struct {
	path, staging string
	created       bool
	format        Format
	files         []*os.File
	tables        []table
}

// Create starts a set of files for the directory at path, which it makes if need be.
// Defer Discard, and call Commit once all is written.
func Create(path string, format Format) (*Directory, error) {
	_, err := os.Stat(path)
	d := &Directory{path: path, format: format, created: errors.Is(err, fs.ErrNotExist)}
	err = os.MkdirAll(path, 0o777)
	if err == nil {
		d.staging, err = os.MkdirTemp(path, ".partial-")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write results to %s: %w; choose another directory", path, errors.Unwrap(err))
	}
	return d, nil
}

// File adds a file. The Directory closes it.
func (d *Directory) File(name string) (*os.File, error) {
	file, err := os.Create(filepath.Join(d.staging, name))
	if err == nil {
		d.files = append(d.files, file)
	}
	return file, err
}

// JSON adds a file that holds one value.
func (d *Directory) JSON(name string, value any) error {
	file, err := d.File(name)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return encoder.Encode(value)
}

// Commit moves the files into place and returns their paths. They replace any of the same names,
// unless that is one of the run's inputs.
func (d *Directory) Commit(inputs ...string) ([]string, error) {
	var err error
	for _, t := range d.tables {
		err = cmp.Or(err, t.finish())
	}
	var paths []string
	for _, file := range d.files {
		path := filepath.Join(d.path, filepath.Base(file.Name()))
		paths = append(paths, path)
		err = cmp.Or(err, file.Close(), replaceable(path, inputs))
	}
	if err != nil {
		return nil, err
	}
	for i, file := range d.files {
		if err := os.Rename(file.Name(), paths[i]); err != nil {
			return nil, err
		}
	}
	d.created = false
	return paths, os.Remove(d.staging)
}

func replaceable(path string, inputs []string) error {
	existing, _ := os.Stat(path)
	if existing != nil && existing.IsDir() {
		return fmt.Errorf("%s is a directory; move it or write the results elsewhere", path)
	}
	for _, input := range inputs {
		info, err := os.Stat(input)
		if err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("the results would replace the input %s; choose another directory for them", input)
		}
	}
	return nil
}

// Discard removes whatever was not committed.
func (d *Directory) Discard() {
	for _, file := range d.files {
		_ = file.Close()
	}
	_ = os.RemoveAll(d.staging)
	if d.created {
		_ = os.Remove(d.path)
	}
}
