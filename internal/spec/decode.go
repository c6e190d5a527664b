package spec

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// decode fills out from a node by the yaml tags. It differs from the YAML library's own decoding in
// keeping each part's lines, suggesting names, and reading a mapping of named parts as an ordered list.
func (l *loader) decode(n *yaml.Node, out reflect.Value, key string) error {
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		return l.decode(n, out.Elem(), key)
	}
	if handled, err := decodeSpecial(n, out.Addr().Interface()); handled {
		if err != nil {
			return l.errorf(n, "%w", err)
		}
		return nil
	}
	switch out.Kind() {
	case reflect.Struct:
		return l.decodeStruct(n, out, key)
	case reflect.Slice:
		return l.decodeList(n, out, key)
	case reflect.Map:
		return l.decodeMap(n, out, key)
	default:
		return l.decodeScalar(n, out, key)
	}
}

func decodeSpecial(n *yaml.Node, out any) (handled bool, err error) {
	switch out := out.(type) {
	case *time.Duration:
		*out, err = ParseDuration(n.Value)
	case *Window:
		*out, err = parseWindow(n.Value)
	case yaml.Unmarshaler:
		err = out.UnmarshalYAML(n)
	case encoding.TextUnmarshaler:
		err = out.UnmarshalText([]byte(n.Value))
	default:
		return false, nil
	}
	return true, err
}

func (l *loader) decodeScalar(n *yaml.Node, out reflect.Value, key string) error {
	if n.Kind != yaml.ScalarNode {
		return l.errorf(n, "%s must be one value, not a list or a mapping", key)
	}
	if out.Kind() == reflect.String {
		out.SetString(n.Value) // as written: 007 keeps its zeros, and NULL is four letters
		return nil
	}
	wanted := "a whole number"
	switch {
	case out.Kind() == reflect.Bool:
		wanted = "true or false"
	case out.CanFloat():
		wanted = "a number"
	}
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value} // quotes around a number do no harm
	truncated := plain.ShortTag() == "!!float" && !out.CanFloat()
	if plain.Decode(out.Addr().Interface()) != nil || truncated || plain.ShortTag() == "!!null" ||
		out.CanFloat() && math.IsNaN(out.Float()*0) {
		return l.errorf(n, "%s must be %s, not %q", key, wanted, n.Value)
	}
	return nil
}

func (l *loader) decodeStruct(n *yaml.Node, out reflect.Value, key string) error {
	if !isMapping(n) && !isNull(n) {
		return l.errorf(n, "%s must be a mapping of keys to values, as in {key: value}", key)
	}
	origin := Origin{File: l.files[n], Line: n.Line, Lines: map[string]int{}, Files: map[string]string{}}
	options := map[string]option{}
	names := collectOptions(out, options, &origin)
	for name, value := range pairs(n) {
		target, ok := options[name.Value]
		switch {
		case !ok && isNull(value) && value.Value == "" && n.Style == yaml.FlowStyle:
			return l.errorf(
				name,
				"unknown key %q in %s; inside braces, put quotes around a value that holds a comma",
				name.Value,
				key,
			)
		case !ok && key == "the spec":
			return l.errorf(name, "unknown key %q%s", name.Value, Hint(name.Value, append(names, "extends")))
		case !ok:
			return l.errorf(name, "unknown key %q in %s%s", name.Value, key, Hint(name.Value, names))
		case isNull(value):
			continue
		}
		origin.Lines[name.Value], origin.Files[name.Value] = name.Line, l.files[name]
		if err := l.decode(value, target.value, name.Value); err != nil {
			return err
		}
		if err := checkKey(target.field, target.value); err != nil {
			return l.errorf(name, "%w", err)
		}
	}
	return nil
}

// option is where a key's value goes.
type option struct {
	field reflect.StructField
	value reflect.Value
}

// collectOptions finds a struct's tagged fields, those of inline structs included, and sets each Origin among them.
func collectOptions(out reflect.Value, options map[string]option, origin *Origin) (names []string) {
	for field, value := range out.Fields() {
		name, flags, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case field.Type == reflect.TypeFor[Origin]():
			value.Set(reflect.ValueOf(*origin))
		case flags == "inline":
			names = append(names, collectOptions(value, options, origin)...)
		case name != "" && name != "-":
			options[name], names = option{field, value}, append(names, name)
		}
	}
	return names
}

func (l *loader) decodeList(n *yaml.Node, out reflect.Value, key string) error {
	if element := out.Type().Elem(); element.Kind() == reflect.Pointer && element.Elem().Kind() == reflect.Struct {
		if name, ok := element.Elem().FieldByName("Name"); ok && name.Tag.Get("yaml") == "-" {
			return l.decodeNamed(n, out, key)
		}
	}
	items := n.Content
	switch n.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{n}
	case yaml.MappingNode:
		return l.errorf(n, "%s must be a list, as in [a, b]", key)
	default:
	}
	for _, item := range items {
		element := reflect.New(out.Type().Elem()).Elem()
		if err := l.decode(item, element, "each of "+key); err != nil {
			return err
		}
		out.Set(reflect.Append(out, element))
	}
	return nil
}

func (l *loader) decodeNamed(n *yaml.Node, out reflect.Value, key string) error {
	if !isMapping(n) {
		return l.errorf(n, "%s must be a mapping, with one `name: {…}` for each", key)
	}
	for name, value := range pairs(n) {
		part := reflect.New(out.Type().Elem().Elem())
		if err := l.decode(value, part.Elem(), fmt.Sprintf("%q", name.Value)); err != nil {
			return err
		}
		part.Elem().FieldByName("Name").SetString(name.Value)
		if line := part.Elem().FieldByName("Line"); line.IsValid() {
			line.SetInt(int64(name.Line))
		}
		out.Set(reflect.Append(out, part))
	}
	return nil
}

func (l *loader) decodeMap(n *yaml.Node, out reflect.Value, key string) error {
	if !isMapping(n) {
		return l.errorf(n, "%s must be a mapping of keys to values, as in {key: value}", key)
	}
	for name, value := range pairs(n) {
		entry := reflect.New(out.Type().Elem()).Elem()
		if err := l.decode(value, entry, key+"."+name.Value); err != nil {
			return err
		}
		if out.IsNil() {
			out.Set(reflect.MakeMap(out.Type()))
		}
		out.SetMapIndex(reflect.ValueOf(name.Value).Convert(out.Type().Key()), entry)
	}
	return nil
}
