package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"
)

// These tests are about editing the spec of a pipeline that has users.

func TestMovedEdgesKeepTheirBandsIDsAndThePreviewIsTrue(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(699, 0)...)
	s.run()
	s.shoal("wait")
	mid := s.lookUp("u100").Segments["tier"]
	s.shoal("replay", "--generation", "lower", s.variant("lower.yaml", "[100, 500]", "[20, 110]"))

	var preview struct {
		Segmentations []struct {
			Name  string
			Moved int
		}
	}
	s.ok(json.Unmarshal([]byte(s.shoal("diff", "--generation", "lower", "--json")), &preview))
	news := s.follow()
	s.shoal("promote", "--generation", "lower")
	const movers = (100 - 20) + (500 - 110)
	if tier, moved := preview.Segmentations[0], len(news()); tier.Moved != movers || moved != movers {
		t.Errorf("the preview was %+v, and %d moved; want %d", tier, moved, movers)
	}
	if after := s.lookUp("u20"); after.Segments["tier"] != mid || after.Names["tier"] != "mid" {
		t.Errorf("mid was %s, and u20 is now %+v", mid, after)
	}
}

func TestASupersededSpecWinsOnlyByApply(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(200, 0)...)
	old := s.run()
	s.shoal("wait")
	s.stop(old)
	edited := s.variant("new.yaml", "  pace:", "  value: {method: kmeans, features: [spend], k: 2}\n  pace:")
	s.run(edited)
	s.eventually("the edit applies", func() bool { return len(s.status().Segmentations) == 3 })
	s.shoal("wait")
	s.shoal("name", "value", s.lookUp("u1").Segments["value"], "minnows")

	news := s.follow()
	s.run()
	s.run(edited)
	s.eventually("all three have joined", func() bool { return len(s.status().Members) == 3 })
	s.shoal("wait")
	if changes := news(); len(changes) > 0 || s.lookUp("u1").Names["value"] != "minnows" {
		t.Fatalf("the rollout published %d changes, and u1 is %+v", len(changes), s.lookUp("u1"))
	}

	if said := s.shoal("apply", "--dry-run"); !strings.Contains(said, "value") || len(s.status().Segmentations) != 3 {
		t.Errorf("a dry run said %q, and left %+v", said, s.status().Segmentations)
	}
	s.shoal("apply")
	if changes := news(); len(changes) != 200 || s.lookUp("u1").Segments["value"] != "" {
		t.Errorf("apply published %d changes, and u1 is %+v", len(changes), s.lookUp("u1"))
	}
	s.refused("replay", "apply", s.variant("window.yaml", "7 days", "8 days"))
}
