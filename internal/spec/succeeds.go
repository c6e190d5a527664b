package spec

// NoPredecessor is the value of `succeeds` which says that a pipeline replaces no other.
const NoPredecessor = "none"

func (s *Spec) checkSucceeds() error {
	if s.Succeeds != "" && (s.Succeeds == s.Name || !pipelineName.MatchString(s.Succeeds)) {
		return s.Errorf("succeeds", "succeeds must be the name of another pipeline, or %s", NoPredecessor)
	}
	return nil
}
