package web_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"

	"shoal/internal/web"
)

// ask calls the handler in this process, so no rule is tested by sending traffic anywhere.
func ask(t *testing.T, access web.Access, method, host, path, authorization string) *httptest.ResponseRecorder {
	plain := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	config := web.Config{
		Log:     zap.NewNop(),
		Open:    map[string]http.Handler{"/metrics": plain},
		Private: map[string]http.Handler{"/debug/pprof/": plain},
	}
	request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Host = host
	request.Header.Set("Authorization", authorization)
	web.NewHandler(t.Context(), config, access).ServeHTTP(answer, request)
	return answer
}

func TestBeyondLoopbackNoDataIsServedWithoutTheToken(t *testing.T) {
	var document struct{ Paths map[string]any }
	ok(t, json.Unmarshal(ask(t, web.Access{}, "GET", "localhost", "/openapi.json", "").Body.Bytes(), &document))
	if len(document.Paths) < 10 {
		t.Fatalf("the document has only %v", document.Paths)
	}
	private := []string{"/debug/pprof/heap"}
	for path := range document.Paths {
		private = append(private, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x"))
	}
	locked, closed := web.Access{Exposed: true, Token: "sesame"}, web.Access{Exposed: true}
	want := func(status int, access web.Access, path, authorization string) {
		t.Helper()
		// A local Host header earns nothing: any client can send one.
		if got := ask(t, access, "GET", "localhost", path, authorization).Code; got != status {
			t.Errorf("%s with %q and %+v: got %d, want %d", path, authorization, access, got, status)
		}
	}
	for _, path := range private {
		for _, wrong := range []string{"", "Bearer", "Bearer ", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"} {
			want(http.StatusUnauthorized, locked, path+"?token=sesame", wrong)
			want(http.StatusForbidden, closed, path, wrong)
		}
		want(ask(t, web.Access{}, "GET", "localhost", path, "").Code, locked, path, "bearer sesame")
	}
	want(http.StatusOK, locked, "/v1/pipelines", "Bearer sesame")
	for _, path := range []string{"/", "/openapi.json"} {
		want(http.StatusOK, locked, path, "")
		want(http.StatusForbidden, closed, path, "")
	}
	want(http.StatusOK, locked, "/metrics", "")
	want(http.StatusOK, closed, "/metrics", "")
}

func TestLoopbackRefusesForeignHosts(t *testing.T) {
	for host, status := range map[string]int{
		"localhost": 200, "LOCALHOST:8080": 200, "127.0.0.1:9": 200, "[::1]:8080": 200,
		"": 403, "shop.example": 403, "localhost.shop.example": 403, "127.0.0.1.shop.example:8080": 403, "0.0.0.0:8080": 403,
	} {
		for _, path := range []string{"/", "/v1/pipelines", "/metrics"} {
			if got := ask(t, web.Access{}, "GET", host, path, "").Code; got != status {
				t.Errorf("%s from %q: got %d, want %d", path, host, got, status)
			}
		}
	}
}

func TestOnlyReadingIsAllowed(t *testing.T) {
	for _, method := range []string{"POST", "PUT", "DELETE"} {
		answer := ask(t, web.Access{}, method, "localhost", "/v1/pipelines", "")
		if answer.Code != http.StatusMethodNotAllowed || !strings.Contains(answer.Body.String(), "read-only") {
			t.Errorf("%s: %d %s", method, answer.Code, answer.Body)
		}
	}
}

func TestATakenAddressIsRecognised(t *testing.T) {
	first := must(web.Listen("127.0.0.1:0", ""))(t)
	defer first.Close()
	_, err := web.Listen(strings.TrimPrefix(first.URL(), "http://"), "")
	if !web.Taken(err) || !strings.Contains(err.Error(), "--listen") {
		t.Fatalf("got %v", err)
	}
}
