package decode

import (
	"errors"
	"fmt"
)

// Records that are neither used nor wrong.
var (
	ErrFiltered = errors.New("the record fails `where`")
	ErrSkipped  = errors.New("the record is empty")

	errTombstone = fmt.Errorf("%w: it has no value", ErrSkipped)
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

// Reject says why a record can never be used. Any other error from a Decoder is retriable.
type Reject struct {
	Cause  string
	Detail string
	// Field is the field at fault, if there is one.
	Field string
	// WrongEncoding says that the fault is text that is not UTF-8.
	WrongEncoding bool
}

func (r *Reject) Error() string { return r.Cause + ": " + r.Detail }

func rejectf(cause, format string, args ...any) *Reject {
	return &Reject{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Oversized returns the Reject for a record that is longer than MaxRecordBytes.
func Oversized() *Reject {
	return rejectf(TooLarge, "the record is over the limit of %d MiB", MaxRecordBytes>>20)
}

func rejectNesting() error {
	return rejectf(TooLarge, "the record is nested over the limit of %d deep", MaxDepth)
}

func (f *field) rejectf(cause, format string, args ...any) *Reject {
	subject := f.name
	if from := f.described.From; from != "" && from != f.name {
		subject = fmt.Sprintf("%s (from %s)", f.name, from)
	}
	return &Reject{Cause: cause, Field: f.name, Detail: subject + " " + fmt.Sprintf(format, args...)}
}

func (f *field) rejectMissing() error {
	switch {
	case f.isUser:
		return f.rejectf(NoUser, "is missing, empty or masked, so the record has no user")
	case f.isTime() && f.program != nil:
		return f.rejectf(BadTime, "is missing: %s gives no time", f.described.Expr)
	case f.described.From == timestampPath:
		return f.rejectf(MissingField, "is missing: only a Kafka record has a timestamp, so name the source's `time`")
	}
	return f.rejectf(MissingField, "is missing or empty")
}

// quote shows a value in a message, cut short if it is long.
func quote(text []byte) string {
	const shown = 60
	if len(text) > shown {
		return fmt.Sprintf("%q…", text[:shown])
	}
	return fmt.Sprintf("%q", text)
}
