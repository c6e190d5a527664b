package spec

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a spec's text.
const (
	MaxBytes   = 1 << 20
	maxNodes   = 200_000 // once aliases are expanded
	maxDepth   = 32
	maxExtends = 8
)

//go:embed presets/*.yaml
var presets embed.FS

// PresetNames lists the built-in specs.
func PresetNames() []string {
	names, _ := fs.Glob(presets, "presets/*.yaml") // fails only on a bad pattern
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}

// PresetText returns a built-in spec as it is written, with its comments.
func PresetText(name string) ([]byte, error) {
	if !slices.Contains(PresetNames(), name) {
		return nil, fmt.Errorf("unknown preset %q%s", name, Hint(name, PresetNames()))
	}
	return presets.ReadFile("presets/" + name + ".yaml")
}

// Preset parses a built-in spec.
func Preset(name string) (*Spec, error) {
	text, err := PresetText(name)
	if err != nil {
		return nil, err
	}
	return Parse("preset "+name, text, nil)
}

// Parse reads a spec, resolves `extends`, inlines the files that it names, fills in defaults and validates it.
// name is the spec's own path, beside which readFile is asked for those files. readFile may be nil.
func Parse(name string, text []byte, readFile func(path string) ([]byte, error)) (*Spec, error) {
	l := &loader{read: readFile, files: map[*yaml.Node]string{}}
	root, err := l.load(name, text, 0)
	if err != nil {
		return nil, err
	}
	l.declareRoles(root)
	s := &Spec{}
	setDefaults(s)
	if err := l.decode(root, reflect.ValueOf(s).Elem(), "the spec"); err != nil {
		return nil, err
	}
	s.File, s.Line = name, 1
	if err := s.check(readFile); err != nil {
		return nil, err
	}
	return s, nil
}

// loader turns YAML files into one tree, and the tree into a Spec.
type loader struct {
	read  fileReader
	files map[*yaml.Node]string
}

func (l *loader) origin(n *yaml.Node) Origin { return Origin{File: l.files[n], Line: n.Line} }

func (l *loader) errorf(n *yaml.Node, format string, args ...any) error {
	return l.origin(n).Errorf("", format, args...)
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line ([0-9]+): )?`)

func parseYAML(name string, text []byte) (*yaml.Node, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB for a spec", name, MaxBytes>>20)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&second); errors.Is(err, io.EOF) || err == nil && isNull(second.Content[0]) {
			return document.Content[0], nil
		}
	}
	switch {
	case err == nil:
		return nil, fmt.Errorf("%s:%d: a spec is one YAML document; put the second in a file of its own", name, second.Line)
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty; `shoal init` prints a spec to start from", name)
	}
	where := name
	if match := yamlErrorPrefix.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
		where += ":" + match[1]
	}
	return nil, fmt.Errorf(
		"%s: not valid YAML: %s (indent with spaces, "+
			"and quote an expression that holds `: `, or a comma or bracket inside braces)",
		where,
		yamlErrorPrefix.ReplaceAllString(err.Error(), ""),
	)
}

func (l *loader) load(name string, text []byte, depth int) (*yaml.Node, error) {
	parsed, err := parseYAML(name, text)
	if err != nil {
		return nil, err
	}
	root, err := l.expand(parsed, name, 0)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, l.errorf(root, "a spec is a mapping with keys such as name, sources and features")
	}
	l.expandShorthand(root)
	parent := remove(root, "extends")
	if parent == nil || isNull(parent) {
		return root, nil
	}
	if depth == maxExtends {
		return nil, l.errorf(parent, "`extends` goes more than %d deep, or in a circle", maxExtends)
	}
	if extension := path.Ext(parent.Value); extension == ".yaml" || extension == ".yml" {
		text, err = l.read.text(l.origin(parent), parent.Value)
		name = beside(name, parent.Value)
	} else if text, err = PresetText(parent.Value); err != nil {
		err = l.errorf(parent, "%w", err)
	} else {
		name = "preset " + parent.Value
	}
	if err != nil {
		return nil, err
	}
	base, err := l.load(name, text, depth+1)
	if err != nil {
		return nil, err
	}
	return base, l.merge(base, root, nil)
}

// expand copies a tree with its aliases and merge keys resolved, noting each node's file.
func (l *loader) expand(n *yaml.Node, file string, depth int) (*yaml.Node, error) {
	if len(l.files) > maxNodes || depth > maxDepth {
		return nil, fmt.Errorf(
			"%s:%d: the spec is nested over %d deep, or has over %d parts with its aliases expanded",
			file,
			n.Line,
			maxDepth,
			maxNodes,
		)
	}
	if n.Kind == yaml.AliasNode {
		return l.expand(n.Alias, file, depth+1)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	l.files[out] = file
	if strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!") {
		return nil, l.errorf(out, "YAML reads %s as a tag; put quotes around a value that starts with !", n.Tag)
	}
	for _, child := range n.Content {
		expanded, err := l.expand(child, file, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, expanded)
	}
	if out.Kind != yaml.MappingNode {
		return out, nil
	}
	return out, l.resolveKeys(out)
}

// resolveKeys refuses a repeated key, and brings in the keys under `<<`.
func (l *loader) resolveKeys(mapping *yaml.Node) error {
	shared := remove(mapping, "<<")
	lines := map[string]int{}
	for key := range pairs(mapping) {
		if key.Kind != yaml.ScalarNode {
			return l.errorf(key, "a key must be plain text")
		}
		if first, ok := lines[key.Value]; ok {
			return l.errorf(key, "%q is already given on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	if shared == nil {
		return nil
	}
	others := []*yaml.Node{shared}
	if shared.Kind == yaml.SequenceNode {
		others = shared.Content
	}
	for _, other := range others {
		if other.Kind != yaml.MappingNode {
			return l.errorf(other, "<< takes a mapping, or a list of them")
		}
		for key, value := range pairs(other) {
			if _, ok := lines[key.Value]; !ok {
				mapping.Content, lines[key.Value] = append(mapping.Content, key, value), key.Line
			}
		}
	}
	return nil
}
