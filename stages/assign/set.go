// Package assign holds fitted models, and puts users in their segments. It never changes a model.
package assign

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"shoal/stages/affinity"
	"shoal/stages/classify"
	"shoal/stages/cluster"
	"shoal/stages/matrix"
	"shoal/stages/prepare"
)

// ID identifies a segment within its segmentation, for ever. 0 is no segment.
type ID uint32

// String returns "s4", or "" for no segment.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return "s" + strconv.FormatUint(uint64(id), 10)
}

// ParseID reads "s4" or "4".
func ParseID(text string) (ID, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "s"), 10, 32)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a segment id; write one like s4", text)
	}
	return ID(n), nil
}

// MarshalText writes what String returns.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) (err error) {
	if *id = 0; len(text) > 0 {
		*id, err = ParseID(string(text))
	}
	return err
}

// Set is the models of all of a pipeline's segmentations at one time: model.json. It is immutable,
// and its JSON round-trips exactly. Its methods take a nil Set as one with no models.
type Set struct {
	// Number rises with each new Set.
	Number int `json:"number"`
	// At is the pipeline's clock when the Set was made, in microseconds since the Unix epoch.
	At int64 `json:"at"`
	// Models are in the order of the spec. A segmentation that waits or is skipped has none.
	Models []*Model `json:"models"`
	// LastIDs holds the highest id that each segmentation, present or past, has ever used.
	LastIDs map[string]ID `json:"last_ids,omitempty"`
}

// Model is one segmentation's.
type Model struct {
	Segmentation string `json:"segmentation"`
	Method       string `json:"method"`
	// Recipe is a digest of the settings that the model was fitted with.
	Recipe  string  `json:"recipe"`
	Margin  float64 `json:"margin,omitempty"`
	SplitBy string  `json:"split_by,omitempty"`
	// Inputs names the earlier segmentations that serve as text features, with ids for values.
	Inputs []string `json:"inputs,omitempty"`
	// Segments are those of all parts, sorted by id.
	Segments []Segment `json:"segments"`
	// Parts has one element for each value of SplitBy, in order, or just one.
	Parts []*Part `json:"parts"`
	// Lineage holds the latest births, splits, merges and retirements, oldest first.
	Lineage []Event `json:"lineage,omitempty"`
}

// Segment describes one segment.
type Segment struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Named is true when a person chose the name, which then lasts.
	Named bool `json:"named,omitempty"`
	// Key stands for the segment's meaning. Equal keys are the same segment, in whichever Set they are.
	Key string `json:"key"`
	// Parents are the segments that it split from.
	Parents []ID `json:"parents,omitempty"`
	// Split is the value of SplitBy that the segment is for.
	Split string `json:"split,omitempty"`
	// Noise marks DBSCAN's users who are in no cluster.
	Noise bool `json:"noise,omitempty"`
	// Share is that of the part's users, when it was last measured.
	Share float64 `json:"share,omitempty"`
	// Typical is the members' mean for each of the part's Columns, in original units. It is nil if none were seen.
	Typical []float64 `json:"typical,omitempty"`
	// Traits are what a generated name says.
	Traits []Trait `json:"traits,omitempty"`
}

// Trait is one way in which a segment stands out.
type Trait struct {
	Column string `json:"column"`
	// Level is "no", "very low", "low", "high", "very high", "mostly" for a key or text, or "about" with a Value.
	Level string  `json:"level"`
	Value float64 `json:"value,omitempty"`
}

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
	// Choice holds the curves behind `k: auto`, from a sample of ChoiceUsers. Doubt is the evidence for another k since then.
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
	// Rules are expressions over Features. An empty one always holds.
	Rules []string `json:"rules,omitempty"`
}

// Classifier is a champion with its record. Its part's IDs are indexed like the model's Classes.
type Classifier struct {
	Model *classify.Model `json:"model"`
	// Decisions are the latest contests, oldest first.
	Decisions []Decision       `json:"decisions,omitempty"`
	Alarms    []classify.Alarm `json:"alarms,omitempty"`
	// ToLabel lists the users most worth labelling next.
	ToLabel []string `json:"to_label,omitempty"`
}

// Decision is the result of one retraining, with the pipeline's clock in microseconds.
type Decision struct {
	At int64 `json:"at"`
	classify.Decision
}

// Event is a turn in a segment's life.
type Event struct {
	// At is the pipeline's clock in microseconds, and Model the Number of the first Set after the event.
	At      int64  `json:"at"`
	Model   int    `json:"model"`
	Kind    string `json:"kind"`
	Segment ID     `json:"segment"`
	Name    string `json:"name"`
	Key     string `json:"key"`
	// Related are the segments that a new one's members came from, or that an ended one's went to.
	Related []ID `json:"related,omitempty"`
}

// The values of Event.Kind. A segment begins by Birth or Split, and ends by Merge or Retirement.
const (
	Birth      = "birth"
	Split      = "split"
	Merge      = "merge"
	Retirement = "retirement"
)

// Model returns a segmentation's model, or nil.
func (s *Set) Model(segmentation string) *Model {
	if s != nil {
		for _, m := range s.Models {
			if m.Segmentation == segmentation {
				return m
			}
		}
	}
	return nil
}

// Name returns a segment's name, or "" if the Set has no such segment.
func (s *Set) Name(segmentation string, id ID) string {
	if segment := s.Model(segmentation).Segment(id); segment != nil {
		return segment.Name
	}
	return ""
}

// Subjects returns, sorted, the keys that have a segment without being users: an affinity model's shows.
func (s *Set) Subjects() []string {
	if s == nil {
		return nil
	}
	var subjects []string
	for _, m := range s.Models {
		for _, p := range m.Parts {
			for i, id := range p.IDs {
				if p.Affinity != nil && id != 0 {
					subjects = append(subjects, p.Affinity.Shows[i].Name)
				}
			}
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// Segment returns the segment with the given id, or nil. m may be nil.
func (m *Model) Segment(id ID) *Segment {
	if m == nil {
		return nil
	}
	i := sort.Search(len(m.Segments), func(i int) bool { return m.Segments[i].ID >= id })
	if i == len(m.Segments) || m.Segments[i].ID != id {
		return nil
	}
	return &m.Segments[i]
}

// Part returns the part for a value of SplitBy, or nil. m may be nil.
func (m *Model) Part(value string) *Part {
	if m != nil {
		for _, p := range m.Parts {
			if p.Value == value {
				return p
			}
		}
	}
	return nil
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
