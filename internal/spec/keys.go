package spec

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Each key of a spec is declared once, as a field of a struct:
//
//   - its yaml tag is the key;
//   - a default tag is the value of a key that is left out, as a spec would write it;
//   - a oneof tag lists the valid texts;
//   - a range tag bounds a number, as in "2 to 100", "0 to under 1" or "at least 0";
//   - the first paragraph of its comment is its meaning, written for users.
//
// The tables of keys in docs/ are made from these, by `go test ./internal/spec -run Reference -update`.

// checkKey checks a value against its field's tags. A zero value stands for a key that was left out.
func checkKey(field reflect.StructField, value reflect.Value) error {
	if value.IsZero() {
		return nil
	}
	key, choices, bounds := field.Tag.Get("yaml"), strings.Fields(field.Tag.Get("oneof")), field.Tag.Get("range")
	value = reflect.Indirect(value)
	if len(choices) > 0 && !slices.Contains(choices, value.String()) {
		return fmt.Errorf("unknown %s %q%s", key, value.String(), Hint(value.String(), choices))
	}
	if bounds == "" {
		return nil
	}
	number := value.Convert(reflect.TypeFor[float64]()).Float()
	if !inRange(number, bounds) {
		return outOfRange(field, value)
	}
	return nil
}

func outOfRange(field reflect.StructField, value any) error {
	example := field.Tag.Get("default")
	if example != "" {
		example = ", such as " + example
	}
	bounds := wordRange(field.Tag.Get("range"))
	return fmt.Errorf("%s must be %s%s, not %v", field.Tag.Get("yaml"), bounds, example, value)
}

func fieldOf[Part any](name string) reflect.StructField {
	field, _ := reflect.TypeFor[Part]().FieldByName(name)
	return field
}

func inRange(number float64, bounds string) bool {
	low, high := 0.0, math.MaxFloat64
	switch {
	case strings.HasPrefix(bounds, "at least"):
		_, _ = fmt.Sscanf(bounds, "at least %g", &low) // A test reads every tag.
	case strings.Contains(bounds, "under"):
		_, _ = fmt.Sscanf(bounds, "%g to under %g", &low, &high)
		return number >= low && number < high
	default:
		_, _ = fmt.Sscanf(bounds, "%g to %g", &low, &high)
	}
	return number >= low && number <= high
}

func wordRange(bounds string) string {
	if strings.HasPrefix(bounds, "at least") {
		return bounds
	}
	return "from " + bounds
}

// checkKeys checks the keys of a part that did not come from YAML. It returns the first that is at fault.
func checkKeys(part any) (key string, err error) {
	for field, value := range reflect.ValueOf(part).Fields() {
		if err := checkKey(field, value); err != nil {
			return field.Tag.Get("yaml"), err
		}
	}
	return "", nil
}

// setDefaults gives the named keys of a part, or else all of them, their defaults if they were left out.
// part is a pointer to a struct.
func setDefaults(part any, keys ...string) {
	for field, value := range reflect.ValueOf(part).Elem().Fields() {
		key, text := field.Tag.Get("yaml"), field.Tag.Get("default")
		if text != "" && value.IsZero() && (keys == nil || slices.Contains(keys, key)) {
			node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
			_ = new(loader).decode(node, value, key) // A test reads every tag.
		}
	}
}

// choicesOf lists the valid texts of a field.
func choicesOf[Part any](name string) []string {
	return strings.Fields(fieldOf[Part](name).Tag.Get("oneof"))
}

// KeysOf lists the keys of a part of a spec.
func KeysOf[Part any]() []string {
	return collectOptions(reflect.ValueOf(new(Part)).Elem(), map[string]option{}, &Origin{})
}
