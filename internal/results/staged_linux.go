package results

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd/"

// createUnnamed opens a file that is in no directory yet, on the file system of path. Not all of those can.
func createUnnamed(path string) (*os.File, error) {
	if _, err := os.Stat(descriptors); err != nil {
		return nil, err
	}
	descriptor, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

func nameFile(file *os.File, path string) error {
	opened := descriptors + strconv.Itoa(int(file.Fd()))
	if err := unix.Linkat(unix.AT_FDCWD, opened, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &os.PathError{Op: "link", Path: file.Name(), Err: err}
	}
	return nil
}
