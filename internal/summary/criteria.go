package summary

import (
	"fmt"

	"shoal/stages/describe"
)

// fragile is the adjusted Rand index under which a segmentation deserves a warning.
const fragile = 0.5

// when returns the phrase if its figure is defined.
func when(x describe.Number, format, figure string) string {
	if !x.Defined() {
		return ""
	}
	return fmt.Sprintf(format, figure)
}

func (p *page) criteria(r *describe.Report, c *describe.Criteria) {
	described := c.Understandability.Described
	p.labelled("understandable", when(described, "%s of users are in a segment that stands out", percent(described)))

	spread := c.Homogeneity.Spread
	p.labelled("homogeneous", when(spread, "spread within segments is %s of everyone's", percent(spread)))

	apart := c.Independence
	p.labelled("independent",
		when(apart.Silhouette, "silhouette %s", score(apart.Silhouette)),
		when(apart.DaviesBouldin, "Davies-Bouldin %s", score(apart.DaviesBouldin)),
		when(apart.Overlap, "%s of top items shared with the nearest", percent(apart.Overlap)))

	stable := c.Stability
	p.labelled("stable",
		when(stable.Resample, "adjusted Rand %s against a resample", score(stable.Resample)),
		when(stable.Previous, "%s against the previous interval", score(stable.Previous)),
		when(stable.Moved, "%s moved", percent(stable.Moved)))
	if stable.Resample < fragile {
		p.labelled("", "another sample of users would give quite different segments")
	}

	action := c.Actionability
	p.labelled("actionable",
		when(action.Smallest, "segments hold %s of users", percent(action.Smallest)+" to "+percent(action.Largest)),
		when(action.ValueLift, "the best has %s", lift(action.ValueLift)+" the mean "+r.Value))
}
