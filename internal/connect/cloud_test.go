package connect_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/connect"
	"shoal/stages/decode"
)

// isolateFromAWS hides the machine's own AWS settings, and switches the instance-metadata lookup off.
func isolateFromAWS(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "none"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
}

// bearerBroker accepts any OAUTHBEARER login, and keeps the last token.
func bearerBroker(t *testing.T, token *atomic.Value) []string {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(fake.Close)
	fake.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	fake.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		_, sent, _ := strings.Cut(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), "auth=Bearer ")
		token.Store(strings.TrimRight(sent, "\x01"))
		return request.ResponseKind(), nil, true
	})
	return fake.ListenAddrs()
}

func TestIAMLoginSendsARequestSignedForTheRegion(t *testing.T) {
	isolateFromAWS(t)
	var token atomic.Value
	settings := connect.Kafka{Brokers: bearerBroker(t, &token), Mechanism: "aws-msk-iam"}
	wantCause(t, tryKafka(t, settings), "AWS_REGION")
	t.Setenv("AWS_REGION", "eu-west-1")
	wantCause(t, tryKafka(t, settings), "no AWS credentials")

	t.Setenv("AWS_ACCESS_KEY_ID", "TESTKEY")
	t.Setenv("AWS_SECRET_ACCESS_KEY", wrong)
	must(t, tryKafka(t, settings))
	decoded, err := base64.RawURLEncoding.DecodeString(token.Load().(string))
	must(t, err)
	signed, err := url.Parse(string(decoded))
	must(t, err)
	credential := signed.Query().Get("X-Amz-Credential")
	if !strings.HasPrefix(credential, "TESTKEY/") || !strings.Contains(credential, "/eu-west-1/kafka-cluster/") {
		t.Errorf("signed as %q", credential)
	}
	if signed.Query().Get("Action") != "kafka-cluster:Connect" || strings.Contains(string(decoded), wrong) {
		t.Errorf("the token is %s", decoded)
	}
}

func TestRegistryIsAskedInItsContextWithATokenAndHeaders(t *testing.T) {
	t.Parallel()
	var grants atomic.Int32
	routes := http.NewServeMux()
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		user, secret, _ := r.BasicAuth()
		if user != "shoal" || secret != "right" {
			http.Error(w, secret, http.StatusUnauthorized)
			return
		}
		grants.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "granted", "expires_in": 3600}`)
	})
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer granted" || r.Header.Get("Target-Sr-Cluster") != "lsrc-1":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/schemas/ids/7" && r.FormValue("subject") == ":.sales:":
			fmt.Fprint(w, `{"schema": "order", "references": [{"name": "m", "subject": "money", "version": 1}]}`)
		case r.URL.Path == "/subjects/:.sales:money/versions/1":
			fmt.Fprint(w, `{"schema": "money"}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	fetch := func(secret string) (decode.Schema, error) {
		registry, err := connect.Registry{
			URL: server.URL, Context: "sales", Headers: map[string]string{"target-sr-cluster": "lsrc-1"},
			User: "shoal", Password: connect.Secret{Text: secret}, OAuth: connect.OAuth{TokenURL: server.URL + "/token"},
		}.Open(t.Context())
		must(t, err)
		return registry.Schema(decode.SchemaID{Number: 7})
	}
	schema, err := fetch("right")
	if err != nil || len(schema.Files) != 2 || schema.Files[0].Text != "money" || grants.Load() != 1 {
		t.Errorf("got %+v, %v, with %d tokens", schema, err, grants.Load())
	}
	_, err = fetch(wrong)
	wantCause(t, err, "--schema-registry-oauth-token-url answered 401")
}
