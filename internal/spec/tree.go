package spec

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func isMapping(n *yaml.Node) bool { return n != nil && n.Kind == yaml.MappingNode }

// pairs yields a mapping's keys and values, and nothing for any other node.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; isMapping(mapping) && i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// position returns the index of a key in its mapping's Content, or -1.
func position(mapping *yaml.Node, name string) int {
	for i := 0; isMapping(mapping) && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func child(mapping *yaml.Node, name string) *yaml.Node {
	if i := position(mapping, name); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

func remove(mapping *yaml.Node, name string) (removed *yaml.Node) {
	if i := position(mapping, name); i >= 0 {
		removed = mapping.Content[i+1]
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	}
	return removed
}

// node makes a node that seems to be written where another is.
func (l *loader) node(at *yaml.Node, kind yaml.Kind, value string, content ...*yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: kind, Value: value, Line: at.Line, Content: content}
	l.files[n] = l.files[at]
	return n
}

// wrap turns a scalar into the mapping {key: scalar}, in place.
func (l *loader) wrap(n *yaml.Node, key string) {
	if n != nil && n.Kind == yaml.ScalarNode && !isNull(n) {
		*n = *l.node(n, yaml.MappingNode, "", l.node(n, yaml.ScalarNode, key), l.node(n, yaml.ScalarNode, n.Value))
	}
}

// expandShorthand writes out `amount: number` and `lookup: apps.csv`, so that they merge key by key.
func (l *loader) expandShorthand(root *yaml.Node) {
	for _, source := range pairs(child(root, "sources")) {
		for _, field := range pairs(child(source, "fields")) {
			l.wrap(field, "type")
			l.wrap(child(field, "lookup"), "file")
		}
	}
}

var roleKeys = []string{"user", "time", "id", "updated"}

// declareRoles moves a field that is written in place, as in `time: {from: date, layout: DD/MM/YYYY}`, among the
// fields.
func (l *loader) declareRoles(root *yaml.Node) {
	for _, source := range pairs(child(root, "sources")) {
		for _, key := range roleKeys {
			inPlace := child(source, key)
			if !isMapping(inPlace) {
				continue
			}
			name := l.node(inPlace, yaml.ScalarNode, key)
			if from := child(
				inPlace,
				"from",
			); from != nil && identifier.MatchString(from.Value) &&
				child(inPlace, "lookup") == nil {
				name.Value = remove(inPlace, "from").Value
			}
			l.wrap(child(inPlace, "lookup"), "file")
			declaration := l.node(
				inPlace,
				yaml.MappingNode,
				"",
				l.node(inPlace, yaml.ScalarNode, "fields"),
				l.node(inPlace, yaml.MappingNode, "", name, inPlace),
			)
			source.Content[position(source, key)+1] = name
			overlay(source, declaration)
		}
	}
}

// overlay adds the keys of one mapping to another, at every depth.
func overlay(base, over *yaml.Node) {
	for key, value := range pairs(over) {
		switch old := child(base, key.Value); {
		case isMapping(old) && isMapping(value):
			overlay(old, value)
		case old == nil || isNull(old) || value.Kind != yaml.MappingNode:
			remove(base, key.Value)
			base.Content = append(base.Content, key, value)
		}
	}
}

// supersedes lists, for a key of a field or a feature, the inherited keys that cannot stand beside it.
var supersedes = map[string][]string{
	"expr":  {"from", "value", "op", "source", "of", "where", "window", "half_life", "by", "q"},
	"from":  {"expr", "value"},
	"value": {"expr", "from"},
	"op":    {"expr", "q"},
}

// merge applies a spec to the one that it extends: mappings merge, null removes a key, and anything else replaces.
func (l *loader) merge(base, over *yaml.Node, path []string) error {
	if definesValue(path) {
		for key, value := range pairs(over) {
			for _, old := range supersedes[key.Value] {
				if !isNull(value) && child(over, old) == nil {
					remove(base, old)
				}
			}
		}
	}
	for key, value := range pairs(over) {
		i, inside := position(base, key.Value), append(slices.Clip(path), key.Value)
		if i >= 0 && isMapping(value) && isRole(inside) {
			l.wrap(base.Content[i+1], "from")
		}
		switch {
		case isNull(value) && i < 0 && listsParts(path):
			return l.errorf(key, "there is no %q to remove%s", key.Value, Hint(key.Value, keys(base)))
		case i < 0:
			base.Content = append(base.Content, key, value)
		case isNull(value) && key.Style == 0 && value.Value == "" && len(path) == 0:
			// A section whose entries are all commented out changes nothing.
		case isNull(value):
			remove(base, key.Value)
		case isMapping(value) && isMapping(base.Content[i+1]) && !replacedWhole(path, key.Value):
			if err := l.merge(base.Content[i+1], value, inside); err != nil {
				return err
			}
		default:
			base.Content[i], base.Content[i+1] = key, value
		}
	}
	return nil
}

func keys(mapping *yaml.Node) (names []string) {
	for key := range pairs(mapping) {
		names = append(names, key.Value)
	}
	return names
}

func isRole(path []string) bool {
	return len(path) == 3 && path[0] == "sources" && slices.Contains(roleKeys, path[2])
}

// listsParts reports whether the keys at path are names that the user chose.
func listsParts(path []string) bool {
	return len(path) == 1 && path[0] != "report" || len(path) == 3 && path[0] == "sources" && path[2] == "fields"
}

// definesValue reports whether path leads to a feature or a field.
func definesValue(path []string) bool {
	return len(path) == 2 && path[0] == "features" || len(path) == 4 && listsParts(path[:3]) || isRole(path)
}

// replacedWhole names the mappings whose entries only make sense together.
func replacedWhole(path []string, key string) bool {
	return len(path) == 2 && path[0] == "segmentations" || key == "lookup" && definesValue(path)
}
