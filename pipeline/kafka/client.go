// Package kafka adapts two client libraries to what a pipeline needs. kafka-go joins groups, administers topics
// and produces. franz-go reads assigned partitions, and the metadata that holds topic ids.
//
// A call makes one attempt unless it says that it waits. Callers repeat it while its error is Retriable.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kgo"
	kgosasl "github.com/twmb/franz-go/pkg/sasl"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// The defaults for a Config.
const (
	DefaultSessionTimeout  = 10 * time.Second
	DefaultClientID        = "shoal"
	DefaultCompression     = "snappy"
	DefaultMaxRequestBytes = 1_000_000
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 10 * time.Second
	brokerWait     = 8000 // the milliseconds of requestTimeout that a broker may spend waiting for its peers
)

// Config says how to reach a cluster. Only Brokers is required.
type Config struct {
	Brokers         []string
	TLS             *tls.Config
	SASL            sasl.Mechanism
	ClientID        string
	Rack            string        // lets readers use a replica in the same rack
	SessionTimeout  time.Duration // how long a killed process keeps its partitions
	Replication     int           // for new topics; 0 leaves it to the brokers
	Compression     string        // for Packed batches: none, gzip, snappy, lz4 or zstd
	MaxRequestBytes int
	Log             *zap.Logger
	Dial            func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client is safe for concurrent use.
type Client struct {
	config      Config
	transport   *kafkago.Transport
	producing   *kafkago.Transport // apart, since a throttled connection answers nothing else either
	directory   *kgo.Client
	compression kafkago.Compression
	quota       quota
	advertised  atomic.Pointer[[]string]
	leaders     sync.Map // for each topic seen, its leaders' addresses by partition
	batchLimits sync.Map // for each topic that has refused a batch, a size that it may accept
}

// New returns a Client, which connects when it is first used.
func New(config Config) (*Client, error) {
	config.ClientID = cmp.Or(config.ClientID, DefaultClientID)
	config.SessionTimeout = cmp.Or(config.SessionTimeout, DefaultSessionTimeout)
	config.MaxRequestBytes = cmp.Or(config.MaxRequestBytes, DefaultMaxRequestBytes)
	config.Log = cmp.Or(config.Log, zap.NewNop()).WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 1, 0) // an outage repeats its warnings
	}))
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: connectTimeout}).DialContext
	}
	c := &Client{config: config, transport: newTransport(config), producing: newTransport(config)}
	c.advertised.Store(new([]string))
	err := c.compression.UnmarshalText([]byte(cmp.Or(config.Compression, DefaultCompression)))
	if err != nil {
		return nil, err
	}
	c.directory, err = c.newFranz(kgo.Dialer(c.dial), kgo.RequestRetries(2), kgo.RequestTimeoutOverhead(3*time.Second))
	return c, err
}

func newTransport(config Config) *kafkago.Transport {
	return &kafkago.Transport{
		ClientID: config.ClientID, TLS: config.TLS, SASL: config.SASL, Dial: config.Dial, DialTimeout: connectTimeout,
		MetadataTopics: []string{}, MetadataTTL: time.Minute, // Send does not use the transport's metadata
	}
}

// Close drops the connections. Readers and members end with their contexts.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
	c.producing.CloseIdleConnections()
	c.directory.Close()
}

// SessionTimeout is how long a killed process keeps its partitions.
func (c *Client) SessionTimeout() time.Duration { return c.config.SessionTimeout }

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.config.Dial(ctx, network, address)
	if err != nil || c.config.TLS == nil {
		return conn, err
	}
	secure := c.config.TLS.Clone()
	secure.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
	return tls.Client(conn, secure), nil
}

func (c *Client) newFranz(options ...kgo.Opt) (*kgo.Client, error) {
	if c.config.SASL != nil {
		options = append(options, kgo.SASL(franzLogin{c.config.SASL}))
	}
	return kgo.NewClient(append(options, kgo.SeedBrokers(c.addresses()...), kgo.ClientID(c.config.ClientID),
		kgo.DisableClientMetrics(), kgo.AlwaysRetryEOF(), kgo.MetadataMinAge(250*time.Millisecond))...)
}

// franzLogin and franzSession let franz-go log in with kafka-go's mechanisms.
type (
	franzLogin   struct{ sasl.Mechanism }
	franzSession func(challenge []byte) (bool, []byte, error)
)

func (l franzLogin) Authenticate(ctx context.Context, _ string) (kgosasl.Session, []byte, error) {
	state, first, err := l.Start(ctx)
	return franzSession(func(challenge []byte) (bool, []byte, error) { return state.Next(ctx, challenge) }), first, err
}

func (s franzSession) Challenge(challenge []byte) (bool, []byte, error) { return s(challenge) }

// Send sends one of kafka-go's messages to one broker. The transport's own routing polls the whole cluster's
// metadata on a timer, and so is stale after a leader moves or a topic is created.
func Send[Response any](ctx context.Context, c *Client, address string, request protocol.Message) (*Response, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	transport := c.transport
	if request.ApiKey() == protocol.Produce {
		transport = c.producing
	}
	exchange := &unrouted{request: request, clientID: c.config.ClientID}
	if _, err := transport.RoundTrip(limited, kafkago.TCP(address), exchange); err != nil {
		return nil, unreachable(ctx, address, err)
	}
	return any(exchange.response).(*Response), nil
}

// unrouted hides from the transport what it would route by, and what would make it wait for its metadata.
type unrouted struct {
	request, response protocol.Message
	clientID          string
	version           int16
}

func (u *unrouted) ApiKey() protocol.ApiKey                 { return u.request.ApiKey() }
func (u *unrouted) Prepare(version int16)                   { u.version = version }
func (u *unrouted) Required(map[protocol.ApiKey]int16) bool { return true }
func (u *unrouted) RawExchange(conn io.ReadWriter) (_ protocol.Message, err error) {
	u.response, err = protocol.RoundTrip(conn, u.version, 1, u.clientID, u.request)
	return u, err
}
