package main

import (
	"context"
	"errors"
	"regexp"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

const localBroker = "localhost:9092"

// serverFlags are the flags of every command that connects.
type serverFlags struct {
	kafkaSettings connect.Kafka
	redisSettings connect.Redis
	prefix        string
	log           *zap.Logger // if set before kafka is called, it hears of errors that are being retried
}

func (f *serverFlags) register(cmd *cobra.Command) {
	f.registerKafka(cmd, localBroker)
	flags, r := cmd.Flags(), &f.redisSettings
	flags.DurationVar(&f.kafkaSettings.SessionTimeout, "session-timeout", kafka.DefaultSessionTimeout,
		"how long Kafka waits before giving a silent process's work to the others")
	flags.StringVar(&f.prefix, "prefix", topology.DefaultPrefix,
		"`TEXT` that starts the names of Shoal's topics and groups; give the same to every command")
	flags.StringVar(&f.kafkaSettings.Compression, "compression", kafka.DefaultCompression,
		"the changes topic's `CODEC`: none, gzip, snappy, lz4 or zstd")
	flags.StringVar(&f.kafkaSettings.Rack, "rack", "", "this process's `RACK`, to read from the nearest replica")
	flags.StringVar(&r.URL, "redis", "redis://localhost:6379",
		"Redis `URL`: redis://[USER:PASSWORD@]HOST:PORT[,HOST:PORT…][/DB], or rediss:// for TLS")
	secretFlags(flags, &r.Password, "redis-password", "the Redis password")
	tlsFlags(flags, &r.TLS, "redis-tls", "Redis")
	flags.BoolVar(&r.Cluster, "redis-cluster", false, "the hosts in --redis are nodes of a Redis Cluster")
	flags.StringVar(&r.Sentinel, "redis-sentinel", "",
		"the hosts in --redis are Sentinels that watch the primary called `NAME`")
	flags.StringVar(&r.SentinelUser, "redis-sentinel-user", "", "the Sentinels' ACL `USER`")
	secretFlags(flags, &r.SentinelPassword, "redis-sentinel-password", "the Sentinels' password")
}

// registerKafka is for commands that need no Redis.
func (f *serverFlags) registerKafka(cmd *cobra.Command, defaultBrokers ...string) {
	flags, k := cmd.Flags(), &f.kafkaSettings
	flags.StringSliceVar(&k.Brokers, "brokers", defaultBrokers, "Kafka brokers, as `HOST:PORT,...`")
	flags.StringVar(&k.ClientID, "client-id", kafka.DefaultClientID, "the `ID` that Kafka's quotas and logs know Shoal by")
	flags.IntVar(&k.Replication, "replication", 0, "`REPLICAS` for each topic that is created (default: the brokers')")
	flags.IntVar(&k.MaxRequestBytes, "max-request-bytes", kafka.DefaultMaxRequestBytes,
		"the most `BYTES` to write to Kafka in one request")
	flags.BoolVar(&k.TLS.On, "tls", false, "use TLS for Kafka; any other --tls flag implies it")
	tlsFlags(flags, &k.TLS, "tls", "Kafka")
	flags.StringVar(&k.Mechanism, "sasl", "", "Kafka login `MECHANISM`: "+connect.Mechanisms)
	flags.StringVar(&k.User, "sasl-user", "", "Kafka `USER`, or the OAuth client id")
	secretFlags(flags, &k.Password, "sasl-password", "the Kafka password, OAuth client secret or bearer token")
	flags.StringVar(&k.OAuth.TokenURL, "oauth-token-url", "", "`URL` that grants tokens for client credentials")
	flags.StringSliceVar(&k.OAuth.Scopes, "oauth-scope", nil, "`SCOPE` to ask of --oauth-token-url")
	flags.StringToStringVar(&k.OAuth.Extensions, "oauth-extension", nil,
		"SASL extension to send with the token, as `KEY=VALUE`")
}

func tlsFlags(flags *pflag.FlagSet, t *connect.TLS, prefix, server string) {
	flags.StringVar(&t.CA, prefix+"-ca", "",
		"PEM `FILE` of the authorities to trust for "+server+", in place of the system's")
	flags.StringVar(&t.Cert, prefix+"-cert", "", "PEM `FILE` of the client certificate for "+server)
	flags.StringVar(&t.Key, prefix+"-key", "", "PEM `FILE` of that certificate's key")
}

func secretFlags(flags *pflag.FlagSet, s *connect.Secret, name, what string) {
	flags.StringVar(&s.Text, name, "", what+"; other users can see flags, so prefer its variable or file")
	flags.StringVar(&s.File, name+"-file", "", "`FILE` that holds "+what)
}

var legalPrefix = regexp.MustCompile(`^[A-Za-z0-9._-]{0,100}$`)

// pipelineID joins the prefix to a spec's name.
func (f *serverFlags) pipelineID(s *spec.Spec) (string, error) {
	if !legalPrefix.MatchString(f.prefix) {
		return "", usagef("--prefix takes up to 100 letters, digits, dots, hyphens and underscores, not %q", f.prefix)
	}
	return topology.ID(f.prefix, s.Name), nil
}

func (f *serverFlags) kafka(ctx context.Context) (*kafka.Client, error) {
	client, err := f.kafkaSettings.Open(ctx, f.log)
	return client, settingAsUsage(err)
}

func (f *serverFlags) redis(ctx context.Context) (redis.UniversalClient, error) {
	client, err := f.redisSettings.Open(ctx)
	return client, settingAsUsage(err)
}

func settingAsUsage(err error) error {
	if errors.As(err, new(connect.SettingError)) {
		return usageError{err}
	}
	return err
}
