package spec

// Classifier holds the settings of a segmentation whose method is classifier.
type Classifier struct {
	// Label names the feature that holds a user's trusted label: the `last` of a text field of a labels source.
	Label string `json:"label,omitempty" yaml:"label"`
}
