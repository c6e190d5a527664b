package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Origin remembers where a part of the spec was written, for error messages.
type Origin struct {
	File  string
	Line  int
	Lines map[string]int
	// Files holds the file of each key in Lines, as `extends` mixes several.
	Files map[string]string
}

// Errorf returns an error that names the file and the line of key, or of the part itself if key is absent.
func (o Origin) Errorf(key, format string, args ...any) error {
	file, line := o.File, o.Line
	if o.Lines[key] > 0 {
		line = o.Lines[key]
	}
	if o.Files[key] != "" {
		file = o.Files[key]
	}
	if file == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", file, line, fmt.Errorf(format, args...))
}

// at returns the origin of one key.
func (o Origin) at(key string) Origin {
	if o.Lines[key] == 0 {
		return Origin{File: o.File, Line: o.Line}
	}
	return Origin{File: o.Files[key], Line: o.Lines[key]}
}

// Nearest returns the valid name that is fewest edits from name, or "" if there are none.
func Nearest(name string, valid []string) string {
	nearest, _ := nearestName(name, valid)
	return nearest
}

func nearestName(name string, valid []string) (nearest string, edits int) {
	const compared = 100 // bounds the quadratic cost
	name = strings.ToLower(name[:min(len(name), compared)])
	for _, candidate := range valid {
		n := levenshtein.ComputeDistance(name, strings.ToLower(candidate[:min(len(candidate), compared)]))
		if n == 2 &&
			slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(candidate)))) {
			n = 1 // two letters swapped are one slip
		}
		if nearest == "" || n < edits {
			nearest, edits = candidate, n
		}
	}
	return nearest, edits
}

// Resembles reports whether other is name with a slip or two, or with something added.
func Resembles(name, other string) bool {
	_, edits := nearestName(name, []string{other})
	return edits <= max(1, len(name)/4) || len(name) > 3 && strings.Contains(other, name)
}

// Hint ends a message about an unknown name with the nearest valid one, and with the others unless it is a near miss.
func Hint(name string, valid []string) string {
	const listed = 20
	nearest, edits := nearestName(name, valid)
	if nearest == "" {
		return ""
	}
	hint := fmt.Sprintf("; did you mean %q?", nearest)
	if edits <= max(1, len(name)/3) || len(valid) == 1 || len(valid) > listed {
		return hint
	}
	return hint + " The choices are " + strings.Join(valid, ", ")
}
