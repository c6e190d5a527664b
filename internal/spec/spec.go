// Package spec reads and validates the YAML that describes a pipeline. It does
// no I/O of its own, so the stages may import it.
package spec

import "time"

// Spec is a validated pipeline description, with `extends` resolved and defaults filled in.
// Its JSON form is self-contained, and is what a generation stores.
type Spec struct {
	Origin        `json:"-" yaml:"-"`
	Name          string          `json:"name" yaml:"name"`
	Succeeds      string          `json:"succeeds,omitempty" yaml:"succeeds"`
	Interval      time.Duration   `json:"interval" yaml:"interval"`
	Shards        int             `json:"shards" yaml:"shards"`
	Timezone      string          `json:"timezone" yaml:"timezone"`
	Clock         string          `json:"clock" yaml:"clock"`
	Seed          uint64          `json:"seed" yaml:"seed"`
	Sources       []*Source       `json:"sources" yaml:"sources"`
	Features      []*Feature      `json:"features" yaml:"features"`
	Predictions   []*Prediction   `json:"predictions,omitempty" yaml:"predictions"`
	Panel         Size            `json:"panel,omitempty" yaml:"panel"`
	Segmentations []*Segmentation `json:"segmentations" yaml:"segmentations"`
	Report        Report          `json:"report,omitzero" yaml:"report"`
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
	Origin   `json:"-" yaml:"-"`
	Name     string        `json:"name" yaml:"-"`
	Op       Op            `json:"op,omitempty" yaml:"op"`
	Source   string        `json:"source,omitempty" yaml:"source"`
	Of       string        `json:"of,omitempty" yaml:"of"`
	Q        *float64      `json:"q,omitempty" yaml:"q"`
	Where    string        `json:"where,omitempty" yaml:"where"`
	Window   Window        `json:"window,omitzero" yaml:"window"`
	HalfLife time.Duration `json:"half_life,omitempty" yaml:"half_life"`
	By       string        `json:"by,omitempty" yaml:"by"`
	Expr     string        `json:"expr,omitempty" yaml:"expr"`
	// Title is stored in Spec.Titles, so that nothing that compares or hashes features sees it.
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
