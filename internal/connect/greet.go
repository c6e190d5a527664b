package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/apiversions"

	"shoal/pipeline/kafka"
)

const greetingTimeout = 5 * time.Second

// outageError says that no broker answered. That includes hanging up, as a proxy does when its broker is down.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

// greet checks that the cluster can be reached and used, and says in one line why not.
func greet(ctx context.Context, client *kafka.Client, config kafka.Config) error {
	seeds := strings.Join(config.Brokers, ",")
	err := pingAny(ctx, client, config.Brokers)
	if err != nil {
		failure := fmt.Errorf("cannot connect to Kafka at %s: %w; %s", seeds, err, remedy(config, err))
		if mistake(config, err) == "" {
			return outageError{failure}
		}
		return failure
	}
	advertised, err := client.Brokers(ctx)
	if kafka.Retriable(err) && !hungUp(err) {
		return nil // a broker that is still starting
	}
	if err != nil {
		return fmt.Errorf("cannot connect to Kafka at %s: %w; %s", seeds, cause(err), remedy(config, err))
	}
	if err := pingAny(ctx, client, advertised); err != nil {
		return fmt.Errorf("the Kafka cluster at %s advertises %s, which cannot be reached from here: %w; "+
			"correct its advertised.listeners", seeds, strings.Join(advertised, ","), err)
	}
	return nil
}

// pingAny asks all at once, so that a dead address costs no time.
func pingAny(ctx context.Context, client *kafka.Client, addresses []string) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	answers := make(chan error, len(addresses))
	for _, address := range addresses {
		go func() {
			_, err := kafka.Send[apiversions.Response](ctx, client, address, &apiversions.Request{})
			answers <- err
		}()
	}
	for range addresses {
		err := <-answers
		if err == nil {
			return nil
		}
		if failure == nil || errors.Is(failure, syscall.ECONNREFUSED) { // a live broker's complaint says more
			failure = cause(err)
		}
	}
	return failure
}

// cause drops the adapter's mention of the address.
func cause(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer in time")
	}
	if unreachable, ok := errors.AsType[*kafka.UnreachableError](err); ok {
		return unreachable.Cause
	}
	return err
}

// mistake gives the remedy for an error that only a wrong setting can cause, and otherwise nothing.
func mistake(config kafka.Config, err error) string {
	secure := config.TLS != nil
	switch {
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		return "check the SASL user and password, or token"
	case errors.Is(err, kafkago.UnsupportedSASLMechanism):
		return "choose a --sasl mechanism that the broker enables"
	case errors.Is(err, kafkago.IllegalSASLState):
		return "this listener takes no login, so leave out --sasl"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "check the host name, and give the broker's CA with --tls-ca"
	case secure && strings.Contains(err.Error(), "remote error: tls"):
		return "the broker may want a client certificate that it trusts: check --tls-cert and --tls-key"
	case strings.Contains(err.Error(), "expecting TLS"):
		return "set --tls"
	case secure && errors.Is(err, io.EOF) && !kafka.Retriable(err), errors.As(err, new(tls.RecordHeaderError)):
		return "check that this listener uses TLS"
	}
	return ""
}

func remedy(config kafka.Config, err error) string {
	certain := mistake(config, err)
	if certain != "" {
		return certain
	}
	if !hungUp(err) {
		return "check --brokers, and that Kafka is running"
	}
	// A broker that hangs up does not say why.
	login, transport := "it may want a login (set --sasl)", "it may want --tls"
	if config.SASL != nil {
		login = "check the SASL user and password"
	}
	if config.TLS != nil {
		transport = "it may want --tls-cert"
	}
	return login + ", or " + transport
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
