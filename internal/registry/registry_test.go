package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"shoal/internal/registry"
	"shoal/stages/decode"
)

type fake struct {
	status   atomic.Int32 // of every answer, if it is not 0
	requests atomic.Int32
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	answer, found := map[string]string{
		"/api/schemas/ids/1": `{"schema": "first"}`,
		"/api/schemas/guids/30313233-3435-3637-3839-616263646566": `{"schemaType": "PROTOBUF", "schema": "main",
			"references": [
			{"name": "a.proto", "subject": "shared/a", "version": 2}, {"name": "b.proto", "subject": "b", "version": 1}]}`,
		"/api/subjects/shared%2Fa/versions/2": `{"schema": "a",
			"references": [{"name": "b.proto", "subject": "b", "version": 1}]}`,
		"/api/subjects/b/versions/1": `{"schema": "b"}`,
	}[r.URL.EscapedPath()]
	switch user, password, _ := r.BasicAuth(); {
	case f.status.Load() != 0:
		w.WriteHeader(int(f.status.Load()))
	case user != "shoal" || password != "secret":
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		w.WriteHeader(http.StatusNotFound)
		answer = `{"error_code": 40403, "message": "Schema not found"}`
	}
	fmt.Fprint(w, answer)
}

func start(t *testing.T, password string) (*fake, *registry.Client) {
	f := &fake{}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	client, err := registry.New(t.Context(), registry.Config{URL: server.URL + "/api/", User: "shoal", Password: password})
	if err != nil {
		t.Fatal(err)
	}
	return f, client
}

func TestReferencesComeBeforeTheirUsers(t *testing.T) {
	_, client := start(t, "secret")
	schema, err := client.Schema(decode.SchemaID{GUID: [16]byte([]byte("0123456789abcdef"))})
	const want = "{protobuf [{b.proto b} {a.proto a} {schema-30313233-3435-3637-3839-616263646566 main}]}"
	if got := fmt.Sprint(schema); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyTheRegistrysOwnAnswerIsFinal(t *testing.T) {
	server, client := start(t, "secret")
	for _, status := range []int32{http.StatusServiceUnavailable, http.StatusNotFound, http.StatusTooManyRequests} {
		server.status.Store(status)
		if _, err := client.Schema(decode.SchemaID{Number: 1}); err == nil || errors.Is(err, decode.ErrNoSuchSchema) {
			t.Errorf("status %d: got %v", status, err)
		}
	}
	server.status.Store(0)
	server.requests.Store(0)
	for range 3 {
		if schema, err := client.Schema(decode.SchemaID{Number: 1}); err != nil || schema.Format != "avro" {
			t.Errorf("got %v, %v", schema, err)
		}
		if _, err := client.Schema(decode.SchemaID{Number: 2}); !errors.Is(err, decode.ErrNoSuchSchema) {
			t.Errorf("got %v", err)
		}
	}
	if n := server.requests.Load(); n != 2 {
		t.Errorf("%d requests for two ids", n)
	}
}

func TestAWrongPasswordIsNamedButNotShown(t *testing.T) {
	_, client := start(t, "hunter2")
	_, err := client.Schema(decode.SchemaID{Number: 1})
	if err == nil || !strings.Contains(err.Error(), "check the registry's user") ||
		strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
