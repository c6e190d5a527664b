package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"shoal/internal/spec"
)

// Input is a file and the topic that it stands for.
type Input struct {
	Path  string
	Topic string
	// Sources are the indexes, in the spec, of all that read the topic.
	Sources []int
}

// Resolve reads arguments of the form FILE or SOURCE=FILE. A bare file feeds the source or
// topic that it is named after, or else the first source. The path - is standard input.
func Resolve(s *spec.Spec, args []string) ([]Input, error) {
	var inputs []Input
	for _, arg := range args {
		source, path, err := resolve(s, arg)
		if err != nil {
			return nil, err
		}
		input := Input{Path: path, Topic: source.Topic}
		for i, other := range s.Sources {
			if other.Topic == source.Topic {
				input.Sources = append(input.Sources, i)
			}
		}
		if slices.ContainsFunc(inputs, func(other Input) bool {
			return other.Topic == input.Topic && filepath.Clean(other.Path) == filepath.Clean(path)
		}) {
			return nil, fmt.Errorf("%s is given twice for topic %s, so its records would count twice; "+
				"one mention feeds every source on the topic", path, input.Topic)
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func resolve(s *spec.Spec, arg string) (*spec.Source, string, error) {
	named := func(name string) int {
		if i := slices.Index(s.SourceNames(), name); i >= 0 {
			return i
		}
		return slices.IndexFunc(s.Sources, func(source *spec.Source) bool { return source.Topic == name })
	}
	if name, path, ok := strings.Cut(arg, "="); ok {
		if i := named(name); i >= 0 {
			return s.Sources[i], path, nil
		}
		if _, err := os.Stat(arg); err != nil && !strings.Contains(name, "/") {
			return nil, "", fmt.Errorf("%s: the spec has no source %q%s", arg, name, spec.Hint(name, s.SourceNames()))
		}
	}
	stem, _, _ := strings.Cut(filepath.Base(arg), ".")
	return s.Sources[max(0, named(stem))], arg, nil
}
