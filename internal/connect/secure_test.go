package connect_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"shoal/internal/connect"
	"shoal/internal/testenv"
	"shoal/pipeline/kafka"
)

// secure describes the listeners of `deploy/services.sh start secure`.
type secure struct {
	password                       string
	trusting, mutual               connect.TLS
	plain, mtls, login, loginByTLS []string
}

func secureServers(t *testing.T) secure {
	t.Parallel()
	folder := os.Getenv("SHOAL_TEST_CERTIFICATES")
	if folder == "" {
		t.Skip("needs deploy/services.sh start secure")
	}
	ca := filepath.Join(folder, "ca.pem")
	brokers := func(suffix string) []string { return strings.Split(os.Getenv("SHOAL_TEST_BROKERS"+suffix), ",") }
	s := secure{
		password: os.Getenv("SHOAL_TEST_PASSWORD"),
		trusting: connect.TLS{CA: ca},
		mutual:   connect.TLS{CA: ca, Cert: filepath.Join(folder, "client.pem"), Key: filepath.Join(folder, "client.key")},
		plain:    brokers(""), mtls: brokers("_MTLS"), login: brokers("_SASL"), loginByTLS: brokers("_SASL_TLS"),
	}
	warmUp.Do(func() { // on a busy machine, a new JVM's first handshakes take longer than a client waits
		for range 10 {
			if tryKafka(t, connect.Kafka{Brokers: s.mtls, TLS: s.mutual}) == nil {
				return
			}
		}
	})
	return s
}

var warmUp sync.Once

func unsignedToken(life time.Duration) string {
	now, encode := time.Now(), base64.RawURLEncoding.EncodeToString
	claims := fmt.Sprintf(`{"sub":"shoal","iat":%d,"exp":%d}`, now.Add(-time.Hour).Unix(), now.Add(life).Unix())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + "."
}

func tokenEndpoint(t *testing.T, secret string) connect.OAuth {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		if given != secret || r.FormValue("scope") != "kafka" {
			http.Error(w, "bad secret "+given+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, unsignedToken(time.Hour))
	}))
	t.Cleanup(server.Close)
	return connect.OAuth{TokenURL: server.URL, Scopes: []string{"kafka"}, Extensions: map[string]string{"cluster": "one"}}
}

// writeAndRead passes a record through a new topic after each pause.
func writeAndRead(t *testing.T, settings connect.Kafka, pauses ...time.Duration) {
	ctx, p := t.Context(), kafka.Partition{Topic: testenv.Name(t)}
	client, err := settings.Open(ctx, nil)
	must(t, err)
	defer client.Close()
	must(t, client.CreateTopic(ctx, kafka.TopicSpec{Name: p.Topic, Partitions: 1}))
	for _, pause := range pauses {
		time.Sleep(pause)
		batch := []kafka.Batch{{Partition: p, Messages: []kafka.Message{{Value: []byte("sealed")}}}}
		for err = client.Produce(ctx, batch); kafka.Retriable(err); {
			err = client.Produce(ctx, batch)
		}
		must(t, err)
		var got string
		must(t, client.ReadRange(ctx, p, batch[0].Offset, batch[0].Offset+1,
			func(r *kafka.Record) error { got = string(r.Value); return nil }))
		if got != "sealed" {
			t.Errorf("read %q", got)
		}
	}
	must(t, client.DeleteTopic(ctx, p.Topic))
}

func TestEveryKindOfKafkaLoginWorks(t *testing.T) {
	s := secureServers(t)
	password := secretFile(t, s.password)
	for name, settings := range map[string]connect.Kafka{
		"mutual TLS": {Brokers: s.mtls, TLS: s.mutual},
		"plain":      {Brokers: s.loginByTLS, TLS: s.trusting, Mechanism: "plain", User: "shoal", Password: password},
		"scram 256": {Brokers: s.loginByTLS, TLS: s.trusting, Mechanism: "scram-sha-256", User: "shoal",
			Password: password},
		"scram 512": {Brokers: s.login, Mechanism: "SCRAM-SHA-512", User: "shoal", Password: password},
		"token file": {Brokers: s.loginByTLS, TLS: s.trusting, Mechanism: "oauthbearer",
			Password: secretFile(t, unsignedToken(time.Hour))},
		"token grant": {Brokers: s.loginByTLS, TLS: s.trusting, Mechanism: "oauthbearer", User: "shoal", Password: password,
			OAuth: tokenEndpoint(t, s.password)},
	} {
		t.Run(name, func(t *testing.T) {
			must(t, tryKafka(t, settings))
			writeAndRead(t, settings, 0)
		})
	}
}

func TestWorkGoesOnWhenALoginExpires(t *testing.T) {
	s := secureServers(t)
	const listenerSessionLife = 3 * time.Second
	writeAndRead(t, connect.Kafka{Brokers: s.login, Mechanism: "plain", User: "shoal",
		Password: connect.Secret{Text: s.password}}, 0, listenerSessionLife+time.Second/2)
}

func TestKafkaSecurityMistakesAreNamed(t *testing.T) {
	s := secureServers(t)
	bad := connect.Secret{Text: wrong}
	for name, mistake := range map[string]struct {
		settings connect.Kafka
		cause    string
	}{
		"plain password": {connect.Kafka{Brokers: s.login, Mechanism: "plain", User: "shoal", Password: bad},
			"check the SASL user and password"},
		"scram password": {connect.Kafka{Brokers: s.loginByTLS, TLS: s.trusting, Mechanism: "scram-sha-512", User: "shoal",
			Password: bad}, "check the SASL user and password"},
		"expired token": {connect.Kafka{Brokers: s.login, Mechanism: "oauthbearer",
			Password: secretFile(t, unsignedToken(-time.Minute))}, "invalid_token"},
		"client secret": {connect.Kafka{Brokers: s.login, Mechanism: "oauthbearer", User: "shoal", Password: bad,
			OAuth: tokenEndpoint(t, s.password)}, "401"},
		"no login":      {connect.Kafka{Brokers: s.login}, "set --sasl"},
		"TLS, no login": {connect.Kafka{Brokers: s.loginByTLS, TLS: s.trusting}, "set --sasl"},
		"needless login": {connect.Kafka{Brokers: s.plain, Mechanism: "plain", User: "shoal", Password: bad},
			"leave out --sasl"},
		"no TLS":         {connect.Kafka{Brokers: s.mtls}, "set --tls"},
		"needless TLS":   {connect.Kafka{Brokers: s.plain, TLS: s.trusting}, "this listener uses TLS"},
		"unknown CA":     {connect.Kafka{Brokers: s.mtls, TLS: connect.TLS{On: true}}, "--tls-ca"},
		"no certificate": {connect.Kafka{Brokers: s.mtls, TLS: s.trusting}, "--tls-cert"},
		"wrong host name": {connect.Kafka{Brokers: []string{strings.Replace(s.mtls[0], "127.0.0.1", "localhost", 1)},
			TLS: s.mutual}, "host name"},
	} {
		t.Run(name, func(t *testing.T) { wantCause(t, tryKafka(t, mistake.settings), mistake.cause) })
	}
}

func TestRedisTLSAndACL(t *testing.T) {
	s := secureServers(t)
	host := os.Getenv("SHOAL_TEST_REDIS_MTLS")
	must(t, tryRedis(t, connect.Redis{URL: "rediss://shoal@" + host, Password: secretFile(t, s.password), TLS: s.mutual}))
	wantCause(t, tryRedis(t, connect.Redis{URL: "rediss://shoal:" + wrong + "@" + host, TLS: s.mutual}),
		"check the user and password")
	wantCause(t, tryRedis(t, connect.Redis{URL: "rediss://" + host}), "--redis-tls-ca")
	wantCause(t, tryRedis(t, connect.Redis{URL: "rediss://" + host, TLS: s.trusting}), "--redis-tls-cert")
	wantCause(t, tryRedis(t, connect.Redis{URL: "redis://" + host}), "write rediss://")
}

func TestWrongKindOfRedisIsNamed(t *testing.T) {
	t.Parallel()
	env := testenv.Servers(t)
	first, _, _ := strings.Cut(env.Redis, ",")
	switch {
	case env.RedisCluster:
		wantCause(t, tryRedis(t, connect.Redis{URL: first}), "set --redis-cluster")
	case env.RedisSentinel != "":
		wantCause(t, tryRedis(t, connect.Redis{URL: first}), "set --redis-sentinel")
		wantCause(t, tryRedis(t, connect.Redis{URL: env.Redis, Sentinel: "mistyped"}), "the name given to --redis-sentinel")
	case env.Real:
		wantCause(t, tryRedis(t, connect.Redis{URL: first, Cluster: true}), "leave out --redis-cluster")
	default:
		t.Skip("needs real Redis")
	}
}
