package decode

import (
	"fmt"
	"strconv"
	"strings"

	"shoal/internal/scalar"
)

// maxListSteps bounds a path's steps into lists. A number may be an index or a key, so each one doubles its branches.
const maxListSteps = 8

// selector says which entries of a list a step takes.
type selector uint8

const (
	noEntry       selector = iota
	indexedEntry           // items[0]
	matchingEntry          // params[key=engaged]
	allEntries             // items[*]
	everyEntry             // for `each`: as allEntries, but with a place for the entries that lack the value
)

// step is one part of a path: a name, a choice among a list's entries or, if it is a number, either.
type step struct {
	name     string
	selector selector
	index    int
	key      string // the path, within an entry, that must hold want
	want     string
}

// parsePath splits a path such as params[key=engaged].value. Whatever is not such a step is a name.
func parsePath(path string) []step {
	var steps []step
	for rest := strings.TrimPrefix(path, "$."); rest != "" && len(steps) < MaxDepth; {
		inside, after, closed := strings.Cut(rest[1:], "]")
		if rest[0] == '[' && closed {
			steps = append(steps, bracketStep(inside))
			rest = strings.TrimPrefix(after, ".")
			continue
		}
		end := strings.IndexAny(rest[1:], ".[") + 1
		if end == 0 {
			end = len(rest)
		}
		steps = append(steps, nameStep(rest[:end]))
		rest = strings.TrimPrefix(rest[end:], ".")
	}
	return steps
}

func nameStep(name string) step {
	if index, err := strconv.Atoi(name); err == nil && index >= 0 {
		return step{name: name, selector: indexedEntry, index: index}
	}
	return step{name: name}
}

func bracketStep(inside string) step {
	unquote := func(text string) string { return strings.Trim(text, ` "'`) }
	key, want, isMatch := strings.Cut(inside, "=")
	switch {
	case inside == "*":
		return step{selector: allEntries}
	case isMatch:
		return step{selector: matchingEntry, key: unquote(key), want: unquote(strings.TrimPrefix(want, "="))}
	}
	return nameStep(unquote(inside))
}

func checkPath(path string) error {
	var count func(steps []step) int
	count = func(steps []step) (n int) {
		for _, s := range steps {
			if s.selector != noEntry {
				n += 1 + count(parsePath(s.key))
			}
		}
		return n
	}
	if count(parsePath(path)) > maxListSteps {
		return fmt.Errorf("the path %.80q goes into over %d lists, which is the limit", path, maxListSteps)
	}
	return nil
}

// takesAll reports whether the steps give a list of values.
func takesAll(steps []step) bool {
	for _, s := range steps {
		if s.selector == allEntries {
			return true
		}
	}
	return false
}

// matches reports whether the text that an entry holds at the step's key is the wanted one.
func (s *step) matches(text []byte) bool { return scalar.View(scalar.Trim(text)) == s.want }
