package connect

import (
	"context"

	"shoal/internal/registry"
	"shoal/stages/decode"
)

// Registry says how to reach a Schema Registry.
type Registry struct {
	URL, User       string
	Password, Token Secret
	TLS             TLS
}

// Open returns nil if there is no URL. It does not connect, so that a pipeline can start during a registry's outage.
func (r Registry) Open(ctx context.Context) (decode.Registry, error) {
	if r.URL == "" {
		return nil, nil
	}
	config := registry.Config{URL: r.URL, User: r.User}
	var err error
	if config.Password, err = r.Password.Read("--schema-registry-password"); err != nil {
		return nil, err
	}
	if config.Token, err = r.Token.Read("--schema-registry-token"); err != nil {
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
