package decode

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"shoal/internal/scalar"
)

// spellings are a field's stated ways of writing a missing value: words in any case, and /regular expressions/.
type spellings struct {
	words    []string
	patterns []*regexp.Regexp
	// telltale marks bytes of which every match of a pattern holds one, so that most ids never reach the slow matcher.
	telltale [256]bool
}

func newSpellings(written []string) (*spellings, error) {
	if len(written) == 0 {
		return nil, nil
	}
	s := &spellings{}
	for _, word := range written {
		if len(word) < 3 || word[0] != '/' || word[len(word)-1] != '/' {
			s.words = append(s.words, word)
			continue
		}
		tree, err := syntax.Parse(word[1:len(word)-1], syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", word, err)
		}
		s.patterns = append(s.patterns, regexp.MustCompile(word[1:len(word)-1]))
		ranges := telltales(tree)
		for c := range s.telltale {
			s.telltale[c] = s.telltale[c] || c >= utf8.RuneSelf || ranges == nil
			for pair := range slices.Chunk(ranges, 2) {
				s.telltale[c] = s.telltale[c] || pair[0] <= rune(c) && rune(c) <= pair[1]
			}
		}
	}
	return s, nil
}

// telltales returns ranges of characters, as pairs, of which every match holds one. It is nil if it knows of none.
func telltales(tree *syntax.Regexp) (ranges []rune) {
	switch tree.Op {
	case syntax.OpLiteral:
		for r := unicode.SimpleFold(tree.Rune[0]); r != tree.Rune[0]; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
		return append(ranges, tree.Rune[0], tree.Rune[0])
	case syntax.OpCharClass:
		return tree.Rune
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat, syntax.OpConcat:
		for i := 0; ranges == nil && i < len(tree.Sub) && (tree.Op != syntax.OpRepeat || tree.Min > 0); i++ {
			ranges = telltales(tree.Sub[i])
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			some := telltales(choice)
			if some == nil {
				return nil
			}
			ranges = append(ranges, some...)
		}
	default:
	}
	return ranges
}

func (s *spellings) match(text []byte) bool {
	text = scalar.Trim(text)
	for _, word := range s.words {
		if len(word) == len(text) && strings.EqualFold(word, scalar.View(text)) {
			return true
		}
	}
	for i := 0; i < len(text) && s.patterns != nil; i++ {
		if s.telltale[text[i]] {
			return slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.Match(text) })
		}
	}
	return false
}
