package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Access says who may read data.
type Access struct {
	// Exposed says that the address is beyond loopback. The rules follow the address and not
	// the client, as a proxy on the same machine makes every client look local.
	Exposed bool
	Token   string
}

// audience is who a path is for.
type audience int

const (
	anyone audience = iota
	// visitors get pages that hold no data, wherever there is data to be had. The dashboard then asks for the token.
	visitors
	readers
)

func (a Access) guard(who audience, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if err := a.check(who, r); err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a Access) check(who audience, r *http.Request) error {
	switch {
	case !a.Exposed && !isLocal(r.Host):
		// Otherwise a web page could point its own name at 127.0.0.1 and read the answers.
		return problemf(http.StatusForbidden,
			"the Host header %q is not this machine's; use localhost, or listen beyond loopback with SHOAL_TOKEN", r.Host)
	case !a.Exposed || who == anyone:
		return nil
	case a.Token == "":
		return problemf(http.StatusForbidden,
			"beyond loopback, only the probes and metrics are served until SHOAL_TOKEN is set")
	case who == readers && !a.bearsToken(r):
		return problemf(http.StatusUnauthorized,
			"the token is missing or wrong; send SHOAL_TOKEN as `Authorization: Bearer TOKEN`")
	}
	return nil
}

// bearsToken compares digests, so that the time taken tells nothing of the token, not even its length.
func (a Access) bearsToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(a.Token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func isLocal(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return address.IsLoopback() || strings.EqualFold(name, "localhost")
}
