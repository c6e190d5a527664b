package describe_test

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestADrawDescribesNoSegment(t *testing.T) {
	text := withFeatures(`
  halves: {method: bands, features: [draw], edges: [0.5]}
  offer: {method: bands, rules: {holdout: {when: draw < 0.5}, email: {}}}`)
	text = bytes.Replace(text, []byte("features:\n"), []byte("features:\n  draw: {expr: 'bucket(user, \"a\")'}\n"), 1)
	users := referenceUsers(t)
	for i := range users {
		users[i].Numbers["draw"] = float64(i) / float64(len(users))
	}
	report := reportOf(fitted(text, users))
	must(json.Marshal(report))
	for name, want := range map[string]string{"halves": "draw under 0.5", "offer": "draw < 0.5"} {
		s := report.Segmentation(name)
		group, first := s.Groups[0], s.Segments[0]
		definition, _ := group.Definition(first.ID)
		if len(group.Features) > 0 || first.Detail.Description != "" || definition != want {
			t.Errorf("%s is %q, with features %v", name, definition, group.Features)
		}
		if described := s.Criteria.Understandability.Described; described != 1 {
			t.Errorf("the spec defines all of %s, but %v is described", name, described)
		}
	}
}
