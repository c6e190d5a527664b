package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"shoal/internal/retry"
)

// OutOfRangeError reports a position that the partition's log does not hold.
type OutOfRangeError struct {
	Partition Partition
	Offset    int64
	Span      Span
	// Diverged means that a new leader cut the log at Span.End. It may since have grown again, with other records.
	Diverged bool
}

func (e *OutOfRangeError) Error() string {
	switch {
	case e.Diverged:
		return fmt.Sprintf("%v: a new leader cut the log at offset %d after it was read up to %d",
			e.Partition, e.Span.End, e.Offset)
	case e.Offset < e.Span.Start:
		return fmt.Sprintf("%v: offsets %d to %d were deleted before they were read", e.Partition, e.Offset, e.Span.Start-1)
	}
	return fmt.Sprintf("%v: offset %d is past the end of the log, %d, so the log has lost records",
		e.Partition, e.Offset, e.Span.End)
}

// TopicChangedError reports that the topic being read is no longer the one with that name.
type TopicChangedError struct {
	Topic    string
	Was, Now [16]byte // Now is zero when the topic is gone
}

func (e *TopicChangedError) Error() string {
	if e.Now == [16]byte{} {
		return fmt.Sprintf("topic %s was deleted", e.Topic)
	}
	return fmt.Sprintf("topic %s was deleted and created again", e.Topic)
}

// MissingTopicError reports that a topic does not exist.
type MissingTopicError struct{ Topic string }

func (e *MissingTopicError) Error() string {
	return fmt.Sprintf("topic %s does not exist: check its name, or create it", e.Topic)
}

// UnreachableError is a failure to get any answer.
type UnreachableError struct {
	Who   string
	Cause error
}

func (e *UnreachableError) Error() string { return e.Who + ": " + e.Cause.Error() }
func (e *UnreachableError) Unwrap() error { return e.Cause }

// errUnavailable is wrapped by errors about something that the cluster will soon have.
var errUnavailable = errors.New("unavailable")

// Retriable reports whether the call that returned err is worth making again.
func Retriable(err error) bool {
	if code, ok := errors.AsType[kafkago.Error](err); ok {
		err = kerr.ErrorForCode(int16(code))
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return code.Retriable || code == kerr.RebalanceInProgress || code == kerr.IllegalGeneration ||
			code == kerr.UnknownMemberID
	}
	untrusted := errors.As(err, new(*tls.CertificateVerificationError))
	return errors.Is(err, errUnavailable) || errors.As(err, new(*UnreachableError)) && !untrusted
}

func unreachable(ctx context.Context, who string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer in time")
	}
	return &UnreachableError{who, err}
}

// refusal turns a broker's error code and message into an error about subject, or nil for no error.
func refusal(code int16, subject any, message string) error {
	switch {
	case code == 0:
		return nil
	case message != "":
		return fmt.Errorf("%v: %w (%s)", subject, kerr.ErrorForCode(code), message)
	}
	return fmt.Errorf("%v: %w", subject, kerr.ErrorForCode(code))
}

// await is for the calls that promise to wait until the cluster is ready for them. A limit of 0 is no limit.
func (c *Client) await(ctx context.Context, limit time.Duration, ready func() error) error {
	began := time.Now()
	return retry.Until(ctx, func() (bool, error) {
		err := ready()
		waited := time.Since(began)
		if !Retriable(err) || limit > 0 && waited > limit {
			return true, err
		}
		if waited > connectTimeout {
			c.config.Log.Warn("waiting for Kafka", zap.Error(err))
		}
		return false, nil
	})
}
