// Package results writes the files of `segment` and `export`. They are streamed out of
// sight and moved into place together, so a run that fails leaves nothing half written.
package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
	path           string
	created        bool
	format         Format
	files, scratch []*staged
	tables         []table
}

// Create starts a set of files for the directory at path, which it makes if need be.
// Defer Discard, and call Commit once all is written.
func Create(path string, format Format) (*Directory, error) {
	_, err := os.Stat(path)
	d := &Directory{path: path, format: format, created: errors.Is(err, fs.ErrNotExist)}
	err = os.MkdirAll(path, 0o777)
	if err == nil {
		_, err = d.Scratch() // fails now, and not after the work, if the directory cannot be written to
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write results to %s: %w; choose another directory", path, errors.Unwrap(err))
	}
	return d, nil
}

// File adds a file. The Directory closes it.
func (d *Directory) File(name string) (*os.File, error) {
	return d.add(&d.files, name)
}

// Scratch returns a file for the run's own use, which lasts until Commit or Discard.
func (d *Directory) Scratch() (*os.File, error) { return d.add(&d.scratch, "scratch") }

func (d *Directory) add(list *[]*staged, name string) (*os.File, error) {
	file, err := stage(filepath.Join(d.path, name))
	if err != nil {
		return nil, err
	}
	*list = append(*list, file)
	return file.File, nil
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
		paths = append(paths, file.path)
		err = cmp.Or(err, file.finish(), replaceable(file.path, inputs))
	}
	if err != nil {
		return nil, err
	}
	for _, file := range d.files {
		if err := os.Rename(file.hidden, file.path); err != nil {
			return nil, err
		}
	}
	d.created = false
	d.Discard()
	return paths, nil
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
	for _, file := range slices.Concat(d.files, d.scratch) {
		file.discard()
	}
	if d.created {
		_ = os.Remove(d.path)
	}
}
