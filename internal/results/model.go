package results

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"shoal/stages/assign"
)

// ReadModel reads a model.json.
func ReadModel(path string) (*assign.Set, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	set := &assign.Set{}
	err = json.Unmarshal(text, set)
	if err == nil {
		err = set.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a model.json: %w", path, err)
	}
	return set, nil
}

// ReplaceModel writes over a model.json, which stays whole if that fails.
func ReplaceModel(path string, set *assign.Set) error {
	out, err := Create(filepath.Dir(path), CSV)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := out.JSON(filepath.Base(path), set); err != nil {
		return err
	}
	_, err = out.Commit()
	return err
}
