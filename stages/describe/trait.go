package describe

import "cmp"

// Summary is a feature's distribution in original units, over the users who have a value.
type Summary struct {
	// Missing is the share of users with no value.
	Missing Number `json:"missing"`
	Mean    Number `json:"mean"`
	// SD is the standard deviation, with divisor n.
	SD Number `json:"sd"`
	// The quartiles interpolate linearly (Hyndman and Fan, 1996, definition 7).
	Min    Number `json:"min"`
	Q1     Number `json:"q1"`
	Median Number `json:"median"`
	Q3     Number `json:"q3"`
	Max    Number `json:"max"`
}

// Feature describes one number among all of a group's users.
type Feature struct {
	// Name is a feature's, or `vector[key]` for one entry, or `len(vector)` for the number of entries.
	Name string `json:"name"`
	// Title is the spec's, if it gives one.
	Title string `json:"title,omitempty"`
	// Profile is true if the feature describes the segments without shaping them.
	Profile bool `json:"profile,omitempty"`
	Summary
	// Explained is the share of the variance of its ranks that lies between segments.
	Explained Number `json:"explained"`
}

// Trait describes one number within a segment, against its group.
type Trait struct {
	Name string `json:"name"`
	Summary
	Level Level `json:"level"`
	// Figure is what to show beside the level. It always points the same way.
	Figure Figure `json:"figure"`
	// Percentile is the members' mean place among the group's users, from 0 to 1; tied users share their mean place.
	Percentile Number `json:"percentile"`
	// Gap is the Kolmogorov-Smirnov distance between the segment's distribution and the group's.
	Gap Number `json:"gap"`
	// SDRatio and IQRRatio are the homogeneity check: the segment's spread divided by the group's.
	SDRatio  Number `json:"sd_ratio"`
	IQRRatio Number `json:"iqr_ratio"`
}

// Label returns the title, or else the name.
func (f *Feature) Label() string { return cmp.Or(f.Title, f.Name) }

// Figure compares one statistic of a segment with its group's.
type Figure struct {
	Statistic Statistic `json:"statistic"`
	Here      Number    `json:"here"`
	Group     Number    `json:"group"`
}

// Statistic says what a Figure holds.
type Statistic string

// The last two are shares: of users above the group's median, and of users with no value.
const (
	StatisticMedian  Statistic = "median"
	StatisticMean    Statistic = "mean"
	StatisticAbove   Statistic = "above"
	StatisticMissing Statistic = "missing"
)

// Level says in words where a segment lies on a feature.
type Level string

// The levels. Medium is bunched in the middle, whereas Average is spread like everyone.
// Missing means that over half of the members have no value.
const (
	Low        Level = "LOW"
	MediumLow  Level = "MEDIUM LOW"
	Medium     Level = "MEDIUM"
	MediumHigh Level = "MEDIUM HIGH"
	High       Level = "HIGH"
	Average    Level = "AVERAGE"
	Missing    Level = "MISSING"
)
