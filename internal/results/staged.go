package results

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
)

// staged is a file that is being written, and is not yet in its place.
type staged struct {
	*os.File
	path string
	// hidden is its name until then. Where the system allows, it has none while it is written, so that nothing is
	// left even if the process is killed or runs out of memory.
	hidden string
	named  bool
}

func stage(path string) (*staged, error) {
	s := &staged{path: path, hidden: filepath.Join(filepath.Dir(path), ".partial-"+rand.Text())}
	var err error
	s.File, err = createUnnamed(path)
	if err != nil {
		s.named = true
		s.File, err = os.Create(s.hidden)
	}
	return s, err
}

// finish closes the file, under its hidden name.
func (s *staged) finish() error {
	var err error
	if !s.named {
		err = nameFile(s.File, s.hidden)
	}
	return cmp.Or(err, s.Close())
}

func (s *staged) discard() {
	_ = s.Close()
	_ = os.Remove(s.hidden)
}
