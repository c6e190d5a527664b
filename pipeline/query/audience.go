package query

import (
	"fmt"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/assign"
)

// Audience chooses users by their segments. It holds, by slot, the segments of which a user must be in one.
// An empty Audience is everyone.
type Audience map[int][]assign.ID

// Includes reports whether a user with these segments is in the audience.
func (a Audience) Includes(segments []assign.ID) bool {
	for slot, wanted := range a {
		if !slices.Contains(wanted, segments[slot]) {
			return false
		}
	}
	return true
}

// Audience reads choices of the form SEGMENTATION=SEGMENT, where a segment is given by its id or its name.
func (v *View) Audience(choices []string) (Audience, error) {
	var segmentations []string
	for _, s := range v.Generation.Spec.Segmentations {
		segmentations = append(segmentations, s.Name)
	}
	audience := Audience{}
	for _, choice := range choices {
		name, segment, ok := strings.Cut(choice, "=")
		if !ok {
			return nil, fmt.Errorf("write a segment as SEGMENTATION=ID, such as value=s2, not %q", choice)
		}
		if !slices.Contains(segmentations, name) {
			return nil, fmt.Errorf("unknown segmentation %q%s", name, spec.Hint(name, segmentations))
		}
		ids, err := v.findSegments(name, segment)
		if err != nil {
			return nil, err
		}
		slot := slices.Index(v.Generation.Slots, name)
		audience[slot] = append(audience[slot], ids...)
	}
	return audience, nil
}

// findSegments prefers an id to a name. Under `split_by`, several segments may have one name.
func (v *View) findSegments(segmentation, wanted string) ([]assign.ID, error) {
	model := v.Set().Model(segmentation)
	if model == nil {
		return nil, fmt.Errorf("%s has no segments yet; they come with its first fit", segmentation)
	}
	var named []assign.ID
	var known []string
	for _, segment := range model.Segments {
		switch wanted {
		case segment.ID.String():
			return []assign.ID{segment.ID}, nil
		case segment.Name:
			named = append(named, segment.ID)
		}
		known = append(known, segment.ID.String(), segment.Name)
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("%s has no segment %q now%s", segmentation, wanted, spec.Hint(wanted, known))
	}
	return named, nil
}
