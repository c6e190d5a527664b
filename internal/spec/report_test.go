package spec_test

import (
	"os"
	"strings"
	"testing"

	"shoal/internal/spec"
)

func TestReportMistakesNameTheirLineAndRemedy(t *testing.T) {
	for report, want := range map[string]string{
		"value: arpo":                           `did you mean "arpu"?`,
		"value: bought":                         "one number for each user",
		"min_support: 5":                        "from 0 to 1",
		"min_users: -1":                         "at least 1",
		"cross: [[voice]]":                      "pairs of segmentations",
		"cross: [[voice, vioce]]":               `did you mean "voice"?`,
		"cross: [[voice, voice]]":               "twice",
		"offers: {products: arpu}":              "needs `by`",
		"offers: {products: bought, from: [x]}": `unknown segmentation "x"`,
		"offers: {combine: 9}":                  "from 1 to 4",
		"offers: {min_confidence: 30}":          "from 0 to 1",
		"offers: {min_lift: 0.5}":               "min_lift must be from 1",
	} {
		_, err := spec.Parse("mine.yaml", []byte("extends: telecom\nreport:\n  "+report), os.ReadFile)
		if err == nil || !strings.HasPrefix(err.Error(), "mine.yaml:3:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", report, err, want)
		}
	}
}
