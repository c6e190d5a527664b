// Package spec reads and validates the YAML that describes a pipeline. It does
// no I/O of its own, so the stages may import it.
package spec

import "time"

// Spec is a validated pipeline description, with `extends` resolved and defaults filled in.
// Its JSON form is self-contained, and is what a generation stores.
type Spec struct {
	Origin `json:"-" yaml:"-"`
	// Starts the name of every topic, group and key. It has up to 64 letters, digits, hyphens and underscores.
	Name string `json:"name" yaml:"name"`
	// The pipeline whose erasures, segment ids and given names this one [inherits](backfills.md#replace-a-pipeline), or
	// `none`.
	Succeeds string `json:"succeeds,omitempty" yaml:"succeeds"`
	// How often models are refitted, and the longest that a silent user waits to be rescored.
	Interval time.Duration `json:"interval" yaml:"interval" default:"1h"`
	// The most workers that can share the load. It is fixed for the pipeline's life.
	Shards int `json:"shards" yaml:"shards" default:"24" range:"1 to 1024"`
	// The IANA zone of windows, of calendar functions, and of times that state no offset.
	Timezone string `json:"timezone" yaml:"timezone" default:"UTC"`
	// Whether the pipeline's time is that of its latest event, or the wall clock's, which suits topics that are quiet by
	// nature.
	Clock string `json:"clock" yaml:"clock" default:"event" oneof:"event wall"`
	// Seeds everything random.
	Seed uint64 `json:"seed" yaml:"seed" default:"1"`
	// The [sources](spec.md#sources) of events, by name.
	Sources []*Source `json:"sources" yaml:"sources"`
	// The [features](spec.md#features) of each user, by name.
	Features []*Feature `json:"features" yaml:"features"`
	// The [predictions](predictions.md) to make for each user, by name.
	Predictions []*Prediction `json:"predictions,omitempty" yaml:"predictions"`
	// The memory for the sample of users' histories that [predictions](predictions.md) and late labels need. The default
	// is `256MB`.
	Panel Size `json:"panel,omitempty" yaml:"panel"`
	// The [segmentations](clustering.md), by name.
	Segmentations []*Segmentation `json:"segmentations" yaml:"segmentations"`
	// The [report's settings](report.md#settings).
	Report Report `json:"report,omitzero" yaml:"report"`
	// Titles are the words that names and reports use for features, by name.
	Titles map[string]string `json:"titles,omitempty" yaml:"-"`
}

// The values of Spec.Clock.
const (
	EventClock = "event"
	WallClock  = "wall"
)

// Feature is an aggregate of one source's events, or an expression over other features.
type Feature struct {
	Origin `json:"-" yaml:"-"`
	Name   string `json:"name" yaml:"-"`
	// One of the operations above.
	Op Op `json:"op,omitempty" yaml:"op"`
	// The source whose events count. It is needed when there are several.
	Source string `json:"source,omitempty" yaml:"source"`
	// A field or an expression. Events in which it is missing are left out. A time becomes Unix seconds.
	Of string `json:"of,omitempty" yaml:"of"`
	// For `quantile`, the share of the events that lie below the result.
	Q *float64 `json:"q,omitempty" yaml:"q"`
	// Counts only the events that meet a condition.
	Where string `json:"where,omitempty" yaml:"where"`
	// `N hours`, `days`, `weeks` or `months`. These are calendar periods, counting the current one, so at 12:30, `3
	// hours` starts at 10:00. Weeks start on Monday. The default is all time.
	Window Window `json:"window,omitzero" yaml:"window"`
	// The age at which an event counts half, for `count`, `sum` and `mean`.
	HalfLife time.Duration `json:"half_life,omitempty" yaml:"half_life"`
	// A text field or expression. The feature becomes a sparse vector, with one entry for each value.
	By string `json:"by,omitempty" yaml:"by"`
	// An [expression](spec.md#expressions) over other features, in place of `op` and the keys that go with it.
	Expr string `json:"expr,omitempty" yaml:"expr"`
	// The words that segment names and reports use for the feature, up to 60 characters. Changing it needs no replay.
	//
	// It is stored in Spec.Titles, so that nothing that compares or hashes features sees it.
	Title string `json:"-" yaml:"title"`
}

// Op is how a feature combines events.
type Op string

// The operations that other packages refer to. stages/aggregate has the table of all of them.
const (
	Count          Op = "count"
	Sum            Op = "sum"
	Mean           Op = "mean"
	Min            Op = "min"
	Max            Op = "max"
	First          Op = "first"
	Last           Op = "last"
	DaysSinceFirst Op = "days_since_first"
	DaysSinceLast  Op = "days_since_last"
	PeriodsActive  Op = "periods_active"
	PerPeriod      Op = "per_period"
	Distinct       Op = "distinct"
	Median         Op = "median"
	Quantile       Op = "quantile"
	StdDev         Op = "stddev"
	Top            Op = "top"
)

// Window is the last Periods calendar periods, counting the current one. The zero Window is all time.
type Window struct {
	Periods int  `json:"periods"`
	Unit    Unit `json:"unit"`
}

// Unit is a calendar period. Weeks start on Monday.
type Unit string

// The calendar periods.
const (
	Hours  Unit = "hours"
	Days   Unit = "days"
	Weeks  Unit = "weeks"
	Months Unit = "months"
)
