package connect_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"

	"shoal/internal/connect"
	"shoal/internal/testenv"
)

// wrong is a secret that no server accepts, and that no error may repeat.
const wrong = "hunter2"

func wantCause(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil {
		t.Fatalf("connected, want %q", cause)
	}
	t.Log(err)
	text := err.Error()
	if !strings.Contains(text, cause) || strings.Contains(text, "\n") || strings.Contains(text, wrong) {
		t.Errorf("got %q, want one line with %q and no secret", text, cause)
	}
}

// tryKafka fails unless the settings are accepted or refused within seconds.
func tryKafka(t *testing.T, settings connect.Kafka) error {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	client, err := settings.Open(ctx, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Members(ctx, testenv.Name(t))
	return err
}

func tryRedis(t *testing.T, settings connect.Redis) error {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	client, err := settings.Open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for range 10 { // enough keys to reach every node of a Cluster
		if err := client.Del(ctx, testenv.Name(t)).Err(); err != nil {
			return err
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func secretFile(t *testing.T, text string) connect.Secret {
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	return connect.Secret{File: path}
}

// listen opens a port that takes connections and never answers.
func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func closedPort(t *testing.T) string {
	listener := listen(t)
	must(t, listener.Close())
	return listener.Addr().String()
}

func fakeKafka(t *testing.T, options ...kfake.Opt) []string {
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(fake.Close)
	return fake.ListenAddrs()
}

func TestServersAreReachedPastADeadSeed(t *testing.T) {
	t.Parallel()
	env := testenv.Servers(t)
	must(t, tryKafka(t, connect.Kafka{Brokers: append([]string{closedPort(t)}, env.Brokers...)}))
	must(t, tryRedis(t, connect.Redis{URL: env.Redis, Cluster: env.RedisCluster, Sentinel: env.RedisSentinel}))
}

func TestUnreachableServersAreNamedWithinSeconds(t *testing.T) {
	t.Parallel()
	closed, silent := closedPort(t), listen(t).Addr().String()
	wantCause(t, tryKafka(t, connect.Kafka{Brokers: []string{closed}}), "refused; check --brokers")
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://:" + wrong + "@" + closed}), "refused; check --redis")
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://" + closed, Cluster: true}), "refused; check --redis")
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://" + closed, Sentinel: "main"}), "Sentinels")
	redisErr := make(chan error)
	go func() { redisErr <- tryRedis(t, connect.Redis{URL: "redis://" + silent}) }()
	wantCause(t, tryKafka(t, connect.Kafka{Brokers: []string{silent}}), "cannot connect to Kafka at "+silent)
	wantCause(t, <-redisErr, "cannot connect to Redis at "+silent)
}

// misadvertised claims to listen on another address, as a broker in a container often does.
type misadvertised struct {
	net.Listener
	claim net.Addr
}

func (m misadvertised) Addr() net.Addr { return m.claim }

func TestUnreachableAdvertisedAddressIsExplained(t *testing.T) {
	t.Parallel()
	actual, claimed := listen(t), listen(t)
	must(t, claimed.Close())
	fakeKafka(t, kfake.ListenFn(func(string, string) (net.Listener, error) {
		return misadvertised{actual, claimed.Addr()},
			nil
	}))
	wantCause(t, tryKafka(t, connect.Kafka{Brokers: []string{actual.Addr().String()}}),
		"advertises "+claimed.Addr().String())
}

func TestPasswordsAreChecked(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		brokers := fakeKafka(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "ana", "right"))
		settings := connect.Kafka{Brokers: brokers, Mechanism: mechanism, User: "ana", Password: secretFile(t, "right")}
		must(t, tryKafka(t, settings))
		settings.Password = connect.Secret{Text: wrong}
		wantCause(t, tryKafka(t, settings), "check the SASL user and password")
		wantCause(t, tryKafka(t, connect.Kafka{Brokers: brokers}), "set --sasl")
	}
	scram := connect.Kafka{Brokers: fakeKafka(t, kfake.EnableSASL()), Mechanism: "scram-sha-256", User: "ana",
		Password: connect.Secret{Text: wrong + "\a"}}
	wantCause(t, tryKafka(t, scram), "SCRAM forbids")

	redis := miniredis.RunT(t)
	redis.RequireUserAuth("ana", "p@ss/word")
	must(t, tryRedis(t, connect.Redis{URL: "redis://ana:p%40ss%2Fword@" + redis.Addr() + "/2"}))
	must(t, tryRedis(t, connect.Redis{URL: "redis://ana@" + redis.Addr(), Password: secretFile(t, "p@ss/word")}))
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://ana:" + wrong + "@" + redis.Addr()}),
		"check the user and password")
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://" + redis.Addr()}), "check the user and password")
}

func TestMistakenSettingsAreRefusedWithoutQuotingSecrets(t *testing.T) {
	t.Parallel()
	host, secret := closedPort(t), connect.Secret{Text: wrong}
	brokers := []string{host}
	for cause, err := range map[string]error{
		"no scheme or login": tryKafka(t, connect.Kafka{Brokers: []string{"ana:" + wrong + "@" + host}}),
		"needs --sasl plain": tryKafka(t, connect.Kafka{Brokers: brokers, Password: secret}),
		"--sasl must be":     tryKafka(t, connect.Kafka{Brokers: brokers, Mechanism: wrong}),
		"needs --sasl-user":  tryKafka(t, connect.Kafka{Brokers: brokers, Mechanism: "plain", Password: secret}),
		"not both": tryKafka(t, connect.Kafka{Brokers: brokers, Mechanism: "plain",
			Password: connect.Secret{Text: wrong, File: "f"}}),
		"go together":     tryKafka(t, connect.Kafka{Brokers: brokers, TLS: connect.TLS{Cert: "c"}}),
		"several Redis":   tryRedis(t, connect.Redis{URL: "redis://" + host + "," + host}),
		"only database 0": tryRedis(t, connect.Redis{URL: "redis://" + host + "/1", Cluster: true}),
	} {
		wantCause(t, err, cause)
		if !errors.As(err, new(connect.SettingError)) {
			t.Errorf("%v is not a SettingError", err)
		}
	}
	for _, url := range []string{host, "redis://", "redis://ana:" + wrong, "redis://:" + wrong + "%zz@" + host,
		"redis://:" + wrong + "/x@" + host, "redis://" + host + "?password=" + wrong} {
		wantCause(t, tryRedis(t, connect.Redis{URL: url}), "--redis takes")
	}
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://" + host, Password: connect.Secret{File: wrong}}),
		"cannot read --redis-password-file")
	wantCause(t, tryKafka(t, connect.Kafka{Brokers: brokers, TLS: connect.TLS{CA: secretFile(t, wrong).File}}),
		"no PEM certificate")
}
