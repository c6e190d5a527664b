package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// byClass is a flag of CLASS=N pairs, repeated or separated by commas.
// A class may itself hold commas and equals signs.
type byClass struct{ values *map[string]float64 }

func (b byClass) Set(text string) error {
	if *b.values == nil {
		*b.values = map[string]float64{}
	}
	pending := ""
	for piece := range strings.SplitSeq(text, ",") {
		pending += piece
		at := strings.LastIndex(pending, "=")
		n, err := strconv.ParseFloat(pending[at+1:], 64)
		if at <= 0 || err != nil || math.IsInf(n, 0) {
			pending += ","
			continue
		}
		(*b.values)[strings.TrimSpace(pending[:at])] = n
		pending = ""
	}
	if pending != "" {
		return errors.New("write CLASS=N, such as high=10")
	}
	return nil
}

func (byClass) String() string { return "" }
func (byClass) Type() string   { return "CLASS=N" }
