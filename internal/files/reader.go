package files

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/scalar"
)

// reader decodes a file's records on one goroutine.
type reader struct {
	file     *file
	input    Input
	decoders []*decode.Decoder
	latest   int64
}

func newReader(f *file, input Input, sources []*decode.Source) *reader {
	r := &reader{file: f, input: input, latest: time.Now().UnixMicro() + scalar.Day}
	for _, source := range sources {
		d := source.NewDecoder()
		if f.header != nil {
			_ = d.BindColumns(f.header) // open has accepted the header
			notation := source.Notation()
			notation.Decimal = f.decimal
			d.SetNotation(notation)
		}
		r.decoders = append(r.decoders, d)
	}
	return r
}

// decode returns a record for the input's n-th source, or notes why there is none.
func (r *reader) decode(n, line int, cells [][]byte, err error, o *outcome) (record []decode.Record) {
	switch {
	case err != nil:
	case r.file.header == nil:
		record, err = r.decoders[n].JSON(cells[0], r.latest)
	default:
		record, err = r.decoders[n].Row(cells, r.latest)
	}
	if err == nil {
		o.Used++
	} else {
		r.note(n, line, err, o)
	}
	return record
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

// checkSmallTimes refuses a time field whose first values, read as seconds since 1970, all fall where other spellings would.
func (r *reader) checkSmallTimes() error {
	for n, d := range r.decoders {
		source := d.Source().Spec()
		low, high := slices.Repeat([]float64{math.Inf(1)}, len(source.Fields)), slices.Repeat([]float64{math.Inf(-1)}, len(source.Fields))
		var o outcome
		r.file.each(r.file.first, func(line int, cells [][]byte, err error) {
			if o.Used+o.Rejected > 1000 {
				return
			}
			if record := r.decode(n, line, cells, err, &o); record != nil && !record[0].Removed {
				for i, v := range record[0].Env.Values {
					if seconds := v.Number / scalar.Second; !math.IsNaN(seconds) {
						low[i], high[i] = min(low[i], seconds), max(high[i], seconds)
					}
				}
			}
		})
		for i, f := range source.Fields {
			switch {
			case f.Type != spec.TypeTime || f.From == "" || f.Layout+f.Since+source.Layout != "" || low[i] > high[i] || f.Name == source.Updated:
			case low[i] >= 25_000 && high[i] < 60_000:
				return fmt.Errorf("%s holds numbers such as %.0f, which look like a spreadsheet's dates; give it `layout: days, since: 1899-12-30`, or `layout: seconds`", f.From, low[i])
			case low[i] >= 197_001 && high[i] <= 209_912:
				return fmt.Errorf("%s holds numbers such as %.0f, which look like months; give it `layout: YYYYMM`, or `layout: seconds`", f.From, low[i])
			}
		}
	}
	return nil
}
