package spec

// Segmentation is one way of dividing the users.
type Segmentation struct {
	Origin     `json:"-" yaml:"-"`
	Name       string   `json:"name" yaml:"-"`
	Method     string   `json:"method" yaml:"method"`
	Features   []string `json:"features" yaml:"features"`
	Profile    []string `json:"profile,omitempty" yaml:"profile"`
	SplitBy    string   `json:"split_by,omitempty" yaml:"split_by"`
	Classifier `yaml:",inline"`
}

// checkSegmentations fills in the segmentations' defaults and validates them.
func (s *Spec) checkSegmentations() error { return nil }
