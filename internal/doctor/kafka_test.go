package doctor

import (
	"slices"
	"testing"
)

func TestRejectsTopicsAreExaminedOnceThereIsACandidate(t *testing.T) {
	var subject Subject
	subject.AddRejects("shop", []string{"g1"})
	subject.AddRejects("hotel", []string{"g1", "next"})
	var names []string
	for _, topic := range subject.Own {
		names = append(names, topic.Name)
	}
	if want := []string{"shoal.hotel.g1.rejects", "shoal.hotel.next.rejects"}; !slices.Equal(names, want) {
		t.Errorf("examined %q, want %q", names, want)
	}
}
