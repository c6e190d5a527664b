package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// maxChunksAhead is how far a file is read for a date that settles its order: a sorted one may start on the 1st.
const maxChunksAhead = 64

// marks counts what numbers show about their decimal mark. 12,50 and 1,234.50 prove one, and 1,234 does not.
type marks struct {
	points, commas int
	grouped        int // with a point, or none, and separated thousands
	// doubtfulPoint is a number such as 1.234, and doubtfulCommas counts those such as 1,234.
	doubtfulPoint  string
	doubtfulCommas int
}

func (m *marks) note(digits []byte) {
	_, plain := scalar.Number(digits)
	_, point := scalar.Localised(digits, '.')
	_, comma := scalar.Localised(digits, ',')
	switch {
	case comma && !point:
		m.commas++
	case point && !comma && plain:
		m.points++
	case point && !comma:
		m.grouped++
	case comma && plain && m.doubtfulPoint == "" && bytes.IndexByte(digits, '.') >= 0:
		m.doubtfulPoint = string(digits)
	case comma && bytes.IndexByte(digits, ',') >= 0:
		m.doubtfulCommas++
	}
}

// proven returns 0 if the numbers are plain, or if they prove nothing.
func (m *marks) proven() byte {
	switch {
	case m.commas > m.points+m.grouped:
		return ','
	case m.commas == 0 && (m.grouped > 0 || m.points > 0 && m.doubtfulCommas > 0):
		return '.'
	}
	return 0
}

// checkDoubts refuses a file in which 1.234 would be read plainly, though there are signs that it means thousands.
func (m *marks) checkDoubts(f *file, stated string) error {
	switch {
	case m.doubtfulPoint == "":
	case f.isTyped && m.commas > 0:
		return fmt.Errorf("it has %s, which beside its texts with decimal commas may mean thousands; "+
			"convert those columns to numbers", m.doubtfulPoint)
	case f.delimiter == ";" && stated == "" && m.proven() == 0 && m.points == 0:
		return fmt.Errorf(`it has %s, which among semicolons may mean thousands; `+
			`state the source's decimal: "." or decimal: ","`, m.doubtfulPoint)
	}
	return nil
}

// survey gathers what the first records of a file prove about the values that some sources read.
type survey struct {
	marks marks
	// dates counts those such as 03/04/2026 by the order that they prove, which may be none.
	dates      [3]int
	currencies currencies
	fault      error
}

// currencies holds the one currency of each field that has had any, by source. All of a job's files share it.
type currencies map[string]map[string]string

func (s *survey) noteNumber(source *spec.Source, field *spec.Field, text []byte) {
	amount := scalar.CutAmount(text)
	s.marks.note(amount.Digits)
	_, withPoint := amount.Value('.')
	_, withComma := amount.Value(',')
	if len(amount.Currency) == 0 || !withPoint && !withComma || field.Currency != "" {
		return
	}
	switch known := s.currencies[source.Name][field.Name]; {
	case known == "":
		s.currencies[source.Name][field.Name] = string(amount.Currency)
	case known != string(amount.Currency) && s.fault == nil:
		s.fault = fmt.Errorf("%s has amounts in %s and in %s, which cannot be added together; convert them, "+
			"or keep one currency with `where`", field.From, known, amount.Currency)
	}
}

func (s *survey) noteDate(text []byte) {
	if order, isDate := scalar.ProvenOrder(text); isDate {
		s.dates[order]++
	}
}

// dateOrder is unknown if the dates prove both orders, as when a spreadsheet has converted only some.
func (s *survey) dateOrder() scalar.DateOrder {
	switch days, months := s.dates[scalar.DayFirst], s.dates[scalar.MonthFirst]; {
	case days > 0 && months == 0:
		return scalar.DayFirst
	case months > 0 && days == 0:
		return scalar.MonthFirst
	}
	return scalar.UnknownOrder
}

func (s *survey) awaitsDate() bool {
	return s.dates[scalar.UnknownOrder] > 0 && s.dates[scalar.DayFirst]+s.dates[scalar.MonthFirst] == 0
}

// noteRecord looks at the record that a decoder has just tried.
func (s *survey) noteRecord(d *decode.Decoder) {
	source := d.Source().Spec()
	for slot, field := range source.Fields {
		switch {
		case field.Lookup != nil:
		case field.Type == spec.TypeNumber:
			d.Written(slot, func(text []byte) { s.noteNumber(source, field, text) })
		case field.Type == spec.TypeTime && field.Layout+field.Since+source.Layout == "":
			d.Written(slot, s.noteDate)
		}
	}
}

// findNotations returns each source's notation for a file: what its spec states, and what the file proves.
func findNotations(f *file, r readers, known currencies) ([]decode.Notation, error) {
	notations := make([]decode.Notation, len(r.sources))
	for n, source := range r.sources {
		notations[n] = source.Notation()
		name := source.Spec().Name
		if known[name] == nil {
			known[name] = notations[n].Currencies
		}
	}
	s := &survey{currencies: known}
	if err := s.read(newReader(f, Input{}, r.sources, notations)); err != nil {
		return nil, err
	}
	if f.isTyped {
		s.marks.points = 0 // they may be typed numbers, which show nothing about those in text
	}
	if err := s.marks.checkDoubts(f, r.settings.Decimal); err != nil {
		return nil, err
	}
	for n, source := range r.sources {
		notations[n].DateOrder = s.dateOrder()
		notations[n].Currencies = known[source.Spec().Name]
		notations[n].PlainFirst = f.isTyped
		if notations[n].Decimal == 0 {
			notations[n].Decimal = s.marks.proven()
		}
	}
	return notations, nil
}

func (s *survey) read(r *reader) error {
	for c := r.file.ahead[0]; ; {
		r.file.each(c, func(_ int, cells [][]byte, err error) {
			for _, d := range r.decoders {
				if _, err := r.try(d, cells, err); !errors.Is(err, decode.ErrFiltered) && cells != nil {
					s.noteRecord(d)
				}
			}
		})
		if s.fault != nil || !s.awaitsDate() || len(r.file.ahead) == maxChunksAhead {
			return s.fault
		}
		var err error
		if c, err = r.file.readAhead(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// smallTimes are ranges of seconds since 1970 that other ways of writing a time fall in.
var smallTimes = []struct {
	low, high float64
	advice    string
}{
	{10_000, 24_999, "days since 1970, as Kafka Connect writes dates; give it `layout: days`"},
	{25_000, 59_999, "a spreadsheet's dates; give it `layout: days, since: 1899-12-30`"},
	{197_001, 209_912, "months; give it `layout: YYYYMM`"},
}

// checkSmallTimes refuses a time field whose first values, read as seconds, all fall where other spellings would.
func (r *reader) checkSmallTimes() error {
	for _, d := range r.decoders {
		source := d.Source().Spec()
		for slot, f := range source.Fields {
			if f.Type != spec.TypeTime || f.From == "" || f.Layout+f.Since+source.Layout != "" || f.Name == source.Updated {
				continue
			}
			low, high := r.rangeOfSeconds(d, slot)
			for _, small := range smallTimes {
				if low >= small.low && high <= small.high && low <= high {
					return fmt.Errorf("%s holds numbers such as %.0f, which look like %s, or `layout: seconds`",
						f.From, low, small.advice)
				}
			}
		}
	}
	return nil
}

func (r *reader) rangeOfSeconds(d *decode.Decoder, slot int) (low, high float64) {
	const tried = 1000
	low, high = math.Inf(1), math.Inf(-1)
	seen := 0
	r.file.each(r.file.ahead[0], func(_ int, cells [][]byte, err error) {
		seen++
		if seen > tried {
			return
		}
		if records, err := r.try(d, cells, err); err == nil && !records[0].Removed {
			if seconds := records[0].Env.Values[slot].Number / scalar.Second; !math.IsNaN(seconds) {
				low, high = min(low, seconds), max(high, seconds)
			}
		}
	})
	return low, high
}
