package connect

import (
	"context"

	"shoal/internal/registry"
	"shoal/stages/decode"
)

// Registry says how to reach a Schema Registry.
type Registry struct {
	URL      string
	User     string // with OAuth, the client id
	Password Secret // with OAuth, the client secret
	Token    Secret
	OAuth    OAuth
	Headers  map[string]string
	Context  string
	TLS      TLS
}

// Open returns nil if there is no URL. It does not connect, so that a pipeline can start during a registry's outage.
func (r Registry) Open(ctx context.Context) (decode.Registry, error) {
	if r.URL == "" {
		return nil, nil
	}
	config := registry.Config{URL: r.URL, Headers: r.Headers, Context: r.Context}
	err := r.login(ctx, &config)
	if err != nil {
		return nil, err
	}
	if config.TLS, err = r.TLS.config("--schema-registry-tls"); err != nil {
		return nil, err
	}
	client, err := registry.New(ctx, config)
	if err != nil {
		return nil, settingf("--schema-registry: %v", err)
	}
	return client, nil
}

func (r Registry) login(ctx context.Context, config *registry.Config) error {
	const tokenURLFlag = "--schema-registry-oauth-token-url"
	password, err := r.Password.Read("--schema-registry-password")
	switch {
	case err != nil:
	case r.OAuth.given() && (r.User == "" || password == "" || r.Token != Secret{}):
		err = settingf("%s needs --schema-registry-user and --schema-registry-password, and no token", tokenURLFlag)
	case r.OAuth.given():
		config.Token, err = r.OAuth.tokens(ctx, r.User, password, tokenURLFlag)
	case r.Token != Secret{}:
		// The file is read for each request, so that something else can renew the token.
		config.Token = func() (string, error) { return r.Token.Read("--schema-registry-token") }
		_, err = config.Token()
	default:
		config.User, config.Password = r.User, password
	}
	return err
}
