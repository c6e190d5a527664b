package method

import (
	"slices"
	"sort"
	"time"
)

// Model is one segmentation's.
type Model struct {
	Segmentation string `json:"segmentation"`
	Method       string `json:"method"`
	// Recipe is a digest of the settings that the model was fitted with.
	Recipe string  `json:"recipe"`
	Margin float64 `json:"margin,omitempty"`
	// Settle is how long a move must stay right before it is made. Before SettleFrom, in microseconds on the
	// pipeline's clock, no move waits: the segments have just been replaced, and everyone is being placed anew.
	Settle     time.Duration `json:"settle,omitempty"`
	SettleFrom int64         `json:"settle_from,omitempty"`
	SplitBy    string        `json:"split_by,omitempty"`
	// Inputs names the earlier segmentations that serve as text features, with ids for values.
	Inputs []string `json:"inputs,omitempty"`
	// Segments are those of all parts, sorted by id.
	Segments []Segment `json:"segments"`
	// Parts has one element for each value of SplitBy, in order, or just one.
	Parts []*Part `json:"parts"`
	// Lineage holds the latest births, splits, merges and retirements, oldest first.
	Lineage []Event `json:"lineage,omitempty"`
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

// OfSubjects reports whether the model segments keys, such as shows, rather than users.
func (m *Model) OfSubjects() bool { return len(m.Parts) > 0 && m.Parts[0].Affinity != nil }

// SplitsByInput reports whether the values of SplitBy are the ids of an earlier segmentation.
func (m *Model) SplitsByInput() bool { return slices.Contains(m.Inputs, m.SplitBy) }
