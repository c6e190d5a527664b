package spec

import "fmt"

// Origin remembers where a part of the spec was written, for error messages.
type Origin struct {
	File  string
	Line  int
	Lines map[string]int
}

// Errorf returns an error that names the file and the line of key, or of the part itself if key is absent.
func (o Origin) Errorf(key, format string, args ...any) error {
	line, ok := o.Lines[key]
	if !ok {
		line = o.Line
	}
	return fmt.Errorf("%s:%d: %w", o.File, line, fmt.Errorf(format, args...))
}
