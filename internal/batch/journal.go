package batch

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"sync/atomic"

	"shoal/stages/userdata"
)

// spill is the file in which events wait to be folded, so that memory follows the users and not their events.
// Many goroutines may use it at once. With no file, everything stays in memory.
type spill struct {
	file *os.File
	size atomic.Int64
}

// extent is a block of entries in the spill.
type extent struct {
	start int64
	size  int
}

// journal holds some users' packed events in the order of the files: blocks in the spill, and then a tail in memory.
type journal struct {
	blocks []extent
	tail   userdata.Entries
}

const blockBytes = 64 << 10

func (j *journal) add(s *spill, entries userdata.Entries) error {
	if len(j.tail)+len(entries) > blockBytes {
		if err := j.flush(s); err != nil {
			return err
		}
	}
	j.tail = append(j.tail, entries...)
	return nil
}

// flush moves the tail to the spill.
func (j *journal) flush(s *spill) error {
	if s.file == nil || len(j.tail) == 0 {
		return nil
	}
	size := int64(len(j.tail))
	block := extent{start: s.size.Add(size) - size, size: len(j.tail)}
	if _, err := s.file.WriteAt(j.tail, block.start); err != nil {
		return fmt.Errorf("cannot set events aside beside the results: %w; free space there, or choose another place", err)
	}
	j.blocks = append(j.blocks, block)
	j.tail = j.tail[:0]
	return nil
}

// journalReader reads journals on one goroutine. After an error it yields nothing, so callers check err at the end.
type journalReader struct {
	spill  *spill
	buffer userdata.Entries
	err    error
}

// all yields each user and event, which are valid only until the next.
func (r *journalReader) all(j *journal) iter.Seq2[[]byte, []byte] {
	return func(yield func(user, event []byte) bool) {
		for i := 0; i <= len(j.blocks) && r.err == nil; i++ {
			for user, event := range r.block(j, i).All {
				if !yield(user, event) {
					return
				}
			}
		}
	}
}

func (r *journalReader) block(j *journal, i int) userdata.Entries {
	if i == len(j.blocks) {
		return j.tail
	}
	block := j.blocks[i]
	r.buffer = slices.Grow(r.buffer[:0], block.size)[:block.size]
	if _, err := r.spill.file.ReadAt(r.buffer, block.start); err != nil {
		r.err = fmt.Errorf("cannot read back the events that were set aside: %w", err)
		return nil
	}
	return r.buffer
}
