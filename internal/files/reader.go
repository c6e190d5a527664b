package files

import (
	"errors"
	"time"

	"shoal/internal/scalar"
	"shoal/stages/decode"
)

// reader decodes a file's records on one goroutine.
type reader struct {
	file     *file
	input    Input
	decoders []*decode.Decoder
	latest   int64
}

func newReader(f *file, input Input, sources []*decode.Source, notations []decode.Notation) *reader {
	r := &reader{file: f, input: input, latest: time.Now().UnixMicro() + scalar.Day}
	for n, source := range sources {
		d := source.NewDecoder()
		d.SetNotation(notations[n])
		if f.header != nil {
			_ = d.BindColumns(f.header) // the header was accepted when the file was opened
		}
		r.decoders = append(r.decoders, d)
	}
	return r
}

// try decodes a record, unless it could not be split.
func (r *reader) try(d *decode.Decoder, cells [][]byte, splitErr error) ([]decode.Record, error) {
	switch {
	case splitErr != nil:
		return nil, splitErr
	case r.file.header == nil:
		return d.JSON(cells[0], r.latest)
	}
	return d.Row(cells, r.latest)
}

// decode returns a record's events for the input's n-th source, or notes why there are none.
func (r *reader) decode(n, line int, cells [][]byte, splitErr error, o *outcome) []decode.Record {
	records, err := r.try(r.decoders[n], cells, splitErr)
	if err == nil {
		o.Used++
	} else {
		r.note(n, line, err, o)
	}
	return records
}

func (r *reader) note(n, line int, err error, o *outcome) {
	if reject, ok := errors.AsType[*decode.Reject](err); ok {
		o.Rejected++
		o.rejected = append(o.rejected, Rejected{r.file.name, line, r.input.Sources[n], reject})
	} else if errors.Is(err, decode.ErrFiltered) {
		o.Filtered++
	} else {
		o.Skipped++
	}
}
