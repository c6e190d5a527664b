package learn

import (
	"slices"

	"shoal/stages/assign"
)

// IDs holds, for each segmentation, the lasting id of each provisional one.
type IDs map[string]map[assign.ID]assign.ID

// Pairing holds users' live and candidate segments in one segmentation, in the same order.
type Pairing struct {
	Live, Candidate []assign.ID
	// Users says how many users each pair stands for. If it is nil, each is one user.
	Users []int
}

func (p Pairing) counts() map[[2]assign.ID]int {
	counts := map[[2]assign.ID]int{}
	for i := range min(len(p.Live), len(p.Candidate)) {
		users := 1
		if p.Users != nil {
			users = p.Users[i]
		}
		counts[[2]assign.ID{p.Live[i], p.Candidate[i]}] += users
	}
	return counts
}

// Promote continues with a candidate generation's Set. The Learner must be that of the candidate's spec,
// resumed from the live Set. Segments get the live ids that their names, keys or members have, and the rest
// get new ones.
func (l *Learner) Promote(candidate *assign.Set, pairings map[string]Pairing, at int64) (Outcome, IDs) {
	r := l.revise(at)
	ids := r.takeOver(candidate, func(s *succession) {
		s.matchKeys()
		if s.old != nil && !s.next.OfSubjects() {
			s.matchMembers(pairings[s.next.Segmentation])
		}
	}, nil)
	r.retireTheRest()
	return r.finish(), ids
}

// Preview returns the ids that a promotion would give the candidate's segments, by making one and throwing it away.
// An id that the live Set lacks is that of a new segment.
func Preview(live, candidate *assign.Set, pairings map[string]Pairing) IDs {
	l := &Learner{lastIDs: map[string]assign.ID{}}
	for i := 0; candidate != nil && i < len(candidate.Models); i++ {
		l.names = append(l.names, candidate.Models[i].Segmentation)
	}
	l.Resume(live, nil)
	_, ids := l.Promote(candidate, pairings, 0)
	return ids
}

// Inherit is Resume for a new pipeline that succeeds another, whose live Set is given. There is no Set until
// the first Refit that has users. Its segments get the predecessor's ids and given names by the usual rules,
// and it announces them all.
func (l *Learner) Inherit(predecessor *assign.Set, lastIDs map[string]assign.ID) {
	l.Resume(predecessor, lastIDs)
	l.inheriting = predecessor != nil
}

// announceInherited tells the new pipeline's consumers of the segments that the Refit found no news in.
func (r *revision) announceInherited() {
	r.out.Adopted = true
	for _, m := range r.next.Models {
		for i := range m.Segments {
			segment := &m.Segments[i]
			isOfSegment := func(a Announcement) bool { return a.Segmentation == m.Segmentation && a.Segment == segment.ID }
			if !slices.ContainsFunc(r.out.Announcements, isOfSegment) {
				r.announce(m, segment, assign.Birth)
			}
		}
	}
}
