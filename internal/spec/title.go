package spec

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTitle keeps a name, which may hold four titles, readable.
const maxTitle = 60

// takeTitle records a feature's title, if it has one.
func (s *Spec) takeTitle(f *Feature) error {
	title := strings.TrimSpace(f.Title)
	switch {
	case title == "":
		return nil
	case utf8.RuneCountInString(title) > maxTitle || strings.ContainsFunc(title, unicode.IsControl):
		return f.Errorf("title", "the title of %s must be one line of at most %d characters", f.Name, maxTitle)
	case s.Titles == nil:
		s.Titles = map[string]string{}
	}
	s.Titles[f.Name] = title
	return nil
}
