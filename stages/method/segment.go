package method

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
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
	*id = 0
	if len(text) > 0 {
		*id, err = ParseID(string(text))
	}
	return err
}

// Segment describes one segment.
type Segment struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Named is true when a person chose the name, which then lasts.
	Named bool `json:"named,omitempty"`
	// Label is the name that the spec gives a band, without the name of its part.
	Label string `json:"label,omitempty"`
	// Key stands for the segment's meaning. Equal keys in one part are the same segment, in whichever Set they are.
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
	// Scores holds a quantile band's score for each of the part's Columns.
	Scores []int `json:"scores,omitempty"`
	// Leanings say on which side of the population a cluster lies in the numbers that set it apart: 1 or -1 where
	// it does now, and 2 or -2 where that has ever been among its main marks.
	Leanings map[string]int `json:"leanings,omitempty"`
	// Traits are what a generated name says.
	Traits []Trait `json:"traits,omitempty"`
}

// Trait is one way in which a segment stands out: a claim that its members bear out.
type Trait struct {
	Column string `json:"column"`
	// Level is a word such as "high" or "mostly". "exactly" and "about" take a Value, and "between" UpTo as well.
	Level string  `json:"level"`
	Value float64 `json:"value,omitempty"`
	UpTo  float64 `json:"up_to,omitempty"`
}

// These start the keys of segments.
const (
	clusterKey    = "cluster "
	classKey      = "class "
	ruleKey       = "rule "
	neighboursKey = "neighbours "
)

// ClusterKey makes the key of a cluster from whatever tells it from all others.
func ClusterKey(origin ...any) string {
	return fmt.Sprintf("%s%016x", clusterKey, xxhash.Sum64(fmt.Append(nil, origin...)))
}

// IsCluster reports whether the segment was found in the data, as opposed to declared.
func (s *Segment) IsCluster() bool { return strings.HasPrefix(s.Key, clusterKey) }

// IsClass reports whether the segment is a classifier's class.
func (s *Segment) IsClass() bool { return strings.HasPrefix(s.Key, classKey) }

// Declared returns the name that the spec or the labels give a band or a class, or "" if they give none.
func (s *Segment) Declared() string {
	switch {
	case s.Label != "":
		return s.Label
	case s.IsClass():
		return strings.TrimPrefix(s.Key, classKey)
	case s.IsCluster() || s.Noise || strings.HasPrefix(s.Key, neighboursKey):
		return ""
	}
	// What is left is a band with no name of its own, whose key ends in its meaning, or one from before labels.
	name := s.Name
	switch {
	case strings.HasPrefix(s.Key, ruleKey):
		name = strings.TrimPrefix(s.Key, ruleKey)
	case s.Named:
		return ""
	}
	if _, bare, prefixed := strings.Cut(name, s.Split+": "); prefixed && s.Split != "" {
		name = bare
	}
	if !strings.HasPrefix(s.Key, ruleKey) && strings.HasSuffix(s.Key, " "+name) {
		return ""
	}
	return name
}
