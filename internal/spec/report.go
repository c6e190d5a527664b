package spec

// Report holds the settings of the analyses that span segmentations.
type Report struct{}

// checkReport fills in the report's defaults and validates them.
func (s *Spec) checkReport() error { return nil }
