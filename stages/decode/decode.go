// Package decode turns a source's records into typed values.
//
// Each format only finds the raw cell at each path that the spec reads. Everything after
// that (types, defaults, expressions, `where`) is shared, so all formats mean the same.
package decode

import (
	"errors"
	"fmt"
	"math"
	"time"

	"shoal/internal/spec"
	"shoal/stages/delimited"
	"shoal/stages/formula"
	"shoal/stages/scalar"
)

// Limits on a record. Past one, the record is rejected as TooLarge.
const (
	MaxRecordBytes = 1 << 20
	MaxDepth       = 100
	MaxIDBytes     = 256
	MaxTextBytes   = 8 << 10
)

// earliest is the start of 1900. An event before it is some language's zero time.
const earliest = -2208988800 * scalar.Second

// Records that are neither used nor wrong.
var (
	ErrFiltered = errors.New("the record fails `where`")
	ErrSkipped  = errors.New("the record is empty")
)

// The values of Reject.Cause.
const (
	Malformed     = "malformed"
	TooLarge      = "too_large"
	UnknownSchema = "unknown_schema"
	NoUser        = "no_user"
	MissingField  = "missing_field"
	BadValue      = "bad_value"
	UnlistedValue = "unlisted_value"
	BadTime       = "bad_time"
	FutureTime    = "future_time"
)

// Reject says why a record can never be used. Any other error from a Decoder may pass, and calls for a retry.
type Reject struct {
	Cause  string
	Detail string
	// Field is the field at fault, if there is one.
	Field string
}

func (r *Reject) Error() string { return r.Cause + ": " + r.Detail }

func rejectf(cause, format string, args ...any) *Reject {
	return &Reject{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Record is a decoded record. It is valid until its Decoder's next call, and while the input is unchanged.
type Record struct {
	User []byte
	Time int64
	// ID is empty unless the source has `id` and the record holds it.
	ID []byte
	// Updated is 0 unless the source has `updated` and the record holds it.
	Updated int64
	// Removed marks a delete, or a version that fails `where`. Only the fields above are then set, and Time may be 0.
	Removed bool
	Env     formula.Env
}

// Decoder decodes one source's records. It is for one goroutine.
type Decoder struct {
	*Source
	record  Record
	cells   []cell // one for each input
	scratch []byte
	tabular bool // the cells are a table's, whose numbers are never encoded
	decimal byte // the mark of numbers in text, or 0 if it is not known

	json     jsonScanner
	table    binding
	splitter *delimited.Splitter

	registry Registry
	readers  schemaCache
	connect  connectSchema
}

// NewDecoder returns a decoder for one goroutine.
func (s *Source) NewDecoder() *Decoder {
	d := &Decoder{Source: s, cells: make([]cell, s.inputs), decimal: s.statedDecimal()}
	d.record.Env.Values = make([]formula.Value, len(s.variables))
	d.json.objects = make([]objectMemory, s.nodes)
	return d
}

// Message decodes a Kafka value in the source's format. An event time after latest is rejected.
func (d *Decoder) Message(value []byte, latest int64) (*Record, error) {
	return d.MessageWithHeader(value, nil, latest)
}

// MessageWithHeader is Message for a record whose SchemaHeader has the given value, which is nil if it has none.
func (d *Decoder) MessageWithHeader(value, header []byte, latest int64) (*Record, error) {
	if d.format == spec.FormatJSON {
		if len(value) > 0 && value[0] <= guidFrame && header == nil {
			if _, payload, ok := cutFrame(value); ok {
				value = payload
			}
		}
		return d.JSON(value, latest)
	}
	if err := d.begin(value); err != nil {
		return nil, err
	}
	if d.format == spec.FormatCSV {
		return d.line(value, latest)
	}
	if err := d.scanBinary(value, header); err != nil {
		return nil, err
	}
	return d.unwrap(latest)
}

// JSON decodes a JSON object, whatever the source's format.
func (d *Decoder) JSON(value []byte, latest int64) (*Record, error) {
	if err := d.begin(value); err != nil {
		return nil, err
	}
	if err := d.scanJSON(value); err != nil {
		return nil, err
	}
	return d.unwrap(latest)
}

func (d *Decoder) begin(value []byte) error {
	if len(value) == 0 {
		return ErrSkipped
	}
	if len(value) > MaxRecordBytes {
		return Oversized()
	}
	d.reset()
	return nil
}

// Oversized returns the Reject for a record that is longer than MaxRecordBytes.
func Oversized() *Reject {
	return rejectf(TooLarge, "the record is over the limit of %d MiB", MaxRecordBytes>>20)
}

func (d *Decoder) reset() {
	for i := range d.cells {
		d.cells[i].kind = absent
	}
	d.scratch, d.tabular = d.scratch[:0], false
	d.record.Env.Reset()
}

// keep adopts the scratch buffer after something was appended to it, and returns what was appended.
func (d *Decoder) keep(grown []byte) []byte {
	start := len(d.scratch)
	d.scratch = grown
	return grown[start:len(grown):len(grown)]
}

// finish turns cells into a record. It reads the fields of `where` first, so that
// a source need not be able to read the other kinds of record on its topic.
func (d *Decoder) finish(deleted bool, latest int64) (*Record, error) {
	r := &d.record
	r.Removed = deleted
	if deleted {
		return d.removal(d.identity, latest)
	}
	if d.where != nil {
		if err := d.fill(d.filter); err != nil {
			return nil, err
		}
		if !d.where.Bool(&r.Env) {
			if d.id == nil {
				return nil, ErrFiltered
			}
			r.Removed = true
			return d.removal(d.identity, latest)
		}
	}
	if err := d.fill(d.rest); err != nil {
		return nil, err
	}
	if err := d.identify(); err != nil {
		return nil, err
	}
	at := r.Env.Values[d.time.slot].Number
	if !(at >= earliest && at <= float64(latest)) {
		return nil, d.rejectTime(at)
	}
	r.Time = int64(at)
	return r, nil
}

// removal needs only to say which event is gone: a cancellation often holds little else.
func (d *Decoder) removal(identity []*field, latest int64) (*Record, error) {
	r := &d.record
	if d.id.optional && d.fill(d.idOnly) == nil && len(r.Env.Values[d.id.slot].Text) == 0 {
		return nil, ErrFiltered
	}
	if err := d.fill(identity); err != nil {
		return nil, err
	}
	if err := d.identify(); err != nil {
		return nil, err
	}
	r.Time = 0
	if d.fill(d.timeOnly) == nil {
		if at := r.Env.Values[d.time.slot].Number; at >= earliest && at <= float64(latest) {
			r.Time = int64(at)
		}
	}
	return r, nil
}

func (d *Decoder) identify() error {
	r := &d.record
	if r.User = r.Env.Values[d.user.slot].Text; len(r.User) == 0 {
		if d.user.optional {
			return ErrFiltered
		}
		return d.user.rejectMissing()
	}
	if d.id == nil {
		return nil
	}
	if r.ID = r.Env.Values[d.id.slot].Text; len(r.ID) == 0 && !d.id.optional {
		return d.id.rejectMissing()
	}
	if r.Updated = 0; d.updated != nil {
		if n := r.Env.Values[d.updated.slot].Number; math.Abs(n) < math.MaxInt64 {
			r.Updated = int64(n)
		}
	}
	return nil
}

func (d *Decoder) rejectTime(at float64) error {
	if math.IsNaN(at) {
		return d.time.rejectMissing()
	}
	written := time.UnixMicro(int64(at)).UTC().Format(time.RFC3339)
	if at < earliest {
		return d.time.rejectf(BadTime, "is %s, before 1900", written)
	}
	return d.time.rejectf(FutureTime, "is %s, over a day in the future", written)
}
