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

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// OAuth holds the settings for getting bearer tokens.
type OAuth struct {
	TokenURL   string // for the client credentials grant
	Scopes     []string
	Extensions map[string]string // for SASL
}

func (o OAuth) given() bool { return o.TokenURL != "" || len(o.Scopes)+len(o.Extensions) > 0 }

// tokens returns a source that keeps each token until it is about to expire. flag is the token URL's, for errors.
func (o OAuth) tokens(ctx context.Context, clientID, secret, flag string) (func() (string, error), error) {
	if endpoint, err := url.Parse(o.TokenURL); err != nil || endpoint.Host == "" {
		return nil, settingf("%s must be an https:// URL", flag)
	}
	grant := clientcredentials.Config{ClientID: clientID, ClientSecret: secret, TokenURL: o.TokenURL, Scopes: o.Scopes}
	client := &http.Client{Timeout: 4 * time.Second}
	source := grant.TokenSource(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client))
	return func() (string, error) {
		token, err := source.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may echo the secret
			answer := cmp.Or(refused.ErrorCode, refused.Response.Status)
			return "", fmt.Errorf("%s answered %s: check it, and the client's id, secret and scopes", flag, answer)
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		if err != nil {
			return "", fmt.Errorf("no token from %s: %w", flag, err)
		}
		return token.AccessToken, nil
	}, nil
}

// bearer is the OAUTHBEARER mechanism of RFC 7628, which kafka-go lacks.
type bearer struct {
	token      func() (string, error)
	extensions map[string]string
}

func newBearer(ctx context.Context, k Kafka, secret string) (_ sasl.Mechanism, err error) {
	b := bearer{extensions: k.OAuth.Extensions}
	if k.OAuth.TokenURL == "" {
		b.token = func() (string, error) { return k.Password.Read("--sasl-password") }
		return b, nil
	}
	if b.token, err = k.OAuth.tokens(ctx, k.User, secret, "--oauth-token-url"); err != nil {
		return nil, err
	}
	_, err = b.token()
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
		return false, nil, fmt.Errorf("%w: %q", kafkago.SASLAuthenticationFailed, challenge)
	}
	return true, nil, nil
}
