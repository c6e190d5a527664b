// Package broker is Shoal's Kafka client.
//
// Connections, TLS, SASL and most messages are kafka-go's. Routing is done here, because
// kafka-go's own goes stale after a leader moves. Fetches are decoded by franz-go, because
// kafka-go's readers deliver aborted records and fail on compacted topics.
package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/sasl"
	"go.uber.org/zap"
)

const (
	clientID = "shoal"

	// DefaultSessionTimeout is how long a killed process keeps its partitions.
	DefaultSessionTimeout = 10 * time.Second

	connectTimeout = 5 * time.Second
	quickTimeout   = 3 * time.Second  // for requests that a broker answers from memory
	slowTimeout    = 10 * time.Second // for requests that wait on replicas or carry data
	patience       = 20 * time.Second // how long an administrative call retries passing errors

	metadataWithIDs = 10 // Kafka 2.8
	fetchByID       = 13 // Kafka 3.1
)

// Config says how to reach a cluster.
type Config struct {
	Brokers        []string
	TLS            *tls.Config    // nil for plain text
	SASL           sasl.Mechanism // nil for none
	SessionTimeout time.Duration  // 0 for DefaultSessionTimeout
	Log            *zap.Logger    // hears of passing errors that are being retried; may be nil

	// Dial opens the connections to brokers. It is nil for TCP.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	transport *kafka.Transport

	metadataVersion, fetchVersion int16

	mu        sync.Mutex
	brokers   []string // as last advertised
	preferred string   // the broker that last answered for the cluster
	layouts   map[string]layout
}

// Connect checks that the cluster can be reached and used, and says in one line why not.
func Connect(ctx context.Context, config Config) (*Client, error) {
	if len(config.Brokers) == 0 {
		return nil, errors.New("no Kafka broker given: set --brokers HOST:PORT")
	}
	config.SessionTimeout = cmp.Or(config.SessionTimeout, DefaultSessionTimeout)
	config.Log = cmp.Or(config.Log, zap.NewNop())
	c := &Client{config: config, layouts: map[string]layout{}, transport: &kafka.Transport{
		Dial:           config.Dial,
		ClientID:       clientID,
		TLS:            config.TLS,
		SASL:           config.SASL,
		DialTimeout:    connectTimeout,
		MetadataTopics: []string{}, // the transport's own view of the cluster is never used
		MetadataTTL:    30 * time.Second,
	}}
	if err := c.greet(ctx); err != nil {
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

// Close drops the idle connections. Readers and members end with their contexts.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (c *Client) greet(ctx context.Context) error {
	seeds := strings.Join(c.config.Brokers, ",")
	unusable := func(err error) error {
		return fmt.Errorf("cannot connect to Kafka at %s: %w; %s", seeds, withoutAddress(err), c.remedy(err))
	}
	seed, versions, err := c.firstToAnswer(ctx, c.config.Brokers)
	if err != nil {
		return unusable(err)
	}
	for _, api := range versions.ApiKeys {
		switch protocol.ApiKey(api.ApiKey) {
		case protocol.Metadata:
			c.metadataVersion = min(api.MaxVersion, metadataWithIDs)
		case protocol.Fetch:
			c.fetchVersion = min(api.MaxVersion, fetchByID)
		}
	}
	if c.fetchVersion < 5 {
		return fmt.Errorf("the broker at %s is too old to read committed records: upgrade Kafka", seed)
	}
	if _, err := c.metadataFrom(ctx, seed, nil); err != nil {
		return unusable(err)
	}
	advertised := c.advertised()
	if _, _, err := c.firstToAnswer(ctx, advertised); err != nil {
		return fmt.Errorf("the Kafka cluster at %s advertises %s, which cannot be reached from here: %w; correct its advertised.listeners",
			seeds, strings.Join(advertised, ","), withoutAddress(err))
	}
	return nil
}

// firstToAnswer asks all at once, so that a dead address costs no time.
func (c *Client) firstToAnswer(ctx context.Context, addresses []string) (string, *apiversions.Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		address  string
		versions *apiversions.Response
		err      error
	}
	answers := make(chan answer, len(addresses))
	for _, address := range addresses {
		go func() {
			versions, err := call[*apiversions.Response](ctx, c, address, connectTimeout, &apiversions.Request{})
			answers <- answer{address, versions, err}
		}()
	}
	err := errors.New("no broker is registered")
	for i := range addresses {
		a := <-answers
		if a.err == nil {
			return a.address, a.versions, nil
		}
		if i == 0 || errors.Is(err, syscall.ECONNREFUSED) { // a live broker's complaint says more
			err = a.err
		}
	}
	return "", nil, err
}

func (c *Client) remedy(err error) string {
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return "check the SASL user and password, or token"
	case errors.Is(err, kafka.UnsupportedSASLMechanism):
		return "choose a --sasl mechanism that the broker enables"
	case errors.Is(err, kafka.IllegalSASLState):
		return "this listener takes no login, so leave out --sasl"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "check the host name, and give the broker's CA with --tls-ca"
	case c.config.TLS != nil && strings.Contains(err.Error(), "remote error: tls"):
		return "the broker may want a client certificate that it trusts: check --tls-cert and --tls-key"
	case strings.Contains(err.Error(), "expecting TLS"):
		return "set --tls"
	case c.config.TLS != nil && errors.Is(err, io.EOF), errors.As(err, new(tls.RecordHeaderError)):
		return "check that this listener uses TLS"
	case !hungUp(err):
		return "check --brokers, and that Kafka is running"
	}
	// A broker that hangs up does not say why.
	login, transport := "it may want a login (set --sasl)", "it may want --tls"
	if c.config.SASL != nil {
		login = "check the SASL user and password"
	}
	if c.config.TLS != nil {
		transport = "it may want --tls-cert"
	}
	return login + ", or " + transport
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
