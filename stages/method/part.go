package method

import (
	"slices"

	"shoal/internal/num/matrix"
	"shoal/stages/affinity"
	"shoal/stages/classify"
	"shoal/stages/cluster"
	"shoal/stages/prepare"
)

// Part is the model of the users with one value of SplitBy, or of all users. Its method decides which fields it has.
type Part struct {
	// Value is empty for users who lack the feature, and when there is no split.
	Value string `json:"value,omitempty"`
	// Users is the size of the sample at its last refit, and Sample a digest of it.
	Users  int    `json:"users"`
	Sample string `json:"sample,omitempty"`
	// IDs names the segment of each centre, band, class or show. A show with no neighbours has 0.
	IDs []ID `json:"ids"`

	// Space prepares rows. Bands and affinity have none.
	Space *prepare.Space `json:"space,omitempty"`
	// Centres has a dense prepared row for each of IDs: the centroid or, for DBSCAN, the members' mean.
	Centres *matrix.Matrix `json:"centres,omitempty"`
	// Spreads holds the members' mean squared distance from each centre.
	Spreads []float64 `json:"spreads,omitempty"`
	// Variances splits the spreads of K-means by column, where the rows are dense.
	Variances *matrix.Matrix `json:"variances,omitempty"`
	// Choice holds the curves behind `k: auto`, from a sample of ChoiceUsers.
	// Doubt is the evidence for another k since then.
	Choice      *cluster.Choice `json:"choice,omitempty"`
	ChoiceUsers int             `json:"choice_users,omitempty"`
	Doubt       float64         `json:"doubt,omitempty"`

	Density    *Density        `json:"density,omitempty"`
	Bands      *Bands          `json:"bands,omitempty"`
	Classifier *Classifier     `json:"classifier,omitempty"`
	Affinity   *affinity.Model `json:"affinity,omitempty"`
}

// Density is a DBSCAN model. The last of its part's IDs is noise.
type Density struct {
	// Epsilon is a Euclidean distance between prepared rows.
	Epsilon   float64        `json:"epsilon"`
	MinPoints int            `json:"min_points"`
	Cores     *matrix.Matrix `json:"cores"`
	// CoreLabels are indexes into the part's IDs.
	CoreLabels []int32 `json:"core_labels"`
}

// Bands has either Rules, one for each of its part's IDs, or Edges for each feature. With edges, IDs
// lists every combination of bins, the last feature's changing fastest.
type Bands struct {
	Features []string    `json:"features"`
	Edges    [][]float64 `json:"edges,omitempty"`
	// Recencies are those of the features of quantile scores that count the days since an event.
	Recencies []string `json:"recencies,omitempty"`
	// Exact are those of the features of quantile scores that have no margin, such as totals that forget nothing.
	Exact []string `json:"exact,omitempty"`
	// Rules are expressions over Features. An empty one always holds.
	Rules []string `json:"rules,omitempty"`
}

// Classifier is a champion with its record. Its part's IDs are indexed like the model's Classes.
type Classifier struct {
	Model *classify.Model `json:"model"`
	// Decisions are the latest contests, oldest first.
	Decisions []Decision       `json:"decisions,omitempty"`
	Alarms    []classify.Alarm `json:"alarms,omitempty"`
	// Unusable counts the labels of which no example could be made.
	Unusable int `json:"unusable,omitempty"`
	// ToLabel lists the users most worth labelling next.
	ToLabel []string `json:"to_label,omitempty"`
}

// Decision is the result of one retraining, with the pipeline's clock in microseconds.
type Decision struct {
	At int64 `json:"at"`
	classify.Decision
}

// Centre returns a segment's centre among the prepared rows, or nil if the part has no such centre.
func (p *Part) Centre(id ID) []float32 {
	i := slices.Index(p.IDs, id)
	if i < 0 || p.Centres == nil {
		return nil
	}
	return p.Centres.Row(i).Value
}

// Columns names the elements of the Typical values of the part's segments.
func (p *Part) Columns() []string {
	switch {
	case p.Space != nil:
		return p.Space.Columns()
	case p.Bands != nil:
		return p.Bands.Features
	}
	return nil
}

// Features names the features that the part reads.
func (p *Part) Features() []string {
	if p.Space != nil {
		return p.Space.Features()
	}
	return p.Columns()
}

// Subjects returns the key that each of IDs belongs to, for a part that segments keys rather than users.
// It is nil for any other.
func (p *Part) Subjects() []string {
	if p.Affinity == nil {
		return nil
	}
	return p.Affinity.Names()
}
