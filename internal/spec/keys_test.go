package spec

import (
	"reflect"
	"regexp"
	"testing"
)

// Parts holds one of each struct that has keys.
var Parts = []any{
	&Spec{}, &Source{}, &Field{}, &Lookup{}, &Feature{}, &Prediction{}, &Outcome{},
	&Segmentation{}, &Classifier{}, &Rule{}, &Report{}, &Offers{},
}

// WordRange is for the reference.
var WordRange = wordRange

func TestEveryDefaultAndRangeIsWellFormed(t *testing.T) {
	wellFormed := regexp.MustCompile(`^(at least [\d.]+|[\d.]+ to (under )?[\d.]+)?$`)
	for _, example := range Parts {
		part := reflect.New(reflect.TypeOf(example).Elem())
		setDefaults(part.Interface())
		for field, value := range part.Elem().Fields() {
			if field.Tag.Get("default") != "" && value.IsZero() || !wellFormed.MatchString(field.Tag.Get("range")) {
				t.Errorf("%T.%s has a tag that cannot be read", example, field.Name)
			}
		}
		if _, err := checkKeys(part.Elem().Interface()); err != nil {
			t.Errorf("a default of %T is not valid: %v", example, err)
		}
	}
}

func TestARangeHoldsItsEndsUnlessItSaysUnder(t *testing.T) {
	for bounds, want := range map[string][4]bool{
		"1 to 2":       {false, true, true, false},
		"1 to under 2": {false, true, false, false},
		"at least 1":   {false, true, true, true},
	} {
		for number := range want {
			if inRange(float64(number), bounds) != want[number] {
				t.Errorf("%d is misjudged against %q", number, bounds)
			}
		}
	}
}
