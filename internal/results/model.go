package results

import (
	"encoding/json"
	"fmt"
	"os"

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
