package spec

import (
	"fmt"
	"strconv"
	"strings"
)

// K is a number of segments, or a range to choose it from.
type K struct{ Least, Most int }

// AutoK chooses the number of segments from the data.
var AutoK = K{}

// ExactK returns the K that leaves no choice.
func ExactK(n int) K { return K{Least: n, Most: n} }

// maxRangeK bounds a range, since every number in it is fitted several times at each refit.
const maxRangeK = 50

// MarshalText writes 5, 4..8 or auto.
func (k K) MarshalText() ([]byte, error) {
	switch {
	case k == AutoK:
		return []byte(auto), nil
	case k.Least == k.Most:
		return fmt.Append(nil, k.Least), nil
	}
	return fmt.Appendf(nil, "%d..%d", k.Least, k.Most), nil
}

// UnmarshalText reads what MarshalText writes.
func (k *K) UnmarshalText(text []byte) error {
	if string(text) == auto {
		*k = AutoK
		return nil
	}
	first, last, isRange := strings.Cut(string(text), "..")
	if !isRange {
		last = first
	}
	least, leastErr := strconv.Atoi(strings.TrimSpace(first))
	most, mostErr := strconv.Atoi(strings.TrimSpace(last))
	switch {
	case leastErr != nil || mostErr != nil || least < 1 || most > MaxK:
		return fmt.Errorf("k is %q; give a whole number from 1 to %d, a range such as 4..8, or auto", text, MaxK)
	case least != most && (least > most || least < 2 || most > maxRangeK):
		return fmt.Errorf("k is %q; a range must rise, and lie within 2..%d", text, maxRangeK)
	}
	*k = K{Least: least, Most: most}
	return nil
}
