package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Redis holds the settings for a Redis or Valkey deployment.
type Redis struct {
	URL              string // redis[s]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT…][/DB]
	Password         Secret // overrides the URL's
	TLS              TLS
	Cluster          bool
	Sentinel         string // the primary's name; the URL's hosts are then Sentinels
	SentinelUser     string
	SentinelPassword Secret
}

var silenceRedis = sync.OnceFunc(logging.Disable) // it logs what it also returns, and not through zap

// Open connects. The client does not repeat a command whose reply was lost, except that in
// a Cluster go-redis always may, so writes must still be safe to run twice.
func (r Redis) Open(ctx context.Context) (redis.UniversalClient, error) {
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	silenceRedis()
	client := redis.NewUniversalClient(options)
	limited, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := r.check(limited, client); err != nil {
		_ = client.Close()
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot connect to Redis at %s: %s; %s",
			strings.Join(options.Addrs, ","), strings.TrimRight(cause, ". "), r.remedy(err, options.TLSConfig != nil)))
	}
	return client, nil
}

func (r Redis) options() (*redis.UniversalOptions, error) {
	o := &redis.UniversalOptions{
		IsClusterMode: r.Cluster, MasterName: r.Sentinel, SentinelUsername: r.SentinelUser,
		MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true,
		DialTimeout: 3 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	secure, err := parseRedisURL(r.URL, o)
	switch {
	case err != nil:
		return nil, err
	case r.Cluster && r.Sentinel != "":
		return nil, settingf("give --redis-cluster or --redis-sentinel, not both")
	case r.Cluster && o.DB != 0:
		return nil, settingf("a Redis Cluster has only database 0")
	case len(o.Addrs) > 1 && !r.Cluster && r.Sentinel == "":
		return nil, settingf("several Redis hosts need --redis-cluster or --redis-sentinel NAME")
	}
	password, err := r.Password.Read("--redis-password")
	if err != nil {
		return nil, err
	}
	o.Password = cmp.Or(password, o.Password)
	if o.SentinelPassword, err = r.SentinelPassword.Read("--redis-sentinel-password"); err != nil {
		return nil, err
	}
	r.TLS.On = r.TLS.On || secure
	o.TLSConfig, err = r.TLS.config("--redis-tls")
	return o, err
}

// parseRedisURL never quotes the URL, since a mistyped one can have its password anywhere.
func parseRedisURL(text string, o *redis.UniversalOptions) (secure bool, err error) {
	malformed := settingf("--redis takes redis://[USER:PASSWORD@]HOST:PORT[,HOST:PORT…][/DB], or rediss:// for TLS; " +
		"percent-encode the password, or use --redis-password-file")
	scheme, rest, _ := strings.Cut(text, "://")
	at := strings.LastIndex(rest, "@") + 1
	login := rest[:at]
	hosts, database, _ := strings.Cut(rest[at:], "/")
	if scheme != "redis" && scheme != "rediss" || strings.ContainsAny(rest, "?#") || strings.Contains(login, "/") {
		return false, malformed
	}
	for host := range strings.SplitSeq(hosts, ",") {
		one, err := redis.ParseURL(scheme + "://" + login + host + "/" + database)
		if err != nil || host == "" {
			return false, malformed
		}
		o.Addrs, o.Username, o.Password, o.DB = append(o.Addrs, one.Addr), one.Username, one.Password, one.DB
	}
	return scheme == "rediss", nil
}

var (
	errClusterNode = errors.New("it is a node of a Redis Cluster")
	errSentinel    = errors.New("it is a Sentinel")
	errReplica     = errors.New("it is a read-only replica")
)

func (r Redis) check(ctx context.Context, client redis.UniversalClient) error {
	if err := client.Ping(ctx).Err(); err != nil || r.Cluster || r.Sentinel != "" {
		return err
	}
	info := client.Info(ctx).Val() // empty where an ACL forbids INFO
	switch {
	case strings.Contains(info, "cluster_enabled:1"):
		return errClusterNode
	case strings.Contains(info, "sentinel_masters:"):
		return errSentinel
	case strings.Contains(info, "role:slave"):
		return errReplica
	}
	return nil
}

func (r Redis) remedy(err error, secure bool) string {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case errors.Is(err, errClusterNode):
		return "set --redis-cluster"
	case errors.Is(err, errSentinel):
		return "set --redis-sentinel to the primary's name"
	case errors.Is(err, errReplica):
		return "point --redis at the primary"
	case says("cluster support disabled"):
		return "leave out --redis-cluster"
	case says("sentinels"):
		return "check the Sentinels' addresses and password, and the name given to --redis-sentinel"
	case says("AUTH"), says("WRONGPASS"):
		return "check the user and password"
	case says("NOPERM"):
		return "widen the user's ACL"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "check the host name, and give the server's CA with --redis-tls-ca"
	case says("remote error: tls"):
		return "the server may want a client certificate that it trusts: check --redis-tls-cert and --redis-tls-key"
	case secure && !errors.Is(err, syscall.ECONNREFUSED):
		return "check that this port uses TLS, and whether it wants --redis-tls-cert and --redis-tls-key"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return "if this port uses TLS, write rediss://"
	}
	return "check --redis, and that Redis is running"
}
