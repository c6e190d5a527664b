package changelog_test

import (
	"fmt"
	"math"
	"strings"

	"shoal/stages/assign"
	"shoal/stages/changelog"
)

func ExampleWriter() {
	w := changelog.NewWriter([]string{"value"}, nil)
	w.Begin([]byte("ana"), 0, []assign.ID{2})
	change := changelog.Change{Segmentation: "value", From: 1, To: 2, Version: 7, Cause: changelog.Activity}
	message := w.Append(nil, &change, []assign.Reason{{Feature: "spend", Value: 80, From: math.NaN(), To: 100}})
	wrap := strings.NewReplacer(`"segmentation"`, "\n\"segmentation\"", `"why"`, "\n\"why\"")
	fmt.Println(wrap.Replace(string(message)))
	// Output:
	// {"id":"7-8a7be289dd941a38","user":"ana","version":7,"at":"1970-01-01T00:00:00Z",
	// "segmentation":"value","from":"s1","to":"s2","name":null,"model":0,"cause":"activity",
	// "why":[{"feature":"spend","value":80,"from":null,"to":100}],"segments":{"value":"s2"}}
}
