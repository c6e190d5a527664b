// Package describe explains a pipeline's segments and judges them. Its Report is report.json.
//
// Sizes are those of the whole population. Every other figure comes from the sample, and compares a
// segment with its group: the users with the same value of `split_by`, or all who have a segment.
package describe

import (
	"cmp"
	"slices"
	"time"

	"shoal/stages/assign"
	"shoal/stages/predict"
)

// Limits that bound a report's size, whatever its input.
const (
	maxGroups   = 12  // the largest groups of a segmentation are described
	maxDetailed = 128 // and so are the largest segments; the rest have only a name and a size
	maxSegments = 2000
	maxFeatures = 48 // those that differ most between segments
	maxRelated  = 24
	maxScatter  = 8
	maxPoints   = 300
	maxItems    = 10
	maxCommon   = 5
	// maxHighlights is for the traits in a description, the contrasts with the nearest segment and a segment's offers.
	maxHighlights = 3
	maxMoves      = 400
	maxCrosses    = 36
	maxCrossSide  = 30
	maxRules      = 1000
	maxShows      = 500
)

// Report describes every segmentation at one time.
type Report struct {
	Name string `json:"name"`
	// At is the pipeline's clock, and Model the number of the models described.
	At    time.Time `json:"at"`
	Model int       `json:"model"`
	// Timezone is the spec's. The report's times and dates are in it.
	Timezone string `json:"timezone,omitempty"`
	// Users is the whole population, and Sample the number that the statistics come from.
	Users  int64 `json:"users"`
	Sample int   `json:"sample"`
	// Value names the feature behind each segment's Value.
	Value         string          `json:"value,omitempty"`
	Segmentations []*Segmentation `json:"segmentations"`
	// Predictions has none that waits for its first model; Notes say why.
	Predictions []*predict.Report `json:"predictions,omitempty"`
	Crosses     []Cross           `json:"crosses,omitempty"`
	Offers      *Offers           `json:"offers,omitempty"`
	Notes       []string          `json:"notes,omitempty"`
	// Movement is the history of a walk, or of a running pipeline.
	Movement Movements `json:"movement,omitempty"`
	// Input says what became of the records, in a report on files.
	Input any `json:"input,omitempty"`
}

// Segmentation describes one way of dividing the users. While it has no model, it has no Criteria.
type Segmentation struct {
	Name    string `json:"name"`
	Method  string `json:"method"`
	SplitBy string `json:"split_by,omitempty"`
	// Users counts those who have a segment.
	Users    int64     `json:"users"`
	Criteria *Criteria `json:"criteria,omitempty"`
	// Segments are in order of id. An affinity segmentation has Affinity instead of Segments and Groups.
	Segments []*Segment `json:"segments"`
	Groups   []*Group   `json:"groups"`
	Affinity *Affinity  `json:"affinity,omitempty"`
	// Moves is the matrix of moves since the previous report, without its zeros.
	Moves   []Move  `json:"moves,omitempty"`
	Lineage []Event `json:"lineage,omitempty"`
}

// Group is the users who share one model.
type Group struct {
	// Value is that of `split_by`.
	Value   string `json:"value,omitempty"`
	Users   int64  `json:"users"`
	Sampled int    `json:"sampled"`
	Quality
	// Criteria are the group's own, under `split_by`.
	Criteria *Criteria `json:"criteria,omitempty"`
	// Rules are those of bands, in the order in which they are tried.
	Rules []BandRule `json:"rules,omitempty"`
	// Spans are those of bands with fixed edges, from the lowest up.
	Spans []BandRule `json:"spans,omitempty"`
	// Features is indexed like the Traits of the group's segments. It has the most telling of FeatureCount.
	Features     []Feature  `json:"features"`
	FeatureCount int        `json:"feature_count,omitempty"`
	Relations    *Relations `json:"relations,omitempty"`
	Map          *Map       `json:"map,omitempty"`
	Record
}

// BandRule is the condition of a segment. An empty one always holds.
type BandRule struct {
	Segment assign.ID `json:"segment"`
	When    string    `json:"when"`
}

// Definition returns the rule or the span that puts users in a segment, and false if the segment was learned.
func (g *Group) Definition(id assign.ID) (string, bool) {
	for _, rule := range slices.Concat(g.Rules, g.Spans) {
		if rule.Segment == id {
			return cmp.Or(rule.When, "everyone else"), true
		}
	}
	return "", false
}

// Segment describes one segment.
type Segment struct {
	ID    assign.ID `json:"id"`
	Name  string    `json:"name"`
	Group string    `json:"group,omitempty"`
	Noise bool      `json:"noise,omitempty"`
	// Users is the segment's size, and Share that divided by the segmentation's.
	Users   int64  `json:"users"`
	Share   Number `json:"share"`
	Sampled int    `json:"sampled"`
	// Detail is nil for a segment with nobody in the sample, and beyond the report's limits.
	Detail *Detail `json:"detail,omitempty"`
}

// Detail holds a segment's five usefulness criteria, in the order of Criteria.
type Detail struct {
	// Description gives the features or items that set the segment apart. It is empty if none does.
	Description string `json:"description"`
	// StandsOut says that the Description holds for most members, or that the spec defines the segment.
	StandsOut bool    `json:"stands_out"`
	Traits    []Trait `json:"traits"`
	Items     []Items `json:"items,omitempty"`

	// Spread is the members' root mean squared distance from their centre, divided by the group's from its own.
	Spread Number `json:"spread"`

	Nearest *Nearest `json:"nearest,omitempty"`
	// Centre is the members' mean on the group's Map.
	Centre [2]Number `json:"centre"`

	// Stayed is the share of the previous report's members who are still here.
	Stayed Number `json:"stayed"`
	// Resample is the Jaccard index with the most alike segment of a fit on a resample (Hennig, 2007).
	Resample Number `json:"resample"`

	Value  *Value  `json:"value,omitempty"`
	Offers []Offer `json:"offers,omitempty"`
}

// Value is a segment's part of the report's value feature.
type Value struct {
	Mean Number `json:"mean"`
	// Share is that of the total over the segmentation's users, and Lift divides it by the segment's share of them.
	// Both are undefined unless that total is above zero.
	Share Number `json:"share"`
	Lift  Number `json:"lift"`
}

// Event is a birth, split, merge or retirement.
type Event struct {
	At      time.Time   `json:"at"`
	Model   int         `json:"model"`
	Kind    string      `json:"kind"`
	Segment assign.ID   `json:"segment"`
	Name    string      `json:"name"`
	Related []assign.ID `json:"related,omitempty"`
}

// Segmentation returns the part of the report with the given name, or nil.
func (r *Report) Segmentation(name string) *Segmentation {
	for _, s := range r.Segmentations {
		if s.Name == name {
			return s
		}
	}
	return nil
}
