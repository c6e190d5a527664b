package summary

import (
	"io"
	"text/tabwriter"
)

// NewTable returns a writer that lines up cells which end in tabs. It must be flushed.
func NewTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }
