package inspect

// hashSet holds hashes in one flat table, as there may be one for each of millions of records.
type hashSet struct {
	slots []uint64 // 0 is a free slot
	size  int
}

// addAll returns how many of the hashes were in the set already.
func (s *hashSet) addAll(hashes []uint64) (repeats int64) {
	for 4*(s.size+len(hashes)) > 3*len(s.slots) {
		s.grow()
	}
	for _, hash := range hashes {
		if !s.add(max(hash, 1)) {
			repeats++
		}
	}
	return repeats
}

func (s *hashSet) add(hash uint64) (isNew bool) {
	mask := uint64(len(s.slots) - 1)
	for i := hash & mask; s.slots[i] != hash; i = (i + 1) & mask {
		if s.slots[i] == 0 {
			s.slots[i] = hash
			s.size++
			return true
		}
	}
	return false
}

func (s *hashSet) grow() {
	old := s.slots
	*s = hashSet{slots: make([]uint64, max(1024, 2*len(old)))}
	for _, hash := range old {
		if hash != 0 {
			s.add(hash)
		}
	}
}
