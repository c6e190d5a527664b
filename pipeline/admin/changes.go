package admin

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"shoal/internal/spec"
)

// describeEdit says in a line each what differs between two specs that can read the same rows.
func describeEdit(from, to *spec.Spec) []string {
	lines := changedKeys("", from, to, "sources", "features", "segmentations")
	lines = append(lines, changedTables(from, to)...)
	find := func(s *spec.Spec, name string) int {
		return slices.IndexFunc(s.Segmentations, func(other *spec.Segmentation) bool { return other.Name == name })
	}
	for _, old := range from.Segmentations {
		if find(to, old.Name) < 0 {
			lines = append(lines, "segmentation "+old.Name+" is removed: every user leaves it, and its ids and names end")
		}
	}
	for _, next := range to.Segmentations {
		at := find(from, next.Name)
		if at < 0 {
			lines = append(lines, "segmentation "+next.Name+" is added")
			continue
		}
		lines = append(lines, changedKeys("segmentation "+next.Name+": ", from.Segmentations[at], next)...)
	}
	return lines
}

func changedTables(from, to *spec.Spec) (lines []string) {
	for _, source := range to.Sources {
		for _, field := range source.Fields {
			if field.Lookup != nil && !maps.Equal(field.Lookup.Table, from.Source(source.Name).Field(field.Name).Lookup.Table) {
				lines = append(lines,
					fmt.Sprintf("the lookup table of %s.%s changes, for the records not yet read", source.Name, field.Name))
			}
		}
	}
	return lines
}

// changedKeys compares two pointers to one of the spec's structs, by the keys that a spec file gives their fields.
func changedKeys(prefix string, from, to any, skipped ...string) (lines []string) {
	before, after := reflect.ValueOf(from).Elem(), reflect.ValueOf(to).Elem()
	for i := range before.NumField() {
		key, _, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
		if key == "" || key == "-" || slices.Contains(skipped, key) {
			continue
		}
		was, is := valueText(before.Field(i)), valueText(after.Field(i))
		if was != is {
			lines = append(lines, fmt.Sprintf("%s%s was %s, and becomes %s", prefix, key, was, is))
		}
	}
	return lines
}

func valueText(value reflect.Value) string {
	if value.IsZero() {
		return "not set"
	}
	if printable, ok := value.Interface().(fmt.Stringer); ok {
		return printable.String()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)          // rules compare with < and >
	_ = encoder.Encode(value.Interface()) // a spec always marshals
	return strings.Trim(text.String(), "\"\n")
}
