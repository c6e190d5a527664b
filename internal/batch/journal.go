package batch

import "shoal/stages/fold"

// journal holds users' packed events in the order of the files. It grows by blocks, so it is never copied.
type journal []fold.Entries

func (j *journal) add(entries fold.Entries) {
	const largestBlock = 128 << 10
	n, room := len(*j), 0
	if n > 0 {
		last := &(*j)[n-1]
		if room = cap(*last); len(*last)+len(entries) <= room {
			*last = append(*last, entries...)
			return
		}
	}
	*j = append(*j, append(make(fold.Entries, 0, max(len(entries), min(2*room, largestBlock))), entries...))
}

func (j journal) all(yield func(user, event []byte) bool) {
	for _, block := range j {
		for user, event := range block.All {
			if !yield(user, event) {
				return
			}
		}
	}
}
