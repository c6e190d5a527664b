package inspect

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// literal is a text with which some expression compares a field.
type literal struct {
	slot int
	text string
}

// miss is a value that would equal a literal but for its case or the literal's spaces.
type miss struct {
	literal literal
	written string
}

// comparedLiterals finds field == "text", field != "text" and field in ["text"] in a source's expressions.
func comparedLiterals(s *spec.Spec, source *spec.Source) []literal {
	expressions := []string{source.Where}
	for _, f := range source.Fields {
		expressions = append(expressions, f.Expr)
	}
	for _, f := range s.Features {
		if f.Source == source.Name {
			expressions = append(expressions, f.Where, f.Of, f.By)
		}
	}
	finder := &literalFinder{source: source}
	for _, expression := range expressions {
		if tree, err := parser.Parse(expression); err == nil {
			ast.Walk(&tree.Node, finder)
		}
	}
	return finder.found
}

type literalFinder struct {
	source *spec.Source
	found  []literal
}

func (f *literalFinder) Visit(node *ast.Node) {
	comparison, ok := (*node).(*ast.BinaryNode)
	if ok && slices.Contains([]string{"==", "!=", "in"}, comparison.Operator) {
		f.note(comparison.Left, comparison.Right)
		f.note(comparison.Right, comparison.Left)
	}
}

func (f *literalFinder) note(subject, other ast.Node) {
	name, ok := subject.(*ast.IdentifierNode)
	if !ok {
		return
	}
	// A field with `values` is respelled, and one with a lookup is replaced.
	slot := slices.IndexFunc(f.source.Fields, func(field *spec.Field) bool {
		return field.Name == name.Value && field.Values == nil && field.Lookup == nil
	})
	switch other := other.(type) {
	case *ast.StringNode:
		if found := (literal{slot, other.Value}); slot >= 0 && !slices.Contains(f.found, found) {
			f.found = append(f.found, found)
		}
	case *ast.ArrayNode:
		for _, item := range other.Nodes {
			f.note(subject, item)
		}
	}
}

func (p *part) noteMisses(d *decode.Decoder, weight int64) {
	for _, wanted := range p.source.literals {
		d.Written(wanted.slot, func(text []byte) {
			isNear := strings.EqualFold(scalar.View(text), strings.TrimSpace(wanted.text))
			if isNear && !slices.Contains(p.source.literals, literal{wanted.slot, scalar.View(text)}) {
				p.evidence.misses[miss{wanted, string(text)}] += weight
			}
		})
	}
}
