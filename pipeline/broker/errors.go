package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
)

// OutOfRangeError reports a position that the partition's log does not hold.
type OutOfRangeError struct {
	Partition Partition
	Offset    int64
	Span      Span
}

func (e *OutOfRangeError) Error() string {
	if e.Offset < e.Span.Start {
		return fmt.Sprintf("%v: offsets %d to %d were deleted before they were read", e.Partition, e.Offset, e.Span.Start-1)
	}
	return fmt.Sprintf("%v: offset %d is past the end of the log, %d, so the log has lost records", e.Partition, e.Offset, e.Span.End)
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

// linkError is a failure to get any answer from a broker.
type linkError struct {
	address string
	err     error
}

func (e *linkError) Error() string { return fmt.Sprintf("broker %s: %v", e.address, e.err) }
func (e *linkError) Unwrap() error { return e.err }

func withoutAddress(err error) error {
	if link, ok := errors.AsType[*linkError](err); ok {
		return link.err
	}
	return err
}

var errNoAnswer = errors.New("no answer in time")

// Passing reports whether the call that returned err is worth making again.
func Passing(err error) bool {
	if errors.As(err, new(*linkError)) {
		return !errors.Is(err, kafka.SASLAuthenticationFailed) && !errors.As(err, new(*tls.CertificateVerificationError))
	}
	return kerr.IsRetriable(err) || generationOver(err)
}

func generationOver(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID)
}

// refusal turns a broker's error code into an error about subject, or nil for no error.
func refusal(code int16, kind string, subject any) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("%s %v: %w", kind, subject, kerr.ErrorForCode(code))
}

// explained adds the broker's own words to a refusal.
func explained(err error, message string) error {
	if err == nil || message == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, message)
}

func newBackoff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, MaxInterval: time.Second, Multiplier: 1.6, RandomizationFactor: 0.2}
}

// retry repeats attempt through passing errors for long enough to outlast a leader election.
func retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	return retryFor(ctx, patience, attempt)
}

func retryFor[T any](ctx context.Context, limit time.Duration, attempt func() (T, error)) (T, error) {
	pauses, deadline := newBackoff(), time.Now().Add(limit)
	for {
		result, err := attempt()
		if !Passing(err) || time.Now().After(deadline) {
			return result, err
		}
		if !sleep(ctx, pauses.NextBackOff()) {
			return result, fmt.Errorf("%w after %s", ctx.Err(), err.Error())
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
