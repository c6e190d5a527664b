package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// OAuth holds the settings for SASL OAUTHBEARER.
type OAuth struct {
	TokenURL   string // for the client credentials grant
	Scopes     []string
	Extensions map[string]string
}

func (o OAuth) given() bool { return o.TokenURL != "" || len(o.Scopes)+len(o.Extensions) > 0 }

// bearer is the OAUTHBEARER mechanism of RFC 7628, which kafka-go lacks.
type bearer struct {
	token      func() (string, error)
	extensions map[string]string
}

func newBearer(ctx context.Context, k Kafka, secret string) (sasl.Mechanism, error) {
	b := bearer{extensions: k.OAuth.Extensions, token: func() (string, error) { return k.Password.Read("--sasl-password") }}
	if k.OAuth.TokenURL == "" {
		return b, nil
	}
	if endpoint, err := url.Parse(k.OAuth.TokenURL); err != nil || endpoint.Host == "" {
		return nil, settingf("--oauth-token-url must be an https:// URL")
	}
	grant := clientcredentials.Config{ClientID: k.User, ClientSecret: secret, TokenURL: k.OAuth.TokenURL, Scopes: k.OAuth.Scopes}
	tokens := grant.TokenSource(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: 4 * time.Second}))
	b.token = func() (string, error) {
		token, err := tokens.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text has the whole body, which may echo the secret
			return "", fmt.Errorf("--oauth-token-url answered %s: check it, and the client's id, secret and scopes", cmp.Or(refused.ErrorCode, refused.Response.Status))
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		if err != nil {
			return "", fmt.Errorf("no token from --oauth-token-url: %w", err)
		}
		return token.AccessToken, nil
	}
	_, err := b.token()
	return b, err
}

func (bearer) Name() string { return "OAUTHBEARER" }

func (b bearer) Start(context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.token()
	if err != nil {
		return nil, nil, err
	}
	fields := []string{"n,,", "auth=Bearer " + token}
	for _, key := range slices.Sorted(maps.Keys(b.extensions)) {
		fields = append(fields, key+"="+b.extensions[key])
	}
	return b, []byte(strings.Join(fields, "\x01") + "\x01\x01"), nil
}

// Next hears nothing from a broker that accepts the token, and the reason from one that does not.
func (bearer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 {
		return false, nil, fmt.Errorf("%w: %q", kafka.SASLAuthenticationFailed, challenge)
	}
	return true, nil, nil
}
