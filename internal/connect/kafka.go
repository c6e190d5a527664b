// Package connect turns the connection settings that users give into checked Kafka and Redis clients.
// None of its errors holds a secret.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"go.uber.org/zap"

	"shoal/pipeline/kafka"
)

// Kafka holds the settings for a Kafka cluster.
type Kafka struct {
	Brokers         []string
	TLS             TLS
	Mechanism       string // one of Mechanisms, or empty for none
	User            string // for OAuth, the client id
	Password        Secret // for OAuth, the client secret, or with no TokenURL the token itself
	OAuth           OAuth
	SessionTimeout  time.Duration
	ClientID, Rack  string
	Replication     int    // 0 for the brokers' default
	Compression     string // empty for the default
	MaxRequestBytes int    // 0 for the default
}

// smallestRequest leaves room for a record of the shard topic, or a dead letter that has been cut.
const smallestRequest = 100_000

func (k Kafka) checkLimits() error {
	switch {
	case k.SessionTimeout < 0 || k.SessionTimeout > time.Hour:
		return settingf("--session-timeout must be positive and at most 1h")
	case k.Replication < 0 || k.Replication > math.MaxInt16:
		return settingf("--replication must be a number of brokers, or 0 for their default")
	case k.MaxRequestBytes != 0 && k.MaxRequestBytes < smallestRequest:
		return settingf("--max-request-bytes must be at least %d", smallestRequest)
	case !slices.Contains([]string{"", "none", "gzip", "snappy", "lz4", "zstd"}, k.Compression):
		return settingf("--compression must be none, gzip, snappy, lz4 or zstd")
	}
	return nil
}

// Open connects. log may be nil.
func (k Kafka) Open(ctx context.Context, log *zap.Logger) (*kafka.Client, error) {
	cluster, err := k.OpenDespiteOutage(ctx, log)
	if err != nil {
		return nil, err
	}
	if cluster.Outage != nil {
		cluster.Client.Close()
		return nil, cluster.Outage
	}
	return cluster.Client, nil
}

// Cluster is a client that may not have reached its brokers yet.
type Cluster struct {
	Client *kafka.Client
	// Outage, unless nil, says that no broker answered. A wrong address looks the same.
	Outage error
}

// OpenDespiteOutage is Open for a caller that can wait for the brokers. One that answers and refuses is still an error.
func (k Kafka) OpenDespiteOutage(ctx context.Context, log *zap.Logger) (Cluster, error) {
	config, err := k.config(ctx, log)
	if err != nil {
		return Cluster{}, err
	}
	client, err := kafka.New(config)
	if err != nil {
		return Cluster{}, SettingError{err}
	}
	err = greet(ctx, client, config)
	err = cmp.Or(ctx.Err(), err)
	if err != nil && !errors.As(err, new(outageError)) {
		client.Close()
		return Cluster{}, err
	}
	return Cluster{Client: client, Outage: err}, nil
}

func (k Kafka) config(ctx context.Context, log *zap.Logger) (kafka.Config, error) {
	config := kafka.Config{
		SessionTimeout:  k.SessionTimeout,
		ClientID:        k.ClientID,
		Rack:            k.Rack,
		Replication:     k.Replication,
		Compression:     k.Compression,
		MaxRequestBytes: k.MaxRequestBytes,
		Log:             log,
	}
	if len(k.Brokers) == 0 {
		return config, settingf("no Kafka broker given: set --brokers HOST:PORT")
	}
	for _, address := range k.Brokers {
		address = strings.TrimSpace(address)
		_, port, err := net.SplitHostPort(address)
		if err != nil || port == "" || strings.ContainsAny(address, "@/") {
			return config, settingf("--brokers takes HOST:PORT,… with no scheme or login, such as localhost:9092")
		}
		config.Brokers = append(config.Brokers, address)
	}
	err := k.checkLimits()
	if err != nil {
		return config, err
	}
	config.TLS, err = k.TLS.config("--tls")
	if err != nil {
		return config, err
	}
	config.SASL, err = k.login(ctx)
	return config, err
}

func (k Kafka) login(ctx context.Context) (sasl.Mechanism, error) {
	name := strings.ToLower(k.Mechanism)
	if name != "oauthbearer" && k.OAuth.given() {
		return nil, settingf("the --oauth flags need --sasl oauthbearer")
	}
	if name == "" {
		if k.User != "" || k.Password != (Secret{}) {
			return nil, settingf("a SASL user or password needs --sasl %s", Mechanisms)
		}
		return nil, nil
	}
	if name == iamMechanism {
		return newIAM(ctx)
	}
	algorithms := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}
	if name != "plain" && name != "oauthbearer" && algorithms[name] == nil {
		return nil, settingf("--sasl must be %s", Mechanisms)
	}
	password, err := k.Password.Read("--sasl-password")
	switch {
	case err != nil:
		return nil, err
	case password == "":
		return nil, settingf("--sasl %s needs --sasl-password-file or SHOAL_SASL_PASSWORD", name)
	case k.User == "" && (name != "oauthbearer" || k.OAuth.TokenURL != ""):
		return nil, settingf("--sasl %s needs --sasl-user", name)
	case name == "oauthbearer":
		return newBearer(ctx, k, password)
	}
	login := passwordLogin{strings.ToUpper(name), k.User, k.Password, algorithms[name]}
	_, _, err = login.Start(ctx)
	return login, err
}

// Mechanisms lists the values of Kafka.Mechanism, for help and errors.
const Mechanisms = "plain, scram-sha-256, scram-sha-512, oauthbearer or " + iamMechanism

const iamMechanism = "aws-msk-iam"

// passwordLogin reads the password for each new connection, so that it can be rotated in its file.
type passwordLogin struct {
	name, user string
	password   Secret
	scram      scram.Algorithm // nil for PLAIN
}

func (l passwordLogin) Name() string { return l.name }

func (l passwordLogin) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	password, err := l.password.Read("--sasl-password")
	if err != nil {
		return nil, nil, err
	}
	if l.scram == nil {
		return plain.Mechanism{Username: l.user, Password: password}.Start(ctx)
	}
	mechanism, err := scram.Mechanism(l.scram, l.user, password)
	if err != nil { // its text quotes the password
		return nil, nil, errors.New("the user or password holds a character that SCRAM forbids")
	}
	return mechanism.Start(ctx)
}

// SettingError is a mistake in the settings, found before any server was asked.
type SettingError struct{ error }

func settingf(format string, args ...any) error { return SettingError{fmt.Errorf(format, args...)} }
